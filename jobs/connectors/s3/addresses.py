"""The addresses of objects: `s3://bucket/key`, escaped as stored, and unescaped as typed."""

import re
from collections.abc import Container
from urllib.parse import quote, unquote, unquote_to_bytes

from jobs.connectors.results import escaped_path
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.shards import folder_and_digits
from jobs.policy.addresses.urls import AddressError, parent_of

_LONGEST_KEY = 1024
_TYPED = re.compile(r"(?i)s3://([^/\0-\x1f]*)/?([^\0-\x1f]*)")
# Amazon allows no underscore in a new bucket's name, but other stores do.
_BUCKET = re.compile(r"(?!.*\.\.)[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]")


def typed_object(text: str) -> str:
    """The stored spelling of an object's, a folder's or a shard's address. Raises AddressError."""
    root, path = _split(text)
    folder, digits = folder_and_digits(root + path)
    if digits and _is_escaped(folder.removeprefix(root)):
        return root + path
    return _stored(root, path)


def typed_prefix(text: str) -> str:
    """`typed_object` for a start address, which is always a folder."""
    return _stored(*_split(text)).removesuffix("/") + "/"


def bucket_of(address: str) -> str:
    return address.split("/", 3)[2]


def key_of(address: str) -> str:
    """An object's key, or a folder's prefix."""
    return unquote(address.split("/", 3)[3], errors="surrogateescape")


def start_above(address: str, start_addresses: Container[str]) -> str:
    """The nearest start address that the address lies in, or ""."""
    while address not in start_addresses:
        if address == (address := parent_of(address)):
            return ""
    return address


def _split(text: str) -> tuple[str, str]:
    """The bucket's address, and all that follows it. `#` and `?` are part of a key."""
    if not (parts := _TYPED.fullmatch(text.strip().strip("\ufeff\u200b").strip())):
        raise AddressError("That is not one address of the form s3://bucket/prefix.")
    bucket, path = parts.groups()
    if "@" in bucket or (":" in bucket and "@" in path):  # a secret key may hold a slash
        raise AddressError("An address may not hold keys. Give them as the source’s settings.")
    if ":" in bucket:
        raise AddressError("Give the bucket’s name after s3://, and the server as the endpoint.")
    if not _BUCKET.fullmatch(bucket):
        raise AddressError(
            f"“{bucket}” is not the name of a bucket, which has 3 to 63 small letters, digits, "
            "dots and hyphens, with a letter or a digit at each end."
        )
    return f"s3://{bucket}/", path


def _stored(root: str, path: str) -> str:
    """A `%` is part of the key, unless the whole path is spelled as crawladmin writes it."""
    if path == "/":
        raise AddressError(f"A slash alone cannot be a folder. {root} holds what lies below it.")
    if not _is_escaped(path):
        decoded = _escaped(unquote(path, errors="surrogateescape"))
        path = decoded if readable(root + decoded) == root + path else _escaped(path)
    if len(unquote_to_bytes(path)) > _LONGEST_KEY:
        raise AddressError(f"A key cannot be longer than {_LONGEST_KEY:,} bytes.")
    return root + path


def _escaped(key: str) -> str:
    return escaped_path(key[:-1]) + "/" if key.endswith("/") else escaped_path(key)


def _is_escaped(path: str) -> bool:
    names = path.removesuffix("/").split("/") if path else ()
    return path.isascii() and all(map(_is_an_escaped_name, names))


def _is_an_escaped_name(name: str) -> bool:
    if name in ("", ".", ".."):
        return False
    return name in ("%2E", "%2E%2E") or name == quote(unquote_to_bytes(name), safe="")
