"""How well a document answers a query. It decides the order of the best hits, on both databases.

The text counts as in BM25. A title, a heading, a path and a link's text are labels: each counts by
how much of the query it holds, and by how little else. Typed words count more than their other
forms, and words that stand together more than scattered ones.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from jobs.policy.content.properties import Properties
from jobs.policy.search.query import Clause, Query, Term
from jobs.policy.search.tokens import words

# BM25's usual k1 and b: how soon repeats stop counting, and how much a long text is marked down.
_SATURATION, _BY_LENGTH = 1.2, 0.75
# These are shares of a word's weight. One mention in a text of average length is worth 1.
_TITLE, _LINK, _HEADING, _PATH = 2.0, 1.5, 0.5, 0.3
_ADJACENT, _NEAR, _SPELT_AS_TYPED = 1.0, 0.1, 0.2
_OTHER_FORM_IN_TEXT, _OTHER_FORM_IN_LABEL = 0.5, 0.7
# A label with many other words keeps this share.
_WORDY_LABEL = 0.4
# The text of a link speaks of another page, so a table of contents is not about all that it lists.
_MENTION_IN_A_LINK = 0.1
_FUNCTION_WORD = 0.3

_NEAR_WORDS = 8
_LAST_SEGMENTS = 3
_FUSION = 60
_SIGNED = re.compile(r"(?:[.$@#\\]|_+|--)[^\W\d]\w*")


class Fields(NamedTuple):
    """What the search reads of a document.

    `links` are the texts of links to it. `link_text` is the part of `text` in its own links.
    """

    title: str
    headings: Sequence[str]
    path: str
    links: Sequence[str]
    text: str
    link_text: str = ""


def searched(text: str, properties: Properties) -> str:
    return "\n".join(filter(None, [text, properties.get("description"), properties.get("author")]))


class _Places(NamedTuple):
    """Where a clause starts among some words, how often as typed, and how many words it covers."""

    starts: list[int]
    exact: int
    length: int


def path_of(address: str) -> str:
    """The end of an address's path, which may name the document, with a file's whole name."""
    path = re.sub(r"^\w+://[^/]*|^\\\\[^\\]*|\?[^#]*", "", address)
    path = re.sub(r"(/index)?\.(s?html?|php|aspx?|jsp)$", "", path)
    return " ".join(map(unquote, re.split(r"[/\\]+", path.rstrip("/"))[-_LAST_SEGMENTS:]))


def rarity(holders: int, documents: int) -> float:
    """The weight of a word that so many of the documents hold."""
    return math.log(1 + (max(documents - holders, 0) + 0.5) / (holders + 0.5))


def fused(*rankings: Sequence[int]) -> list[int]:
    """One order from several, by reciprocal rank."""
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, key in enumerate(ranking, 1):
            scores[key] += 1 / (_FUSION + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


class Scorer:
    """`rarities` has the weight of each of the query's parts."""

    def __init__(self, query: Query, rarities: Mapping[Clause, float]) -> None:
        self._clauses = [part for clause in query.wanted for part in clause.parts()]
        least = min(rarities.values())
        self._weights = [rarities.get(c, _FUNCTION_WORD * least) for c in self._clauses]
        self._by_first_word: dict[str, list[tuple[int, Term, bool]]] = defaultdict(list)
        self._prefixes: list[tuple[int, Term]] = []
        for number, clause in enumerate(self._clauses):
            for term in clause.alternatives:
                if term.prefix and len(term.words) == 1:
                    self._prefixes.append((number, term))
                else:
                    self._by_first_word[term.words[0]].append((number, term, term in clause.terms))
        self._identifiers = [
            (weight, re.compile(rf"{re.escape(typed)}(?<!\w{re.escape(typed)})(?!\w)"))
            for weight, clause in zip(self._weights, self._clauses, strict=True)
            for term in clause.terms
            if not term.is_literal and not (typed := term.typed.lower()).isalnum() and typed
        ]
        # Only their signs tell .NET and __init__ from plain words.
        self._signed = [
            re.compile(rf"{re.escape(term.typed)}(?!\w)", re.IGNORECASE)
            for clause in query.wanted
            for term in clause.terms
            if len(clause.terms) == 1 and not term.prefix and _SIGNED.fullmatch(term.typed)
        ]
        # The longer a query, the less its writer has chosen each word's form and place.
        self._brevity = 1 / math.sqrt(max(len(rarities) - 1, 1))

    def scores(self, documents: Sequence[Fields]) -> list[float]:
        """A text is long or short in comparison with the others."""
        lengths = [len(fields.title) + len(fields.text) + 1 for fields in documents]
        return [
            self._of_text(fields, length * len(lengths) / sum(lengths))
            + _TITLE * self._of_label(fields.title)
            + _LINK * max(map(self._of_label, fields.links), default=0)
            + _HEADING * max(map(self._of_label, fields.headings), default=0)
            + _PATH * self._of_label(fields.path)
            for fields, length in zip(documents, lengths, strict=True)
        ]

    def names_held(self, fields: Fields) -> int:
        """How many names that begin with a sign it holds as typed. That counts before its score."""
        texts = (fields.title, fields.text)
        return sum(any(map(pattern.search, texts)) for pattern in self._signed)

    def _of_text(self, fields: Fields, relative_length: float) -> float:
        text = f"{fields.title}\n{fields.text}"
        places, in_links = self._places(words(text)), self._places(words(fields.link_text))
        damping = _SATURATION * (1 - _BY_LENGTH + _BY_LENGTH * relative_length)

        def saturated(count: float) -> float:
            return count * (_SATURATION + 1) / (count + damping)

        total, exactness = 0.0, (1 - _OTHER_FORM_IN_TEXT) * self._brevity
        for number, (starts, exact, _) in places.items():
            linked = min(len(in_links[number].starts) / len(starts), 1) if number in in_links else 0
            own = 1 - (1 - _MENTION_IN_A_LINK) * linked
            any_form, as_typed = saturated(own * len(starts)), saturated(own * exact)
            if not self._clauses[number].is_optional:
                total += self._weights[number] * (any_form + exactness * (as_typed - any_form))
            if following := places.get(number + 1):
                adjacent, near = _pairs(places[number], following)
                together = _ADJACENT * self._brevity * saturated(own * adjacent)
                together += _NEAR * saturated(own * near)
                total += min(self._weights[number : number + 2]) * together
        lowered = text.lower() if self._identifiers else ""
        for weight, pattern in self._identifiers:
            total += weight * _SPELT_AS_TYPED * saturated(len(pattern.findall(lowered)))
        return total

    def _of_label(self, label: str) -> float:
        if not (places := self._places(found := words(label))):
            return 0
        form = 1 - (1 - _OTHER_FORM_IN_LABEL) * self._brevity
        held = sum(self._weights[n] * (1 if one.exact else form) for n, one in places.items())
        covered = {
            at + n for one in places.values() for at in one.starts for n in range(one.length)
        }
        others = sum(not word.isdigit() for at, word in enumerate(found) if at not in covered)
        fit = _WORDY_LABEL + (1 - _WORDY_LABEL) * len(covered) / (len(covered) + others)
        return held * held / sum(self._weights) * fit

    def _places(self, found: list[str]) -> dict[int, _Places]:
        """By the clause's number."""
        matches: dict[int, list[tuple[int, Term, bool]]] = defaultdict(list)
        by_first_word = self._by_first_word
        for at in [at for at, word in enumerate(found) if word in by_first_word]:
            for number, term, is_exact in by_first_word[found[at]]:
                size = len(term.words)
                if size == 1 or f" {' '.join(found[at : at + size])} ".startswith(term.needle):
                    matches[number].append((at, term, is_exact))
        for number, term in self._prefixes:
            start = term.words[0]
            for at in [at for at, word in enumerate(found) if word.startswith(start)]:
                matches[number].append((at, term, True))
        return {
            number: _Places(
                sorted(at for at, _, _ in some),
                sum(is_exact for _, _, is_exact in some),
                len(some[0][1].words),
            )
            for number, some in matches.items()
        }


def _pairs(first: _Places, second: _Places) -> tuple[int, int]:
    """How often the second follows the first at once, and how often the two are near each other."""
    adjacent, near, reach = 0, 0, first.length + _NEAR_WORDS
    for at in first.starts:
        around = second.starts[
            bisect_left(second.starts, at - _NEAR_WORDS) : bisect_right(second.starts, at + reach)
        ]
        adjacent += any(at < other <= at + first.length for other in around)
        near += any(other != at for other in around)
    return adjacent, near
