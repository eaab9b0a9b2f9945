"""The addresses of shards: the pieces in which a large folder of an inventory is listed.

A shard holds the entries whose hash begins with its digits. So a new entry changes one shard only.
"""

import re
from zlib import crc32

HASH_DIGITS = 8

_SHARD = re.compile(r"(.*/)\?shard-([0-9a-f]{1,8})/")


def hash_of(name: str) -> str:
    """`name` is escaped, as it stands in the entry's address."""
    return f"{crc32(name.encode()):08x}"


def shard_address(folder: str, digits: str) -> str:
    return f"{folder}?shard-{digits}/"


def folder_and_digits(address: str) -> tuple[str, str]:
    """A shard's folder and digits. Any other address comes back with no digits."""
    found = _SHARD.fullmatch(address) if address.endswith("/") else None
    return (found[1], found[2]) if found else (address, "")


def shard_below(listing: str, entry: str) -> str:
    """Which of the shards of a folder, or of a shard, holds this entry."""
    folder, digits = folder_and_digits(listing)
    return shard_address(folder, hash_of(entry.removeprefix(folder))[: len(digits) + 1])
