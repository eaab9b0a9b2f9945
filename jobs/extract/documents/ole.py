"""What the container of an old Office file (DOC, XLS, PPT) says about it."""

import codecs
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from io import BytesIO

from olefile import MAGIC, OleFileIO
from olefile.olefile import VT_BOOL, VT_FILETIME, VT_I4, VT_LPSTR, VT_LPWSTR, VT_R8

from jobs.extract.documents.document import DAMAGED, UnreadableFile
from jobs.extract.documents.metadata import Fields

_SUMMARY = "\x05SummaryInformation"
_DOCUMENT_SUMMARY = "\x05DocumentSummaryInformation"
_NAMES, _CODE_PAGE = 0, 1
_UTF_16 = "utf-16-le"
_NAMED_CODE_PAGES = {1200: _UTF_16, 10000: "mac_roman"}
_PROPERTIES = {
    2: "title",
    3: "subject",
    4: "author",
    5: "keywords",
    6: "description",
    12: "created",
    13: "modified",
}


def properties(body: bytes) -> Fields:
    """Not by olefile, which pairs custom names wrongly, and can hang on a damaged value."""
    if not body.startswith(MAGIC):  # the oldest workbooks have no container
        return
    with OleFileIO(BytesIO(body)) as container:
        for name, read in ((_SUMMARY, _summary), (_DOCUMENT_SUMMARY, _custom)):
            if container.exists(name):
                with suppress(struct.error, KeyError, OverflowError):  # the text may be whole
                    yield from read(container.openstream(name).read())


def _property_set(stream: bytes, index: int) -> tuple[bytes, dict[int, int], str]:
    """Its bytes, where in them each property starts, and its encoding ([MS-OLEPS] 2.20)."""
    data = stream[struct.unpack_from("<I", stream, 44 + 20 * index)[0] :]
    count = struct.unpack_from("<4xI", data)[0]
    places = dict(struct.iter_unpack("<II", data[8 : 8 + 8 * count]))
    if _CODE_PAGE not in places:
        return data, places, "cp1252"
    return data, places, encoding_of(struct.unpack_from("<4xH", data, places[_CODE_PAGE])[0])


def _summary(stream: bytes) -> Fields:
    data, places, encoding = _property_set(stream, 0)
    for number, name in _PROPERTIES.items():
        if number in places:
            yield name, _value(data, places[number], encoding)


def _custom(stream: bytes) -> Fields:
    if struct.unpack_from("<24xI", stream)[0] < 2:  # they are the second set
        return
    data, places, encoding = _property_set(stream, 1)
    at = places[_NAMES] + 4
    for _ in range(struct.unpack_from("<I", data, places[_NAMES])[0]):
        number, length = struct.unpack_from("<II", data, at)
        size = -(-length // 2) * 4 if encoding == _UTF_16 else length
        name = data[at + 8 : at + 8 + size].decode(encoding, "replace").partition("\0")[0]
        at += 8 + size
        if not name.startswith("_") and number in places:  # those are Office's own
            yield name, _value(data, places[number], encoding)


def _value(data: bytes, at: int, encoding: str) -> str:
    kind, first = struct.unpack_from("<Hxxi", data, at)
    if kind == VT_LPSTR:
        return data[at + 8 : at + 8 + first].decode(encoding, "replace")
    if kind == VT_LPWSTR:
        return data[at + 8 : at + 8 + 2 * first].decode(_UTF_16, "replace")
    if kind == VT_R8:
        return f"{struct.unpack_from('<4xd', data, at)[0]:.15g}"
    if kind == VT_FILETIME:
        ticks = struct.unpack_from("<4xQ", data, at)[0]
        return (datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7)).isoformat()
    return {VT_I4: str(first), VT_BOOL: "true" if first & 0xFFFF else "false"}.get(kind, "")


def whole_stream(container: OleFileIO, name: str) -> bytes:
    stream = container.openstream(name).read()
    if len(stream) < container.get_size(name):
        raise UnreadableFile(DAMAGED)
    return stream


def is_cut_off(body: bytes) -> bool:
    with OleFileIO(BytesIO(body)) as container:
        return any(
            len(container.openstream(path).read()) < container.get_size(path)
            for path in container.listdir()
        )


def is_locked(body: bytes) -> bool:
    """Reads fEncrypted ([MS-DOC] 2.5.2) or the headerToken ([MS-PPT] 2.3.2)."""
    with OleFileIO(BytesIO(body)) as container:
        if container.exists("WordDocument"):
            return bool(container.openstream("WordDocument").read(12)[11] & 1)
        return container.openstream("Current User").read(16)[12:] == b"\xdf\xc4\xd1\xf3"


@lru_cache(maxsize=64)
def encoding_of(code_page: int) -> str:
    try:
        return codecs.lookup(_NAMED_CODE_PAGES.get(code_page, f"cp{code_page}")).name
    except LookupError:
        return "cp1252"
