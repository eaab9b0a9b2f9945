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
    if not body.startswith(MAGIC):  # the oldest workbooks have no container
        return
    with OleFileIO(BytesIO(body)) as container:
        if container.exists(_SUMMARY):
            yield from _summary(container.getproperties(_SUMMARY, convert_time=True))
        if container.exists(_DOCUMENT_SUMMARY):
            with suppress(struct.error, KeyError, OverflowError):  # the text may still be whole
                yield from _custom(container.openstream(_DOCUMENT_SUMMARY).read())


def _summary(summary: dict[int, object]) -> Fields:
    code_page = summary.get(_CODE_PAGE)
    encoding = encoding_of(code_page if isinstance(code_page, int) else 1252)
    for number, name in _PROPERTIES.items():
        match summary.get(number):
            case bytes(value):
                yield name, value.decode(encoding, "replace")
            case str(value):
                yield name, value
            case datetime() as moment:
                yield name, moment.replace(tzinfo=UTC).isoformat()


def _custom(stream: bytes) -> Fields:
    """The second set of properties ([MS-OLEPS] 2.20). olefile pairs its names wrongly."""
    sets, start = struct.unpack_from("<24xI36xI", stream)
    if sets < 2:
        return
    data = stream[start:]
    count = struct.unpack_from("<4xI", data)[0]
    places = dict(struct.iter_unpack("<II", data[8 : 8 + 8 * count]))
    encoding = encoding_of(struct.unpack_from("<4xH", data, places[_CODE_PAGE])[0])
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
    number = code_page & 0xFFFF  # it is stored signed, so UTF-8's 65001 is negative
    try:
        return codecs.lookup(_NAMED_CODE_PAGES.get(number, f"cp{number}")).name
    except LookupError:
        return "cp1252"
