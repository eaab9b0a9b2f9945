"""Workbooks of Excel 2003 and earlier (XLS)."""

import struct
from collections.abc import Iterator
from io import BytesIO, StringIO

import xlrd
from olefile import MAGIC, OleFileIO
from xlrd.biffh import unpack_unicode

from jobs.extract.documents import ole
from jobs.extract.documents.default_password import unlocked
from jobs.extract.documents.document import ParsedFile, parsed
from jobs.extract.documents.excel.cells import margin_text, shown, shown_date
from jobs.extract.documents.flow import Passage, Piece
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.sheets import Sheet, written_sheets

# Records, by their names in [MS-XLS] 2.3.
_EOF, _HEADER, _FOOTER, _FILE_PASS, _CONTINUE = 0x0A, 0x14, 0x15, 0x2F, 0x3C
_BOUND_SHEET, _TXO, _BOF = 0x85, 0x1B6, 0x809
_RECORD_HEAD = struct.Struct("<HH")
_EXCEL_97 = 80


def read_xls(file: RawFile) -> ParsedFile:
    """Not by calamine, which needs 512 MB for each sheet with a cell in the far corner."""
    stream = _workbook_stream(file.body)
    if any(kind == _FILE_PASS for kind, _ in _records(stream, 0)):
        stream = _workbook_stream(unlocked(file.body))
    # Its warnings would otherwise go to standard output, which carries the helper's answers.
    book = xlrd.open_workbook(file_contents=stream, ragged_rows=True, logfile=StringIO())
    return parsed(written_sheets(_sheets(book, stream)), ole.properties(file.body))


def _workbook_stream(body: bytes) -> bytes:
    if not body.startswith(MAGIC):  # the oldest workbooks have no container
        return body
    with OleFileIO(BytesIO(body)) as container:
        return ole.whole_stream(container, "Workbook" if container.exists("Workbook") else "Book")


def _sheets(book: xlrd.Book, stream: bytes) -> Iterator[Sheet]:
    starts = {
        unpack_unicode(record, 6, lenlen=1): int.from_bytes(record[:4], "little")
        for kind, record in _records(stream, 0)
        if kind == _BOUND_SHEET and book.biff_version >= _EXCEL_97
    }
    for sheet in book.sheets():
        rows = [
            {
                column: text
                for column, cell in enumerate(cells)
                if (text := _cell_text(cell, bool(book.datemode)))
            }
            for cells in sheet.get_rows()
        ]
        yield Sheet(sheet.name, rows, *_around_cells(stream, starts.get(sheet.name, len(stream))))


def _cell_text(cell: xlrd.sheet.Cell, counts_from_1904: bool) -> str:
    if cell.ctype == xlrd.XL_CELL_DATE:
        return shown_date(cell.value, counts_from_1904)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return shown(bool(cell.value))
    return "" if cell.ctype == xlrd.XL_CELL_ERROR else shown(cell.value)


def _around_cells(stream: bytes, start: int) -> tuple[list[Piece], list[str]]:
    """What xlrd omits of a sheet: its text boxes and comments, and its header and footer."""
    texts: list[bytearray] = []
    margins, missing = [], 0
    for kind, record in _records(stream, start):
        if kind == _CONTINUE and missing > 0 and record:
            # Each stretch says whether its characters have two bytes or one.
            units = (
                record[1:] if record[0] & 1 else record[1:].decode("latin-1").encode("utf-16-le")
            )
            texts[-1] += units[:missing]
            missing -= len(units)
        elif kind == _TXO:
            texts.append(bytearray())
            missing = 2 * int.from_bytes(record[10:12], "little")
        else:
            missing = 0
            if kind in (_HEADER, _FOOTER) and len(record) > 3:
                encoding = "utf-16-le" if record[2] & 1 else "latin-1"
                margins.append(margin_text(record[3:].decode(encoding, "replace")))
    return [Passage(text.decode("utf-16-le", "replace")) for text in texts if text], margins


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Those of the part that starts at `at`, with the parts of its charts."""
    depth = 0
    while at + _RECORD_HEAD.size <= len(stream):
        kind, size = _RECORD_HEAD.unpack_from(stream, at)
        at += _RECORD_HEAD.size + size
        yield kind, stream[at - size : at]
        depth += (kind == _BOF) - (kind == _EOF)
        if depth <= 0:
            return
