"""Excel workbooks."""

import re
from collections.abc import Iterator
from io import BytesIO, StringIO
from zipfile import ZIP_DEFLATED, ZipFile

import xlrd
from python_calamine import CalamineWorkbook

from jobs.extract.documents import ole, ooxml
from jobs.extract.documents.archive import Archive
from jobs.extract.documents.document import (
    DAMAGED,
    LOCKED,
    ParsedFile,
    UnreadableFile,
    document,
    row,
)
from jobs.extract.documents.raw_file import RawFile

_LAST_DAY = 2_957_003  # the end of the year 9999, counted from 1904
_POSITION = re.compile(rb""" r=["'][A-Z]*[0-9]+["'](?=[^<>]*>)""")


def read_xlsx(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    return document(_rows(_without_gaps(archive)), ooxml.properties(archive))


def read_xls(file: RawFile) -> ParsedFile:
    """Not by calamine, which needs 512 MB for each sheet with a cell in the far corner."""
    try:
        # Its warnings would otherwise go to standard output, which carries the helper's answers.
        book = xlrd.open_workbook(file_contents=file.body, ragged_rows=True, logfile=StringIO())
    except xlrd.XLRDError as error:
        # xlrd has one class of error and no codes, so only its wording shows a password.
        raise UnreadableFile(LOCKED if "encrypted" in str(error) else DAMAGED) from None
    rows = (
        row(_shown(_xls_value(cell, book.datemode)) for cell in cells)
        for sheet in book.sheets()
        for cells in sheet.get_rows()
    )
    return document(rows, ole.properties(file.body))


def _xls_value(cell: xlrd.sheet.Cell, date_mode: int) -> object:
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value <= _LAST_DAY:
        moment = xlrd.xldate_as_datetime(cell.value, date_mode)
        if cell.value < 1:
            return moment.time()
        return moment if cell.value % 1 else moment.date()
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    return "" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value


def _without_gaps(archive: Archive) -> BytesIO:
    """Calamine allots the whole rectangle around a sheet's cells: 500 GB for one in the far corner.

    Rows and cells that state no position simply follow each other.
    """
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.names:
            if name.endswith((".xml", ".rels")):
                copy.writestr(name, _POSITION.sub(b"", archive.read(name)))
    packed.seek(0)
    return packed


def _rows(file: BytesIO) -> Iterator[str]:
    with CalamineWorkbook.from_filelike(file) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name)
            if sheet.height:
                for cells in sheet.iter_rows():
                    yield row(_shown(cell) for cell in cells if cell != "")


def _shown(cell: object) -> str:
    # Excel keeps 15 digits. More would show 0.1 + 0.2 as 0.30000000000000004.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
