"""The part of a text that shows why it matched a query."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobs.policy.search.query import Term
from jobs.policy.search.tokens import fold, words

WIDTH = 240
_LEAD = 60
_WINDOW = 2000
_MOST_SCANNED = 2_000_000


class Piece(NamedTuple):
    text: str
    marked: bool


def highlight(text: str, terms: Sequence[Term]) -> list[Piece]:
    """The whole text, cut into what matches and what does not."""
    pieces, position = [], 0
    for start, end in _matches(text, terms):
        if end > position:
            start = max(start, position)
            pieces += [Piece(text[position:start], False), Piece(text[start:end], True)]
            position = end
    return [piece for piece in (*pieces, Piece(text[position:], False)) if piece.text]


def snippet(text: str, terms: Sequence[Term]) -> list[Piece]:
    offset = _best_window(text, terms)
    window = text[offset : offset + _WINDOW + WIDTH]
    matches = _matches(window, terms)

    def variety(first: int) -> int:
        return len({fold(window[a:b]) for a, b in matches if first <= a < first + WIDTH - _LEAD})

    anchor = offset + max((start for start, _ in matches), key=variety, default=0)
    start = max(anchor - _LEAD, 0)
    if start and (space := text.find(" ", start, anchor)) >= 0:
        start = space + 1
    end = start + WIDTH
    if end < len(text) and (space := text.rfind(" ", end - 30, end)) > 0:
        end = space
    shown = text[start:end].replace("\n", " · ")
    return highlight(("… " if start else "") + shown + (" …" if end < len(text) else ""), terms)


def _best_window(text: str, terms: Sequence[Term]) -> int:
    """Where the first stretch with the most different terms starts."""
    best, most = 0, 0
    for offset in range(0, min(len(text), _MOST_SCANNED), _WINDOW):
        folded = f" {' '.join(words(text[offset : offset + _WINDOW + WIDTH]))} "
        if (found := sum(term.needle in folded for term in terms)) > most:
            best, most = offset, found
        if most == len(terms):
            break
    return best


def _matches(text: str, terms: Sequence[Term]) -> list[tuple[int, int]]:
    spans = list(_words_with_spans(text))
    found = []
    for term in terms:
        size = len(term.words)
        for first in range(len(spans) - size + 1):
            run = spans[first : first + size]
            if f" {' '.join(word for word, _, _ in run)} ".startswith(term.needle):
                found.append((run[0][1], run[-1][2]))
    return sorted(found)


def _words_with_spans(text: str) -> Iterator[tuple[str, int, int]]:
    word, start, end = "", 0, 0
    for index, character in enumerate(text + " "):
        for part in fold(character):
            if part != " ":
                word, start, end = word + part, start if word else index, index + 1
            elif word:
                yield word, start, end
                word = ""
