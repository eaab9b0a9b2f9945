"""Splitting a text into passages, along its structure.

No passage reaches across sections. A section that is too long is cut at the strongest kind of
boundary that it has: between blocks, then rows or lines of code, then sentences, then words. Among
the boundaries of one kind, a hash of the following text decides, and not the distance from the
start. So an edit moves only the cuts next to it, and the other passages keep their text.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote
from zlib import crc32

from jobs.policy.content.structure import Block, BlockKind, Mark, blocks, packed

# Bytes of UTF-8 follow a model's tokens more closely than characters do. This is about 400 tokens
# of English, or 530 Chinese characters.
LONGEST = 1600
_SHORTEST = 250
# Where no heading or page divides a long text, paragraphs are its only sections. Fewer of them
# go into one passage, so that an edit of one takes less of its neighbours along.
_OF_BARE_PARAGRAPHS = 800
_LONGEST_HEADING = 200
_LONGEST_HEADER_ROW = 300
_HASHED = 40
_SHORTEST_SENTENCE = 10
_TAKE_ANCHORS = ("http://", "https://", "file://")
_SENTENCE_END = re.compile(r"[.!?;؟।][\"'”’)\]]*\s+|[。！？；][」』”）]*\s*")
_WORD_END = re.compile(r"(?s).*[\s，、]")


class TextPassage(NamedTuple):
    """`start` counts the characters of the document's text before it.

    `headings` are those that it stands under, the outermost first. `structure` is that of `text`.
    """

    text: str
    headings: tuple[str, ...] = ()
    anchor: str = ""
    page: int | None = None
    start: int = 0
    structure: str = ""

    def link(self, address: str) -> str:
        """The address that opens the document there. A route or a share's path takes no anchor."""
        if not (self.anchor and address.startswith(_TAKE_ANCHORS)) or "#" in address:
            return address
        return f"{address}#{quote(self.anchor, safe='/?:@!$&()*+,;=%')}"


class _PlacedLine(NamedTuple):
    start: int
    block_start: int
    block: Block


class _Cut(NamedTuple):
    at: int
    rank: int


def split(title: str, text: str, structure: str) -> list[TextPassage]:
    """At least one passage: a document without text has its title as one."""
    found = []
    for place, lines, end in _sections(text, structure):
        starts = [line.start for line in lines]
        for first, last in _spans(text, lines, end, is_bare=not (place.headings or place.page)):
            piece = text[first:last].rstrip()
            if kept := piece.lstrip("\n"):
                first += len(piece) - len(kept)
                own = lines[
                    bisect_right(starts, first) - 1 : bisect_left(starts, first + len(kept))
                ]
                found.append(_passage(place, kept, first, own))
    return found or [TextPassage(title[: _reach(title, 0)])]


def _passage(
    place: TextPassage, text: str, start: int, lines: Sequence[_PlacedLine]
) -> TextPassage:
    """A passage that continues a table repeats the table's first row, which names its columns."""
    first = lines[0]
    if first.block.kind == BlockKind.TABLE and first.start > first.block_start:
        header = first.block.lines[0]
        if len(header.encode()) <= _LONGEST_HEADER_ROW:
            text, lines = f"{header}\n{text}", [first, *lines]
    marks: list[Mark] = []
    done = 0
    for _, group in groupby(lines, lambda line: line.block_start):
        own = list(group)
        kind, _, depth, label = own[0].block
        if depth or kind != BlockKind.PARAGRAPH:
            marks.append((kind, done, len(own), depth, label))
        done += len(own)
    return place._replace(text=text, start=start, structure=packed(marks))


def _sections(text: str, structure: str) -> Iterator[tuple[TextPassage, list[_PlacedLine], int]]:
    """Each section's place, lines and end. A heading with nothing under it joins the next one."""
    path: list[Block] = []
    lines: list[_PlacedLine] = []
    start, page, has_body = 0, None, False

    def place() -> TextPassage:
        anchors = [f"page={page}"] if page else [one.label for one in path if one.label]
        headings = tuple(one.lines[0][:_LONGEST_HEADING] for one in path)
        return TextPassage("", headings, anchors[-1] if anchors else "", page)

    for block in blocks(text, structure):
        is_heading, is_page = block.kind == BlockKind.HEADING, block.kind == BlockKind.PAGE
        if (is_heading and has_body) or (is_page and lines):
            yield place(), lines, start - 1
            lines, has_body = [], False
        if is_page:
            page = int(block.label)
        elif is_heading:
            path = [*(one for one in path if one.depth < block.depth), block]
        else:
            has_body = True
        block_start = start
        for line in block.lines:
            lines.append(_PlacedLine(start, block_start, block))
            start += len(line) + 1
    if lines:
        yield place(), lines, start - 1


def _spans(
    text: str, lines: Sequence[_PlacedLine], end: int, is_bare: bool
) -> Iterator[tuple[int, int]]:
    """Where the passages of one section begin and end, in order."""
    if _reach(text, lines[0].start) >= end:
        yield lines[0].start, end
        return
    of_blocks = [_cut(text, line.start) for line in lines if line.start == line.block_start]
    of_lines = [_cut(text, line.start) for line in lines if line.start != line.block_start]
    kinds = of_blocks, of_lines, list(_sentence_ends(text, lines[0].start, end))
    waiting = [(lines[0].start, end)]
    while waiting:
        first, last = waiting.pop()
        if fits := _reach(text, first) >= last:
            is_long = is_bare and len(text[first:last].encode()) > _OF_BARE_PARAGRAPHS
            at = _best(of_blocks, first, last) if is_long else None
        else:
            at = next(filter(None, (_best(cuts, first, last) for cuts in kinds)), None)
        if at:
            waiting += [(at, last), (first, at)]
        elif fits:
            yield first, last
        else:
            yield from _by_words(text, first, last)


def _sentence_ends(text: str, at: int, end: int) -> Iterator[_Cut]:
    while found := _SENTENCE_END.search(text, at + _SHORTEST_SENTENCE, end):
        yield _cut(text, at := found.end())


def _cut(text: str, at: int) -> _Cut:
    return _Cut(at, crc32(text[at : at + _HASHED].encode()))


def _best(cuts: Sequence[_Cut], first: int, last: int) -> int | None:
    """The cut of the lowest rank that leaves no scrap. Among equal ones, the most central."""
    margin = min(_SHORTEST, (last - first) // 4)
    within = cuts[bisect_left(cuts, (first + margin,)) : bisect_left(cuts, (last - margin,))]
    if not within:
        return None
    lowest = min(cut.rank for cut in within)
    equal = [cut.at for cut in within if cut.rank == lowest]
    return equal[len(equal) // 2]


def _by_words(text: str, first: int, last: int) -> Iterator[tuple[int, int]]:
    while (reach := _reach(text, first)) < last:
        reach = min(reach, last - (reach - first) // 4)
        word = _WORD_END.match(text, (first + reach) // 2, reach)
        yield first, (first := word.end() if word else reach)
    yield first, last


def _reach(text: str, start: int) -> int:
    """Where the longest passage from `start` would end."""
    return start + len(text[start : start + LONGEST].encode()[:LONGEST].decode(errors="ignore"))
