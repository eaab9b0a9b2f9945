"""The members of a ZIP archive."""

import bz2
import lzma
import re
import zlib
from collections.abc import Iterator
from copy import copy
from functools import partial
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA, ZIP_STORED, ZipFile, ZipInfo

from jobs.extract.containers.container import Container, Member
from jobs.extract.containers.zip_names import names_of
from jobs.extract.documents import RawFile
from jobs.extract.documents.document import DAMAGED, LOCKED, ParsedFile, UnreadableFile, WhyNoText
from jobs.policy.addresses.clutter import is_clutter

_IS_ENCRYPTED = 1
_MOST_LZMA_BYTES = 2**28


def open_zip(file: RawFile) -> Container:
    archive = ZipFile(BytesIO(file.body))
    return Container(ParsedFile("", {}, ""), _members(archive))


def _members(archive: ZipFile) -> Iterator[Member]:
    entries = archive.infolist()
    for entry, written in zip(entries, names_of(entries), strict=True):
        name = written.replace("\\", "/").removeprefix("./")
        if not name.endswith("/") and not _lies_in_clutter(name):
            yield Member(name, entry.file_size, partial(_unpacked, archive, entry))


def _lies_in_clutter(name: str) -> bool:
    path = f"/{name}".encode(errors="replace")[:4096]
    folders = (path[: slash.end()] for slash in re.finditer(b"/", path) if slash.start())
    return any(map(is_clutter, folders)) or is_clutter(path)


def _unpacked(archive: ZipFile, entry: ZipInfo) -> bytes:
    """Never more than the size that the member states, whatever its data would unpack to."""
    if entry.flag_bits & _IS_ENCRYPTED:
        raise UnreadableFile(LOCKED)
    if entry.compress_type in (ZIP_STORED, ZIP_DEFLATED):
        with archive.open(entry) as member:
            return member.read(entry.file_size)
    if entry.compress_type == ZIP_BZIP2:
        body = bz2.BZ2Decompressor().decompress(_packed(archive, entry), entry.file_size)
    elif entry.compress_type == ZIP_LZMA:
        packed = _packed(archive, entry)
        stream = packed[4:9] + b"\xff" * 8 + packed[9:]  # as in an .lzma file of unknown size
        unpacker = lzma.LZMADecompressor(lzma.FORMAT_ALONE, _MOST_LZMA_BYTES)
        body = unpacker.decompress(stream, entry.file_size)
    else:
        method = f"ZIP’s method {entry.compress_type}"
        raise UnreadableFile(WhyNoText(f"It is packed with {method}, which is not read"))
    if zlib.crc32(body) != entry.CRC:
        raise UnreadableFile(DAMAGED)
    return body


def _packed(archive: ZipFile, entry: ZipInfo) -> bytes:
    """The data as it is stored, since zipfile would unpack these methods without a bound."""
    stored = copy(entry)
    stored.compress_type, stored.file_size = ZIP_STORED, entry.compress_size
    del stored.CRC  # zipfile then checks none
    return archive.read(stored)
