"""A text's structure: which of its lines are headings, lists, tables and code.

A document stores its text once. Beside it stands its structure, a JSON list of marks on the text's
lines. A line with no mark is a paragraph. Markdown and sections are derived from the two.
"""

import json
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from typing_extensions import TypedDict  # which pydantic asks for before Python 3.12


class BlockKind(StrEnum):
    """The values are stored."""

    PARAGRAPH = "p"
    HEADING = "h"
    ITEM = "i"
    QUOTE = "q"
    CODE = "c"
    TABLE = "t"
    PAGE = "n"


# The kind, the first line, the number of lines, the depth and the label: see `Block`.
Mark = tuple[BlockKind, int, int, int, str]

_KINDS = {kind.value: kind for kind in BlockKind}
# One mark stands for all blocks of such a kind that follow each other at one depth.
ONE_LINE_KINDS = frozenset((BlockKind.PARAGRAPH, BlockKind.ITEM, BlockKind.QUOTE))
CELL_SEPARATOR = "\t"
DEEPEST_HEADING = 6


class Block(NamedTuple):
    """`depth` is a heading's level, or else the number of lists that the block stands in.

    `label` is a heading's anchor, an item's number, the language of code, or a page's number.
    Code and tables have any number of lines, the start of a page has none, and the rest have one.
    """

    kind: BlockKind
    lines: Sequence[str]
    depth: int = 0
    label: str = ""


class Section(TypedDict):
    """The text from a heading, or from the top of a PDF's page, up to the next of either.

    `anchor` follows a # in the document's address. `start` counts the characters before it.
    """

    heading: str
    level: int
    anchor: str
    page: int | None
    start: int


def packed(marks: Sequence[Mark]) -> str:
    return json.dumps(marks, ensure_ascii=False, separators=(",", ":")) if marks else ""


def blocks(text: str, structure: str) -> Iterator[Block]:
    """`text` may be only the start of the text that `structure` belongs to."""
    lines, done = text.split("\n") if text else [], 0
    for kind, first, count, depth, label in json.loads(structure or "[]"):
        if first >= len(lines):
            break
        for line in lines[done:first]:
            yield Block(BlockKind.PARAGRAPH, [line])
        done = first + count
        if kind in ONE_LINE_KINDS:
            for line in lines[first:done]:
                yield Block(_KINDS[kind], [line], depth, label)
        else:
            yield Block(_KINDS[kind], lines[first:done], depth, label)
    for line in lines[done:]:
        yield Block(BlockKind.PARAGRAPH, [line])


def headings(text: str, structure: str) -> list[str]:
    """`text` may be only the start of the text that `structure` belongs to."""
    numbers = [mark[1] for mark in json.loads(structure or "[]") if mark[0] == BlockKind.HEADING]
    lines = text.split("\n") if numbers else []
    return [lines[number] for number in numbers if number < len(lines)]


def sections(text: str, structure: str) -> list[Section]:
    found: list[Section] = []
    start, page = 0, None
    for kind, lines, depth, label in blocks(text, structure):
        if kind == BlockKind.PAGE:
            page = int(label)
        if kind in (BlockKind.PAGE, BlockKind.HEADING):
            if found and found[-1]["start"] == start:
                found.pop()
            anchor = f"page={page}" if page else label
            heading = "".join(lines)
            found.append(
                Section(heading=heading, level=depth, anchor=anchor, page=page, start=start)
            )
        start += sum(map(len, lines)) + len(lines)
    return found
