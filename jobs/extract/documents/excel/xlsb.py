"""Binary workbooks (XLSB).

Not by calamine, which allots the whole rectangle around a sheet's cells and omits the texts
around them.
"""

import re
import struct
from collections.abc import Iterator

from xlrd.sheet import unpack_RK

from jobs.extract.documents.archive import Archive
from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile, parsed
from jobs.extract.documents.excel.cells import margin_text, shown, shown_date
from jobs.extract.documents.excel.xlsx import shape_pieces
from jobs.extract.documents.flow import Passage
from jobs.extract.documents.ooxml.package import main_part, parts_by_id, properties, related
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.sheets import Row, Sheet, written_sheets

# Records, by their names in [MS-XLSB] 2.3.
_ROW_HDR, _CELL_BLANK, _CELL_RK, _CELL_BOOL, _CELL_REAL, _CELL_ST, _CELL_ISST = 0, 1, 2, 4, 5, 6, 7
_FMLA_STRING, _FMLA_NUM, _FMLA_BOOL, _FMLA_ERROR = 8, 9, 10, 11
_SST_ITEM, _FMT, _XF, _CELL_RSTRING, _WB_PROP, _BUNDLE_SH = 19, 44, 47, 62, 153, 156
_BEGIN_SHEET_DATA, _END_SHEET_DATA, _BEGIN_HEADER_FOOTER = 145, 146, 479
_BEGIN_CELL_XFS, _END_CELL_XFS, _COMMENT_TEXT = 617, 618, 637
# The first seven kinds of cell have a short form, which stands right of the cell before it.
_SHORT_CELLS = range(12, 19)
_NO_STRING = 0xFFFFFFFF
_DATE_FORMATS = frozenset([*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59)])
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_DATE_CODE = re.compile("[dmyhs]", re.IGNORECASE)


def read_xlsb(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    return parsed(written_sheets(_BinaryWorkbook(archive).sheets()), properties(archive))


class _BinaryWorkbook:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._main = main_part(archive)
        self._own_records = list(_records(archive.read(self._main)))
        self._counts_from_1904 = any(
            kind == _WB_PROP and record[0] & 1 for kind, record in self._own_records
        )
        self._strings = self._texts(self._main, "sharedStrings", _SST_ITEM)
        self._date_styles = self._read_date_styles()

    def sheets(self) -> Iterator[Sheet]:
        parts = parts_by_id(self._archive, self._main)
        for kind, record in self._own_records:
            if kind == _BUNDLE_SH:
                key, name = _strings(record, 8, 2)
                if key and key not in parts:  # previews of Excel 2007 wrote four more bytes
                    key, name = _strings(record, 12, 2)
                if key:  # a sheet of macro code has no part
                    yield self._sheet(name, parts[key])

    def _sheet(self, name: str, part: str) -> Sheet:
        rows: list[Row] = []
        margins: list[str] = []
        column, is_in_data = -1, False
        for kind, record in _records(self._archive.read(part)):
            if kind in (_BEGIN_SHEET_DATA, _END_SHEET_DATA):
                is_in_data = kind == _BEGIN_SHEET_DATA
            elif kind == _BEGIN_HEADER_FOOTER:
                margins += map(margin_text, _strings(record, 2, 6))
            elif not is_in_data:
                continue
            elif kind == _ROW_HDR:
                rows.append({})
                column = -1
            elif kind in _SHORT_CELLS:
                column += 1
                if text := self._cell_text(kind - _SHORT_CELLS.start + _CELL_BLANK, record):
                    rows[-1][column] = text
            elif kind <= _FMLA_ERROR or kind == _CELL_RSTRING:
                column = _number(record, 0)
                if text := self._cell_text(kind, record[4:]):
                    rows[-1][column] = text
        if is_in_data:
            raise UnreadableFile(DAMAGED)
        comments = map(Passage, self._texts(part, "comments", _COMMENT_TEXT))
        return Sheet(name, rows, [*shape_pieces(self._archive, part), *comments], margins)

    def _cell_text(self, kind: int, cell: bytes) -> str:
        """`cell` has the number of its style in three bytes, and its value from the fifth."""
        if kind == _CELL_ISST:
            return self._strings[_number(cell, 4)]
        if kind in (_CELL_ST, _FMLA_STRING, _CELL_RSTRING):
            return _strings(cell, 5 if kind == _CELL_RSTRING else 4, 1)[0]
        if kind in (_CELL_BOOL, _FMLA_BOOL):
            return shown(bool(cell[4]))
        if kind == _CELL_RK:
            value = unpack_RK(cell[4:8])
        elif kind in (_CELL_REAL, _FMLA_NUM):
            value = struct.unpack_from("<d", cell, 4)[0]
        else:
            return ""
        if _number(cell, 0) & 0xFFFFFF in self._date_styles:
            return shown_date(value, self._counts_from_1904)
        return shown(value)

    def _related_records(self, source: str, relationship: str) -> Iterator[tuple[int, bytes]]:
        for part in related(self._archive, source, relationship):
            yield from _records(self._archive.read(part))

    def _texts(self, source: str, relationship: str, wanted: int) -> list[str]:
        records = self._related_records(source, relationship)
        return [_strings(record, 1, 1)[0] for kind, record in records if kind == wanted]

    def _read_date_styles(self) -> set[int]:
        dates, formats, is_in_list = set(_DATE_FORMATS), [], False
        for kind, record in self._related_records(self._main, "styles"):
            if kind == _FMT:
                is_date = _DATE_CODE.search(_LITERALS.sub("", _strings(record, 2, 1)[0]))
                (dates.add if is_date else dates.discard)(_number(record, 0) & 0xFFFF)
            elif kind in (_BEGIN_CELL_XFS, _END_CELL_XFS):
                is_in_list = kind == _BEGIN_CELL_XFS
            elif kind == _XF and is_in_list:
                formats.append(_number(record, 0) >> 16)
        return {style for style, number in enumerate(formats) if number in dates}


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _short_number(data, at)
        size, at = _short_number(data, at)
        if (at := at + size) > len(data):
            raise UnreadableFile(DAMAGED)
        yield kind, data[at - size : at]


def _short_number(data: bytes, at: int) -> tuple[int, int]:
    """Seven bits a byte, for as long as the eighth is set; and where the number ends."""
    number = 0
    for shift in (0, 7, 14, 21):
        byte, at = data[at], at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number, at


def _number(record: bytes, at: int) -> int:
    return int.from_bytes(record[at : at + 4], "little")


def _strings(record: bytes, at: int, count: int) -> list[str]:
    found = []
    for _ in range(count):
        size = 0 if (length := _number(record, at)) == _NO_STRING else 2 * length
        at += 4 + size
        found.append(record[at - size : at].decode("utf-16-le", "replace"))
    return found
