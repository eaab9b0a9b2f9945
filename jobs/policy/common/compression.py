"""Texts as SQLite stores them: a long one as Zstandard bytes, and a short one as it is."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["SHORTEST_COMPRESSED", "compressed", "decompressed", "zstd"]

# A shorter text would gain next to nothing.
SHORTEST_COMPRESSED = 400
_LEVEL = 1  # the usual 3 is slower, and gains little on a single text


def compressed(text: str) -> str | bytes:
    return text if len(text) < SHORTEST_COMPRESSED else zstd.compress(text.encode(), _LEVEL)


def decompressed(stored: str | bytes) -> str:
    return stored if isinstance(stored, str) else zstd.decompress(stored).decode()
