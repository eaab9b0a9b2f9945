"""Scans: which pages need OCR, and where their recognised text goes in a document."""

from collections.abc import Iterable, Iterator, Mapping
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

    `key` is a digest of its bytes. If it lies inside the document, `name` is its heading there.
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
    text: str, structure: str, recognised: Iterable[tuple[str, Mapping[int, str]]]
) -> tuple[str, str]:
    """The text and its structure, with recognised text added. Nothing is taken away.

    `recognised` gives each scan's name, and the text of its pages by their numbers.
    """
    found = list(blocks(text, structure))
    by_name: dict[str, list[list[Block]]] = {}
    for name, texts in recognised:
        pages = {
            number: Block(BlockKind.PARAGRAPH, texts[number].split("\n"))
            for number in sorted(texts)
            if texts[number]
        }
        if name:
            by_name.setdefault(name, []).append(list(pages.values()))
        else:
            found = _with_pages(found, pages)
    return _joined(_with_members(found, by_name))


def _with_pages(found: list[Block], pages: Mapping[int, Block]) -> list[Block]:
    """Each goes after the text that its page has already."""
    by_page: dict[int, list[Block]] = {}
    number = 0
    for block in found:
        if block.kind == BlockKind.PAGE:
            number = int(block.label)
        by_page.setdefault(number, []).append(block)
    for number, block in pages.items():
        by_page.setdefault(number, [Block(BlockKind.PAGE, [], 0, str(number))]).append(block)
    return [block for number in sorted(by_page) for block in by_page[number]]


def _with_members(found: list[Block], by_name: dict[str, list[list[Block]]]) -> Iterator[Block]:
    """Each goes under the next heading that is its name, or else at the end."""
    for block in found:
        yield block
        if block.kind == BlockKind.HEADING and (members := by_name.get(block.lines[0])):
            yield from members.pop(0)
    yield from (block for members in by_name.values() for member in members for block in member)


def _joined(found: Iterable[Block]) -> tuple[str, str]:
    lines: list[str] = []
    marks: list[Mark] = []
    for kind, own, depth, label in found:
        if depth or kind != BlockKind.PARAGRAPH:
            marks.append((kind, len(lines), len(own), depth, label))
        lines += own
    return "\n".join(lines), packed(marks)
