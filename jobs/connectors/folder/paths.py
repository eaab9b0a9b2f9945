"""Turning paths into `file:` addresses, and those into the addresses that people open.

The address of a folder ends in a slash.
"""

import re
from urllib.parse import quote, unquote_to_bytes

from jobs.policy.addresses.urls import AddressError, typed_address

FILE_ORIGIN = "file://"

_ON_A_DRIVE = re.compile(r"(?i)\"?[a-z]:\\")
_LOCAL = re.compile(r"(?i)file:(?://localhost|//)?(/.*)")


def address_of(path: bytes) -> str:
    return FILE_ORIGIN + quote(path)


def path_from(address: str) -> bytes:
    return unquote_to_bytes(address.removeprefix(FILE_ORIGIN))


def looks_like_a_path(text: str) -> bool:
    text = _trimmed(text)
    is_plain = text.startswith(("/", "~/")) and not text.startswith("//")
    return is_plain or bool(_ON_A_DRIVE.match(text) or _LOCAL.match(text))


def typed_path(text: str) -> bytes:
    """The path on this machine that a person means. Raises AddressError."""
    if _ON_A_DRIVE.match(text := _trimmed(text)):
        raise AddressError(
            f"“{text}” is on another machine. Give the share behind the drive letter, as in "
            "\\\\files\\share."
        )
    local = _LOCAL.match(text)
    return unquote_to_bytes(local[1]) if local else text.encode(errors="surrogateescape")


def _trimmed(text: str) -> str:
    return text.strip().strip("\ufeff\u200b").strip()


def typed_open_as(text: str) -> str:
    """Reads the "address that people open", a UNC path or a web address. Raises AddressError.

    The result is the prefix that takes the folder's place in each file's address.
    """
    if unc := re.fullmatch(r"(?:\\\\|(?i:file:|smb:)?//)([^\\/]+)[\\/]+(.+)", text.strip()):
        if re.search(":.*@", unc[1]):
            raise AddressError("An address may not hold a user name or password.")
        path = unc[2].replace("\\", "/")
        start = f"{FILE_ORIGIN}{quote(unc[1])}/{quote(path, safe='/$%')}"
    else:
        start = typed_address(text)
    return start if start.endswith(("/", "=")) else f"{start}/"


def as_typed(address: str) -> str:
    """A `file:` address as the path, local or UNC, that a file manager takes."""
    if not address.startswith(FILE_ORIGIN):
        return address
    path = path_from(address).decode(errors="replace")
    return path if path.startswith("/") else "\\\\" + path.replace("/", "\\")
