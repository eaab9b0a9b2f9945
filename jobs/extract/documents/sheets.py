"""Writing a workbook: each sheet is a section with a table and the texts around it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from jobs.extract.documents.flow import Piece, write_pieces
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.text import one_line

Row = dict[int, str]
"""The cells that hold something, by their column, from left to right."""

_MOST_PLACES_FOR_A_CELL = 50
# What is left of the usual footer without its numbers.
_PAGE_LABEL = re.compile(
    r"\W*+((page|seite|p[aá]gina|sida|side|str[ao]na|страница)\W*+(of|von|sur|de|di|van|из)?\W*)?",
    re.IGNORECASE,
)


class Sheet(NamedTuple):
    """`notes` are its text boxes, charts and comments; `margins` its headers and footers."""

    name: str
    rows: list[Row]
    notes: Sequence[Piece] = ()
    margins: Sequence[str] = ()


def written_sheets(sheets: Iterable[Sheet]) -> TextWriter:
    writer, printed = TextWriter(), set[str]()
    for name, rows, notes, margins in sheets:
        lines = dict.fromkeys(one_line(line) for text in margins for line in text.splitlines())
        new = [line for line in lines if line not in printed and not _PAGE_LABEL.fullmatch(line)]
        printed.update(new)
        if any(rows) or notes or new:
            writer.heading(name, 1)
            write_rows(writer, _aligned(rows))
            write_pieces(writer, notes)
            writer.paragraphs("\n".join(new))
    return writer


def write_rows(writer: TextWriter, rows: Iterable[Sequence[str]]) -> None:
    """Lone cells above the table are its titles, and would be taken for its header."""
    remaining = iter(rows)
    for row in remaining:
        if len(filled := [cell for cell in row if cell.strip()]) > 1:
            writer.table(chain([row], remaining))
        elif filled:
            writer.paragraph(filled[0])


def _aligned(rows: list[Row]) -> Iterator[list[str]]:
    """Without empty columns. Cells that are strewn far apart simply follow each other."""
    rows = list(filter(None, rows))
    columns = sorted({column for row in rows for column in row})
    places = {column: place for place, column in enumerate(columns)}
    size = sum(places[max(row)] + 1 for row in rows)
    if size > _MOST_PLACES_FOR_A_CELL * sum(map(len, rows)):
        return (list(row.values()) for row in rows)
    return ([row.get(column, "") for column in columns[: places[max(row)] + 1]] for row in rows)
