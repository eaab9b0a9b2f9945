"""Workbooks in XML (XLSX)."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from python_calamine import CalamineWorkbook

from jobs.extract.documents.archive import Archive, whole_number
from jobs.extract.documents.document import ParsedFile, parsed, partial
from jobs.extract.documents.excel.cells import margin_text, shown
from jobs.extract.documents.flow import Passage, Piece
from jobs.extract.documents.ooxml.drawings import drawing_pieces, figure_pieces, related_pieces
from jobs.extract.documents.ooxml.package import parts_by_id, properties, related
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.sheets import Sheet, written_sheets

_POSITION = re.compile(rb""" r=["']([A-Z]*)[0-9]+["'](?=[^<>]*>)""")
_ROW = re.compile(rb"(?=<(?:\w+:)?row[\s>/])")
_MARGIN = re.compile(rb"<(?:\w+:)?(?:odd|even|first)(?:Header|Footer)\b[^<>]*>([^<]+)")
_MOST_PLACES = 4_000_000


def read_xlsx(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    damaged: list[str] = []
    found = parsed(written_sheets(_sheets(archive, damaged)), properties(archive))
    return partial(found) if damaged else found


def shape_pieces(archive: Archive, sheet: str) -> list[Piece]:
    """The text of a sheet's text boxes, SmartArt and charts."""
    return [
        piece
        for drawing in related(archive, sheet, "drawing")
        for piece in drawing_pieces(archive, drawing) + figure_pieces(archive, drawing)
    ]


def _sheets(archive: Archive, damaged: list[str]) -> Iterator[Sheet]:
    """Adds to `damaged` the sheets of which only the cells can be read."""
    main = next(iter(related(archive, "", "officeDocument")), "xl/workbook.xml")
    by_id = parts_by_id(archive, main)
    parts = {
        sheet.get("name"): by_id[key]
        for sheet in archive.tree(main).iterfind("{*}sheets/{*}sheet")
        for name, key in sheet.items()
        if name.endswith("}id") and key in by_id
    }
    packed, margins = _repacked(archive)
    with CalamineWorkbook.from_filelike(packed) as workbook:
        for name in workbook.sheet_names:
            sheet, part = workbook.get_sheet_by_name(name), parts.get(name, "")
            rows = [
                {column: shown(cell) for column, cell in enumerate(cells) if cell != ""}
                for cells in (sheet.iter_rows() if sheet.height else ())
            ]
            try:
                notes = [*shape_pieces(archive, part), *_comments(archive, part)]
            except etree.XMLSyntaxError:
                notes = []
                damaged.append(name)
            yield Sheet(name, rows, notes, margins.get(part, ()))


def _repacked(archive: Archive) -> tuple[BytesIO, dict[str, list[str]]]:
    """A copy that calamine can bear, and each part's headers and footers, which it omits."""
    packed, margins = BytesIO(), {}
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.names:
            if not name.endswith((".xml", ".rels")):
                continue
            xml = archive.read(name)
            coded = _MARGIN.findall(xml, max(0, xml.rfind(b"sheetData")))
            margins[name] = [margin_text(unescape(text.decode(errors="replace"))) for text in coded]
            with copy.open(name, "w", force_zip64=True) as part:
                for stretch in _without_gaps(xml):
                    part.write(stretch)
    packed.seek(0)
    return packed, margins


def _without_gaps(xml: bytes) -> Iterator[bytes]:
    """Calamine allots the whole rectangle around a sheet's cells: 500 GB for one in the far corner.

    So the rows are numbered anew, and cells too far to the right lose their position. Rows and
    cells that state none simply follow each other.
    """
    head, *rows = _ROW.split(xml) if b"sheetData" in xml else [xml]
    # Many sheets format a million empty rows. The last stretch also holds the rest of the part.
    rows[:-1] = [row for row in rows[:-1] if b"v>" in row or b"t>" in row]
    yield _POSITION.sub(b"", head)
    width = _MOST_PLACES // max(1, len(rows))
    for number, row in enumerate(rows, 1):
        stretches = _POSITION.split(row)
        stretches[1::2] = [
            b' r="%b%d"' % (column, number) if 0 < _column_number(column) <= width else b""
            for column in stretches[1::2]
        ]
        yield b"".join(stretches)


@lru_cache(maxsize=2**14)
def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[:-5:-1]))


def _comments(archive: Archive, sheet: str) -> Iterator[Piece]:
    for part in related(archive, sheet, "comments"):
        root = archive.tree(part)
        # Each thread has a stand-in among the comments, which asks for a newer Excel.
        stand_ins = {
            number
            for number, author in enumerate(root.iterfind("{*}authors/{*}author"))
            if (author.text or "").startswith("tc=")
        }
        for comment in root.iterfind("{*}commentList/{*}comment"):
            if whole_number(comment.get("authorId", "")) not in stand_ins:
                runs = comment.findall("{*}text/{*}t") + comment.findall("{*}text/{*}r/{*}t")
                yield Passage("".join(run.text or "" for run in runs))
    yield from related_pieces(archive, sheet, "threadedComment")
