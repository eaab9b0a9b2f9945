"""Turning paths into `file:` addresses, and those into the addresses that people open.

The address of a folder ends in a slash.
"""

import posixpath
import re
from collections.abc import Sequence
from urllib.parse import quote, unquote_to_bytes

from jobs.policy.addresses.urls import FILE_ORIGIN, AddressError, is_file, typed_address


def address_of(path: bytes) -> str:
    return FILE_ORIGIN + quote(path)


def path_from(address: str) -> bytes:
    return unquote_to_bytes(address.removeprefix(FILE_ORIGIN))


def parent_of(address: str) -> str:
    return address.rstrip("/").rpartition("/")[0] + "/"


def typed_path(text: str) -> bytes | None:
    """The path that a person means, or None if the text is meant as a web address."""
    text = text.strip().strip("\ufeff\u200b").strip()
    if text.startswith("\\\\") or re.match(r"(?i)smb:|[a-z]:\\|file://(?!/|localhost/)", text):
        raise AddressError(f"“{text}” is on another machine. Mount it here, and give that path.")
    if local := re.match(r"(?i)file:(?://localhost|//)?(/.*)", text):
        return unquote_to_bytes(local[1])
    is_path = text.startswith(("/", "~/")) and not text.startswith("//")
    return text.encode(errors="surrogateescape") if is_path else None


def common_folder(addresses: Sequence[str]) -> str:
    return posixpath.commonprefix(list(addresses)).rpartition("/")[0] + "/"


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
    if not is_file(address):
        return address
    path = path_from(address).decode(errors="replace")
    return path if path.startswith("/") else "\\\\" + path.replace("/", "\\")


def opened_as(address: str, folder: str, open_as: str) -> str:
    """The address that outputs get for a file: `open_as` takes the place of `folder`."""
    return (
        open_as + address.removeprefix(folder)
        if open_as and address.startswith(folder)
        else address
    )
