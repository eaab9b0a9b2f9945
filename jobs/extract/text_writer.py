"""What every reader writes to: it cleans the text, and notes its structure."""

from collections.abc import Iterable, Sequence

from jobs.policy.common.text import one_line, verbatim_lines
from jobs.policy.content.structure import (
    CELL_SEPARATOR,
    DEEPEST_HEADING,
    ONE_LINE_KINDS,
    BlockKind,
    Mark,
    blocks,
    packed,
)

_DEEPEST_LIST = 9
_LONGEST_LABEL = 200


class TextWriter:
    """Takes a document's blocks in reading order. A block with no text leaves no trace.

    Except for a heading, `depth` is the number of lists that a block stands in.
    """

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._marks: list[Mark] = []
        self._page: int | None = None

    @property
    def text(self) -> str:
        return "\n".join(self._lines)

    @property
    def structure(self) -> str:
        return packed(self._marks)

    def heading(self, text: str, level: int, anchor: str = "") -> None:
        if line := one_line(text):
            self._add(BlockKind.HEADING, [line], max(1, min(level, DEEPEST_HEADING)), anchor)

    def paragraph(self, text: str, depth: int = 0) -> None:
        if not (line := one_line(text)):
            return
        if depth or self._page is not None:
            self._add(BlockKind.PARAGRAPH, [line], depth)
        else:
            self._lines.append(line)

    def paragraphs(self, text: str) -> None:
        """One paragraph for each line."""
        for line in text.splitlines():
            self.paragraph(line)

    def item(self, text: str, depth: int = 1, number: int | None = None) -> None:
        if line := one_line(text):
            self._add(BlockKind.ITEM, [line], max(1, depth), "" if number is None else str(number))

    def quote(self, text: str, depth: int = 0) -> None:
        if line := one_line(text):
            self._add(BlockKind.QUOTE, [line], depth)

    def code(self, text: str, language: str = "", depth: int = 0) -> None:
        if lines := verbatim_lines(text):
            self._add(BlockKind.CODE, lines, depth, language)

    def table(self, rows: Iterable[Iterable[str]], depth: int = 0) -> None:
        """A row is one line, so that a snippet shows a cell with its neighbours."""
        lines = (CELL_SEPARATOR.join(map(one_line, row)).rstrip(CELL_SEPARATOR) for row in rows)
        if filled := [line for line in lines if line]:
            self._add(BlockKind.TABLE, filled, depth)

    def page(self, number: int) -> None:
        """What follows stands on this page of a PDF."""
        self._page = number

    def include(self, text: str, structure: str, below: int = 1) -> None:
        """Adds another file's content, with its headings lowered by `below` levels.

        Its anchors and page numbers are dropped, since no address leads to them.
        """
        for kind, lines, depth, label in blocks(text, structure):
            if kind == BlockKind.HEADING:
                self._add(kind, lines, min(depth + below, DEEPEST_HEADING))
            elif kind != BlockKind.PAGE:
                self._add(kind, lines, depth, label)

    def _add(self, kind: BlockKind, lines: Sequence[str], depth: int, label: str = "") -> None:
        first = len(self._lines)
        if self._page is not None:
            self._marks.append((BlockKind.PAGE, first, 0, 0, str(self._page)))
            self._page = None
        self._lines += lines
        if depth > _DEEPEST_LIST:
            depth = _DEEPEST_LIST
        if label:
            label = one_line(label) if len(label) <= _LONGEST_LABEL else ""
        elif self._marks and kind in ONE_LINE_KINDS:
            _, start, count, _, _ = last = self._marks[-1]
            if last == (kind, first - count, count, depth, ""):
                self._marks[-1] = (kind, start, count + 1, depth, "")
                return
        if depth or kind != BlockKind.PARAGRAPH:
            self._marks.append((kind, first, len(lines), depth, label))
