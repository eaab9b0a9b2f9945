"""One run of RTF's paragraphs and tables: the body, a header, a note or a text box."""

import re
from bisect import bisect
from dataclasses import dataclass, field

from jobs.extract.documents.flow import (
    PLAIN,
    Cell,
    Passage,
    Piece,
    TextRole,
    spanning,
    table_pieces,
)
from jobs.policy.content.structure import BlockKind

_ITEM_NUMBER = re.compile(r"(\d{1,9})\W*$")
_EDGE_TOLERANCE = 50  # in twentieths of a point


@dataclass
class _OpenTable:
    """Each row is kept with the right edges of its cells."""

    rows: list[tuple[list[Cell], list[int]]] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    cell: Cell = field(default_factory=list)


class Story:
    """RTF marks only the ends of cells and rows. `depth` is how many tables a thing stands in."""

    def __init__(self) -> None:
        self.line: list[str] = []
        self.marker = ""
        self.boxes: list[Piece] = []
        self.edges: list[int] = []
        self._pieces: list[Piece] = []
        self._tables: list[_OpenTable] = []

    def end_paragraph(self, role: TextRole = PLAIN, depth: int = 0) -> None:
        text = "".join(self.line)
        marker = self.marker.strip()
        if role.kind == BlockKind.ITEM or (marker and role == PLAIN):
            number = _ITEM_NUMBER.search(marker[-20:])
            role = TextRole(BlockKind.ITEM, max(1, role.depth), int(number[1]) if number else None)
        elif marker and role.kind == BlockKind.HEADING:
            text = f"{marker} {text}"
        pieces = self._pieces_at(depth)
        if text.strip() or role.kind == BlockKind.CODE:
            pieces.append(Passage(text, role))
        pieces += self.boxes
        self.line, self.marker, self.boxes = [], "", []

    def end_cell(self, role: TextRole, depth: int) -> None:
        self.end_paragraph(role, depth)
        table = self._tables[-1]
        table.cells.append(table.cell)
        table.cell = []

    def end_row(self, depth: int) -> None:
        self._pieces_at(depth)
        table = self._tables[-1]
        table.rows.append((table.cells, self.edges))
        table.cells = []

    def finished(self, role: TextRole = PLAIN) -> list[Piece]:
        self.end_paragraph(role)
        return self._pieces

    def _pieces_at(self, depth: int) -> list[Piece]:
        while len(self._tables) > depth:
            table = self._tables.pop()
            outer = self._tables[-1].cell if self._tables else self._pieces
            outer += table_pieces(_in_columns([*table.rows, (table.cells, [])])) + table.cell
        self._tables += (_OpenTable() for _ in range(depth - len(self._tables)))
        return self._tables[-1].cell if depth else self._pieces


def _in_columns(rows: list[tuple[list[Cell], list[int]]]) -> list[list[Cell]]:
    """The row with the most cells sets the columns. In other rows a cell may span several."""
    grid = max((edges for _, edges in rows), key=len)
    aligned: list[list[Cell]] = []
    for cells, edges in rows:
        if not len(cells) == len(edges) < len(grid):
            aligned.append(cells)
            continue
        row: list[Cell] = []
        for cell, edge in zip(cells, edges, strict=True):
            row += spanning(cell, bisect(grid, edge + _EDGE_TOLERANCE) - len(row))
        aligned.append(row)
    return aligned
