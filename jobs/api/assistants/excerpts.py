"""Pieces of a stored text for one who reads it: a section, a page, or parts of a bounded length."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from jobs.policy.content.structure import Block, BlockKind

_PAGE = re.compile(r"page=([0-9]{1,9})")
# Where a part may end, the best first.
_BREAKS = ("\n\n#", "\n\n", "\n", " ")


def section(blocks: Sequence[Block], name: str) -> list[Block]:
    """The first section with that anchor, or else that heading, and its subsections. Or []."""
    headings = [(n, block) for n, block in enumerate(blocks) if block.kind == BlockKind.HEADING]
    named = [n for n, block in headings if block.label == name.removeprefix("#") != ""]
    named += [n for n, block in headings if block.lines[0].casefold() == name.casefold()]
    if not named:
        return []
    level = blocks[named[0]].depth
    return _until(blocks[named[0] :], lambda b: b.kind == BlockKind.HEADING and b.depth <= level)


def page(blocks: Sequence[Block], number: int) -> list[Block]:
    for n, block in enumerate(blocks):
        if block.kind == BlockKind.PAGE and block.label == str(number):
            return _until(blocks[n:], lambda b: b.kind == BlockKind.PAGE)
    return []


def at_fragment(blocks: Sequence[Block], fragment: str) -> list[Block]:
    """What follows the # of an address: an anchor, or a PDF's page=N."""
    if number := _PAGE.fullmatch(fragment):
        return page(blocks, int(number[1]))
    return section(blocks, fragment) if fragment else []


def _until(blocks: Sequence[Block], is_next: Callable[[Block], bool]) -> list[Block]:
    return [blocks[0], *takewhile(lambda block: not is_next(block), blocks[1:])]


def main_headings(blocks: Sequence[Block], most: int) -> list[Block]:
    """Of too many headings, those of the lowest levels are left out first."""
    headings = [block for block in blocks if block.kind == BlockKind.HEADING]
    kept = sorted(range(len(headings)), key=lambda n: headings[n].depth)[:most]
    return [headings[n] for n in sorted(kept)]


def in_parts(markdown: str, length: int) -> list[str]:
    """One part or more, which together are the whole text."""
    parts, start = [], 0
    while len(markdown) - start > length:
        limit = start + length
        ends = (
            found + len(mark.rstrip("#"))
            for mark in _BREAKS
            if (found := markdown.rfind(mark, start + length // 2, limit)) >= 0
        )
        end = next(ends, limit)
        parts.append(markdown[start:end])
        start = end
    return [*parts, markdown[start:]]
