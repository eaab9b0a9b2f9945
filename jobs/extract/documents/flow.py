"""The blocks of an office file in reading order, from paragraphs that nest in one another."""

import re
from collections.abc import Hashable, Iterable
from itertools import groupby
from typing import NamedTuple

from jobs.extract.text_writer import TextWriter
from jobs.policy.content.structure import BlockKind

_LONGEST_HEADING = 300
_WIDEST_SPAN = 64
_HEADING_STYLE = re.compile(r"heading([1-9])|title")
_CODE_STYLE = re.compile(r"(html)?preformatted(text)?|(source)?code(block|listing)?|verbatim")
_QUOTE_STYLE = re.compile(r"(intense|block)?quot(e|ations?)|blocktext")


class TextRole(NamedTuple):
    """What a paragraph is. `depth` is a heading's level, or the number of lists around it."""

    kind: BlockKind = BlockKind.PARAGRAPH
    depth: int = 0
    number: int | None = None


PLAIN = TextRole()
TITLE = TextRole(BlockKind.HEADING, 1)


class Passage(NamedTuple):
    """A paragraph, which may have line breaks."""

    text: str
    role: TextRole = PLAIN


class CellTexts(NamedTuple):
    rows: tuple[tuple[str, ...], ...]

    @property
    def text(self) -> str:
        return " ".join(cell for row in self.rows for cell in row)


class Inclusion(NamedTuple):
    """The content of a file that stands inside the document."""

    text: str
    structure: str


Piece = Passage | CellTexts | Inclusion
Cell = list[Piece]


class Flow:
    """Collects pieces. One that stands inside a paragraph, as a text box does, follows it."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        # For each open paragraph or group: its own text, which a group lacks, and its pieces.
        self._open: list[tuple[list[str] | None, list[Piece]]] = [(None, self.pieces)]
        self._tables: list[list[list[Cell]]] = []

    def add_text(self, text: str) -> None:
        if (line := self._open[-1][0]) is not None:
            line.append(text)

    def add(self, pieces: Iterable[Piece]) -> None:
        self._open[-1][1].extend(pieces)

    def open_paragraph(self) -> None:
        self._open.append(([], []))

    def close_paragraph(self, role: TextRole = PLAIN) -> None:
        line, inner = self._open.pop()
        text = "".join(line or ())
        if text.strip() or role.kind == BlockKind.CODE:
            self._open[-1][1].append(Passage(text, role))
        if inner:
            self.add(inner)

    def open_group(self) -> None:
        """Keeps what follows apart, until `close_group` returns it."""
        self._open.append((None, []))

    def close_group(self) -> list[Piece]:
        return self._open.pop()[1]

    def open_table(self) -> None:
        self._tables.append([])

    def open_row(self) -> None:
        if self._tables:
            self._tables[-1].append([])

    def add_cell(self, cell: Cell, span: int = 1) -> None:
        if self._tables and self._tables[-1]:
            self._tables[-1][-1] += spanning(cell, span)
        else:
            self.add(cell)

    def close_table(self) -> None:
        self.add(table_pieces(self._tables.pop()))


class ListCounter:
    """Numbers the items of lists. An item starts the levels below it anew."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, dict[int, int]] = {}

    def item(self, list_key: Hashable, depth: int, start: int | None) -> TextRole:
        """`start` is the number of the level's first item, or None if it has bullets."""
        counts = {d: n for d, n in self._counts.get(list_key, {}).items() if d <= depth}
        self._counts[list_key] = counts
        if start is None:
            return TextRole(BlockKind.ITEM, depth)
        counts[depth] = counts.get(depth, start - 1) + 1
        return TextRole(BlockKind.ITEM, depth, counts[depth])


def role_of_style(name: str) -> TextRole | None:
    """Files store the built-in styles under their English names, in any language."""
    name = re.sub(r"_20_|[\W_]", "", name.lower())
    if heading := _HEADING_STYLE.fullmatch(name):
        return TextRole(BlockKind.HEADING, int(heading[1] or 1))
    if _CODE_STYLE.fullmatch(name):
        return TextRole(BlockKind.CODE)
    if _QUOTE_STYLE.fullmatch(name):
        return TextRole(BlockKind.QUOTE)
    return PLAIN if name == "subtitle" else None


def spanning(cell: Cell, span: int) -> list[Cell]:
    """A cell that spans several columns stands in the first of them."""
    return [cell, *([] for _ in range(min(span, _WIDEST_SPAN) - 1))]


def table_pieces(rows: list[list[Cell]]) -> list[Piece]:
    """A table, or the cells' own pieces if it only frames them or lays out a page."""
    cells = [cell for row in rows for cell in row]
    if all(len(row) < 2 for row in rows) or any(map(_needs_lines, cells)):
        return [piece for cell in cells for piece in cell]
    texts = tuple(tuple(map(flat_text, row)) for row in rows)
    return [CellTexts(texts)] if any(cells) else []


def _needs_lines(cell: Cell) -> bool:
    kinds = [piece.role.kind if isinstance(piece, Passage) else BlockKind.TABLE for piece in cell]
    if len(kinds) > 1 and (BlockKind.HEADING in kinds or BlockKind.CODE in kinds):
        return True
    return BlockKind.TABLE in kinds


def flat_text(pieces: Iterable[Piece]) -> str:
    return " ".join([piece.text for piece in pieces])


def each_once(parts: Iterable[list[Piece]]) -> list[Piece]:
    """The first, odd and even pages of each section often have the same header."""
    return [piece for part in dict.fromkeys(map(tuple, parts)) for piece in part]


def slide_pieces(number: int, pieces: list[Piece]) -> list[Piece]:
    """A slide is a section under its title, wherever among its shapes that is stored."""
    titles = [piece for piece in pieces if _role(piece) == TITLE]
    others = [piece for piece in pieces if _role(piece) != TITLE]
    return [Passage(flat_text(titles) or f"Slide {number}", TITLE), *others] if pieces else []


def written(pieces: Iterable[Piece]) -> TextWriter:
    write_pieces(writer := TextWriter(), pieces)
    return writer


def write_pieces(writer: TextWriter, pieces: Iterable[Piece]) -> None:
    for is_code, run in groupby(pieces, lambda piece: _role(piece).kind == BlockKind.CODE):
        if is_code:
            writer.code("\n".join(piece.text for piece in run))
            continue
        for piece in run:
            if isinstance(piece, Passage):
                _write_passage(writer, piece)
            elif isinstance(piece, CellTexts):
                writer.table(piece.rows)
            else:
                writer.include(piece.text, piece.structure, below=0)


def _role(piece: Piece) -> TextRole:
    return piece.role if isinstance(piece, Passage) else PLAIN


def _write_passage(writer: TextWriter, passage: Passage) -> None:
    kind, depth, number = passage.role
    if kind == BlockKind.HEADING:
        if len(passage.text) <= _LONGEST_HEADING:
            writer.heading(passage.text, depth)
        else:
            writer.paragraphs(passage.text)
        return
    for position, line in enumerate(passage.text.strip().splitlines()):
        if kind == BlockKind.ITEM and not position:
            writer.item(line, depth, number)
        elif kind == BlockKind.QUOTE:
            writer.quote(line, depth)
        else:
            writer.paragraph(line, depth)
