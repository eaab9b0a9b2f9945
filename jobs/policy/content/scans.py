"""Scans: which pages need OCR, and where their recognised text goes in a document."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from jobs.policy.content.structure import Block, BlockKind, Mark, blocks, packed

# A page with more text than this is no scan, whatever else it shows.
MOST_CHARACTERS = 400
_STAMP_CHARACTERS = 80
# Letters that were turned into outlines are a shape each.
_OUTLINED_SHAPES = 200


@dataclass(frozen=True)
class FoundScan:
    """A file, some of whose `pages` are pictures. They are counted from 1.

    `key` is a digest of its bytes. `name` is empty unless the file lies inside the document.
    """

    key: str
    pages: tuple[int, ...]
    body: bytes = field(repr=False)
    name: str = ""

    @classmethod
    def of(cls, body: bytes, pages: list[int]) -> "FoundScan":
        return cls(sha256(body).hexdigest(), tuple(pages), body)


class PageLook(NamedTuple):
    """What a PDF's page shows. `pictured` is the share of it that pictures cover.

    `in_body` counts those of its `characters` that stand outside the margins.
    """

    characters: int
    in_body: int
    pictured: float
    shapes: int = 0
    has_hidden_text: bool = False


def is_a_scan(page: PageLook) -> bool:
    """A scan may carry a page number, a header or a stamp. Hidden text is an earlier OCR's."""
    if page.characters > MOST_CHARACTERS or page.in_body > _STAMP_CHARACTERS:
        return False
    if not page.characters:
        return page.pictured >= 0.02 or page.shapes >= _OUTLINED_SHAPES
    return not page.has_hidden_text and page.pictured >= (0.4 if page.in_body else 0.15)


def with_recognised(
    text: str, structure: str, recognised: Mapping[int, str], name: str = ""
) -> tuple[str, str]:
    """The text and its structure, with the text of these pages added. Nothing is taken away.

    A page of the document itself goes to its place. A file inside it becomes a last section.
    """
    pages = [(n, recognised[n].split("\n")) for n in sorted(recognised) if recognised[n]]
    if not pages:
        return text, structure
    own = list(blocks(text, structure))
    if name:
        own.append(Block(BlockKind.HEADING, [name], 2))
        return _joined(own + [Block(BlockKind.PARAGRAPH, lines) for _, lines in pages])
    by_page: dict[int, list[Block]] = {}
    number = 0
    for block in own:
        if block.kind == BlockKind.PAGE:
            number = int(block.label)
        by_page.setdefault(number, []).append(block)
    for number, lines in pages:
        start = Block(BlockKind.PAGE, [], 0, str(number))
        by_page.setdefault(number, [start]).append(Block(BlockKind.PARAGRAPH, lines))
    return _joined([block for number in sorted(by_page) for block in by_page[number]])


def _joined(found: list[Block]) -> tuple[str, str]:
    lines: list[str] = []
    marks: list[Mark] = []
    for kind, own, depth, label in found:
        if depth or kind != BlockKind.PARAGRAPH:
            marks.append((kind, len(lines), len(own), depth, label))
        lines += own
    return "\n".join(lines), packed(marks)
