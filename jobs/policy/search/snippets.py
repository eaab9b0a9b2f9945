"""The part of a text that shows why it matched a query, and the section that it stands in."""

from collections.abc import Sequence
from typing import NamedTuple

from jobs.policy.content.structure import Section
from jobs.policy.search.query import Clause
from jobs.policy.search.tokens import words, words_with_spans

WIDTH = 240
_LEAD = 60
_WINDOW = 2000
_MOST_SCANNED = 2_000_000
# What another form of a word is worth, beside the typed one.
_OTHER_FORM = 0.9


class Piece(NamedTuple):
    text: str
    marked: bool


class _Match(NamedTuple):
    start: int
    end: int
    clause: int


def highlight(text: str, clauses: Sequence[Clause]) -> list[Piece]:
    """The whole text, cut into what matches and what does not."""
    spans: list[list[int]] = []
    for start, end, _ in _matches(text, clauses):
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    pieces, position = [], 0
    for start, end in spans:
        pieces += [Piece(text[position:start], False), Piece(text[start:end], True)]
        position = end
    return [piece for piece in (*pieces, Piece(text[position:], False)) if piece.text]


def held_by(text: str, clauses: Sequence[Clause]) -> float:
    """How many of the clauses the text holds."""
    folded = f" {' '.join(words(text))} "
    return sum(
        any(term.needle in folded for term in clause.terms)
        or _OTHER_FORM * any(term.needle in folded for term in clause.forms)
        for clause in clauses
    )


def best_place(text: str, clauses: Sequence[Clause], sections: Sequence[Section]) -> int | None:
    """Where the most clauses meet, or the briefest heading that holds as many. None: nowhere."""
    offset, most = _best_window(text, clauses)
    if not most:
        return None
    headings = (
        (-held_by(one["heading"], clauses), len(one["heading"]), one["start"]) for one in sections
    )
    if (heading := min(headings, default=None)) and -heading[0] >= _OTHER_FORM * most:
        return heading[2]
    matches = _matches(text[offset : offset + _WINDOW + WIDTH], clauses)

    def variety(first: int) -> int:
        return len({one.clause for one in matches if first <= one.start < first + WIDTH - _LEAD})

    return offset + max((match.start for match in matches), key=variety, default=0)


def section_at(place: int, sections: Sequence[Section]) -> Section | None:
    """The section that holds the place. One without an anchor takes that of the one above it."""
    found = None
    for section in reversed([one for one in sections if one["start"] <= place]):
        if found is None:
            found, level = section.copy(), section["level"]
        elif section["level"] >= level:
            continue
        found["anchor"], level = section["anchor"], section["level"]
        if found["anchor"]:
            break
    return found


def snippet(text: str, clauses: Sequence[Clause], place: int, earliest: int = 0) -> list[Piece]:
    """The text around a place. It begins no earlier than `earliest`."""
    start = max(place - _LEAD, earliest)
    if start > earliest and (space := text.find(" ", start, place)) >= 0:
        start = space + 1
    end = start + WIDTH
    if end < len(text) and (space := text.rfind(" ", end - 30, end)) > 0:
        end = space
    shown = " · ".join(filter(None, map(str.strip, text[start:end].split("\n"))))
    before, after = "… " if start > earliest else "", " …" if end < len(text) else ""
    return highlight(before + shown + after, clauses)


def _best_window(text: str, clauses: Sequence[Clause]) -> tuple[int, float]:
    """Where the first stretch with the most clauses starts, and how many it holds."""
    best, most = 0, 0.0
    for offset in range(0, min(len(text), _MOST_SCANNED), _WINDOW):
        start = text.rfind(" ", max(offset - _LEAD, 0), offset) + 1 or offset
        if (found := held_by(text[start : start + _WINDOW + WIDTH], clauses)) > most:
            best, most = start, found
        if most == len(clauses):
            break
    return best, most


def _matches(text: str, clauses: Sequence[Clause]) -> list[_Match]:
    spans = list(words_with_spans(text))
    folded = [word for word, _, _ in spans]
    whole, found = f" {' '.join(folded)} ", []
    for number, clause in enumerate(clauses):
        for term in (term for term in clause.alternatives if term.needle in whole):
            size = len(term.words)
            for first in range(len(spans) - size + 1):
                if f" {' '.join(folded[first : first + size])} ".startswith(term.needle):
                    found.append(_Match(spans[first][1], spans[first + size - 1][2], number))
    return sorted(found)
