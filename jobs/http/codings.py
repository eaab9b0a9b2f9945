"""Reading a response's body, and decompressing it: gzip, deflate, Brotli and zstd.

A truncated stream must be an error. aiohttp and urllib3 accept one as if it were whole, aiohttp
knows no stacked codings, and `gzip` refuses the newline that many scripts print last.
"""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Protocol

import aiohttp
import brotli
from multidict import CIMultiDictProxy

from jobs.policy.common.compression import zstd

MOST_HEADERS, LONGEST_HEADER = 1024, 65536

_MOST_CODINGS = 5
_MOST_STREAMS = 20_000
_SLICE = 2**15
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
# Real codings that we cannot decode. Any other unknown name is a server's mistake, such as "UTF-8",
# and is ignored as browsers ignore it.
_NOT_DECODED = {"compress", "aes128gcm", "dcb", "dcz", "exi", "pack200-gzip"}


class Undecodable(Exception):
    """A body cannot be decoded. The message gives the reason."""


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: memoryview, max_length: int, /) -> bytes: ...


class Arriving(Protocol):
    """An answer whose body has not been read."""

    @property
    def status(self) -> int: ...
    @property
    def headers(self) -> CIMultiDictProxy[str]: ...
    @property
    def content(self) -> aiohttp.StreamReader: ...
    @property
    def content_length(self) -> int | None: ...


async def read_body(answer: Arriving, most: int) -> tuple[bytes, bool]:
    """Up to `most` decoded bytes, and whether there are more. Raises Undecodable."""
    chunks, size = [], 0
    while size <= most and (chunk := await answer.content.readany()):
        chunks.append(chunk)
        size += len(chunk)
    headers = answer.headers
    if not size and (answer.status != 200 or answer.content_length == 0):
        return b"", False
    codings = [*headers.getall("Content-Encoding", ()), *headers.getall("Transfer-Encoding", ())]
    return decompress(b"".join(chunks), ",".join(codings), most)


def decompress(body: bytes, codings: str, most: int) -> tuple[bytes, bool]:
    """Undoes the codings. `most` limits every layer, which stops a compression bomb."""
    if not codings:
        return body[:most], len(body) > most
    names = [name.strip().removeprefix("x-") for name in codings.lower().split(",")]
    if unknown := _NOT_DECODED.intersection(names):
        raise Undecodable(f"The body could not be decoded: the coding {min(unknown)} is not read.")
    names = [name for name in names if name in _DECODERS]
    if len(names) > _MOST_CODINGS:
        raise Undecodable(f"The body could not be decoded: it has {len(names)} codings.")
    is_cut = len(body) > most
    for name in reversed(names):
        try:
            body, has_ended = _DECODERS[name](body, most)
        except (zlib.error, brotli.error, zstd.ZstdError):
            raise Undecodable(f"The body could not be decoded as {name}.") from None
        is_cut |= len(body) > most
        if not (has_ended or is_cut):
            raise Undecodable(f"The body broke off: its {name} data ends early.")
    return body[:most], is_cut


def _streams(
    new: Callable[[], _Stream], magic: bytes, data: bytes, most: int
) -> tuple[bytes, bool]:
    """Decodes concatenated streams. Trailing bytes that do not start with `magic` are ignored."""
    parts: list[bytes] = []
    room, at, view = most + 1, 0, memoryview(data)
    for _ in range(_MOST_STREAMS):
        stream = new()
        while not stream.eof:
            if not (room and (piece := view[at : at + _SLICE])):
                return b"".join(parts), False
            parts.append(stream.decompress(piece, room))
            room, at = room - len(parts[-1]), at + len(piece)
        at -= len(stream.unused_data)
        following = data[at : at + len(magic)]
        if not (following and magic.startswith(following)):
            return b"".join(parts), True
    raise Undecodable(f"The body could not be decoded: it has over {_MOST_STREAMS:,} streams.")


def _deflate(data: bytes, most: int) -> tuple[bytes, bool]:
    """Some servers leave out zlib's header: RFC 9110, section 8.4.1.2."""
    has_header = bool(data) and data[0] & 0xF == 8 and int.from_bytes(data[:2]) % 31 == 0
    return _streams(partial(zlib.decompressobj, 15 if has_header else -15), b"", data, most)


def _brotli(data: bytes, most: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    body = stream.process(data, output_buffer_limit=most + 1)
    while len(body) <= most and (more := stream.process(b"", output_buffer_limit=most + 1)):
        body += more
    return body, stream.is_finished()


_DECODERS: dict[str, Callable[[bytes, int], tuple[bytes, bool]]] = {
    "gzip": partial(_streams, partial(zlib.decompressobj, 31), _GZIP),
    "deflate": _deflate,
    "br": _brotli,
    "zstd": partial(_streams, zstd.ZstdDecompressor, _ZSTD),
}
