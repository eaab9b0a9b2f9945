"""Workbooks that are encrypted, and that Excel opens without asking for a password."""

from io import BytesIO

from jobs.extract.documents.document import LOCKED, UnreadableFile

# Excel encrypts a workbook with it if only the workbook's structure is protected.
_DEFAULT_PASSWORD = "VelvetSweatshop"


def unlocked(body: bytes) -> bytes:
    from msoffcrypto import OfficeFile
    from msoffcrypto.format.ooxml import OOXMLFile

    try:
        file = OfficeFile(BytesIO(body))
        check = {"verify_password": True} if isinstance(file, OOXMLFile) else {}
        file.load_key(password=_DEFAULT_PASSWORD, **check)
    except MemoryError:
        raise
    except Exception:  # another password, or a cipher that the library lacks
        raise UnreadableFile(LOCKED) from None
    file.decrypt(plain := BytesIO())
    return plain.getvalue()
