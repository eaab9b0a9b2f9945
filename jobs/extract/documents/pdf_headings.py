"""Finding a PDF's headings among its lines, by its tags or its outline."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pypdfium2 import PdfDocument, PdfPage, PdfTextPage, raw

from jobs.extract.documents.pdf_objects import drawn_on, wide_text

_MOST_IN_AN_OUTLINE = 20_000
_MOST_ON_A_PAGE = 100
_MOST_LINES = 4
_DEEPEST_TAG = 30
_HEADING_TAG = re.compile(r"H([1-6]?)|Title")
_NO_LETTERS = re.compile(r"[\W_]+")
# What may stand before a heading's words on the page, or in the outline alone.
_NUMBER = re.compile(r"\s*(\w+ )?(\d+|[A-Z]|[IVX]+)(\.\d+)*[.:)]*\s+")


class PdfHeading(NamedTuple):
    text: str
    level: int


def outline_of(pdf: PdfDocument) -> dict[int, list[PdfHeading]]:
    """By the index of the page."""
    found = defaultdict(list)
    for entry in islice(pdf.get_toc(), _MOST_IN_AN_OUTLINE):
        place = raw.FPDFBookmark_GetDest(pdf, entry)
        if place and (index := raw.FPDFDest_GetDestPageIndex(pdf, place)) >= 0:
            title = wide_text(raw.FPDFBookmark_GetTitle, entry)
            found[index].append(PdfHeading(title, entry.level + 1))
    return found


def tagged_on(page: PdfPage, characters: PdfTextPage) -> list[PdfHeading]:
    if not (tree := raw.FPDF_StructTree_GetForPage(page)):
        return []
    try:
        tops = range(raw.FPDF_StructTree_CountChildren(tree))
        roots = filter(None, (raw.FPDF_StructTree_GetChildAtIndex(tree, index) for index in tops))
        tags = [tag for root in roots for tag in _heading_tags(root, _DEEPEST_TAG)]
    finally:
        raw.FPDF_StructTree_Close(tree)
    tags = tags[:_MOST_ON_A_PAGE]
    texts = dict.fromkeys((mark for _, marks in tags for mark in marks), "")
    for handle, kind, _ in drawn_on(page) if tags else ():
        mark = raw.FPDFPageObj_GetMarkedContentID(handle)
        if kind == raw.FPDF_PAGEOBJ_TEXT and mark in texts:
            texts[mark] += wide_text(raw.FPDFTextObj_GetText, handle, characters)
    return [PdfHeading("".join(texts[mark] for mark in marks), level) for level, marks in tags]


def _heading_tags(element: Any, levels: int) -> Iterator[tuple[int, list[int]]]:
    """Each heading's level, with the ids of the marked content that it stands for."""
    if tag := _HEADING_TAG.fullmatch(wide_text(raw.FPDF_StructElement_GetType, element)):
        yield int(tag[1] or 1), list(_marks(element, levels))
    elif levels:
        for index in range(raw.FPDF_StructElement_CountChildren(element)):
            if child := raw.FPDF_StructElement_GetChildAtIndex(element, index):
                yield from _heading_tags(child, levels - 1)


def _marks(element: Any, levels: int) -> Iterator[int]:
    for index in range(raw.FPDF_StructElement_CountChildren(element) if levels else 0):
        if child := raw.FPDF_StructElement_GetChildAtIndex(element, index):
            yield from _marks(child, levels - 1)
        elif (mark := raw.FPDF_StructElement_GetChildMarkedContentID(element, index)) >= 0:
            yield mark


def placed(lines: Sequence[str], headings: Sequence[PdfHeading]) -> dict[int, tuple[int, int]]:
    """By its first line, each heading's level and number of lines. One not found is left out."""
    found: dict[int, tuple[int, int]] = {}
    if not headings:
        return found
    whole = [_letters(line) for line in lines]
    bare = [_letters(_unnumbered(line)) for line in lines]
    taken: set[int] = set()
    for text, level in headings[:_MOST_ON_A_PAGE]:
        own, short = _letters(text), _letters(_unnumbered(text))
        # A running header may say the same without the number, so the fuller match comes first.
        for sought, starts in ((own, bare), (own, whole), (short, whole)):
            runs = [run for run in _runs(sought, starts, whole) if taken.isdisjoint(run)]
            numbered = [run for run in runs if starts[run.start] != whole[run.start]]
            if runs:
                after = max(taken, default=-1)
                run = min(numbered or runs, key=lambda run: run.start < after)
                found[run.start] = level, len(run)
                taken.update(run)
                break
    return found


def _runs(sought: str, starts: Sequence[str], lines: Sequence[str]) -> Iterator[range]:
    """The runs of lines that spell `sought`. A run's first line is taken from `starts`."""
    for first, spelled in enumerate(starts):
        end = first + 1
        while spelled and sought.startswith(spelled):
            if spelled == sought:
                yield range(first, end)
            if spelled == sought or end >= min(len(lines), first + _MOST_LINES):
                break
            spelled, end = spelled + lines[end], end + 1


def _letters(text: str) -> str:
    return _NO_LETTERS.sub("", text.casefold())


def _unnumbered(text: str) -> str:
    return text[found.end() :] if (found := _NUMBER.match(text)) else text
