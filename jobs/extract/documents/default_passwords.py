"""Files that are encrypted, and that Office opens without asking for a password."""

from contextlib import suppress
from io import BytesIO

from jobs.extract.documents.document import LOCKED, UnreadableFile

# Excel encrypts a workbook whose structure is protected with the first. PowerPoint encrypts with
# the second if only changes need a password.
_PASSWORDS = ("VelvetSweatshop", "/01Hannes Ruescher/01")


def unlocked(body: bytes) -> bytes:
    from msoffcrypto import OfficeFile
    from msoffcrypto.format.ooxml import OOXMLFile

    for password in _PASSWORDS:
        # A wrong password and a cipher that the library lacks both leave the file locked.
        with suppress(Exception):
            file = OfficeFile(BytesIO(body))
            check = {"verify_password": True} if isinstance(file, OOXMLFile) else {}
            file.load_key(password=password, **check)
            break
    else:
        raise UnreadableFile(LOCKED)
    file.decrypt(plain := BytesIO())
    return plain.getvalue()
