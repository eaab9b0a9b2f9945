"""How well a document answers a query. It decides the order of the best hits, on both databases.

The text counts as in BM25. A title, a heading, a path and a link's text are labels: each counts by
how much of the query it holds, and by how little else. Typed words count more than their other
forms, and words that stand together more than scattered ones.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from jobs.policy.search.query import Clause, Query, Term
from jobs.policy.search.tokens import words

P = dict(  # noqa: C408
    k1=1.5,
    b=0.75,
    avg=400,
    form=0.5,
    form_q=0.9,
    title=2.0,
    heading=0.5,
    path=0.3,
    link=0.4,
    adjacent=0.3,
    near=0.1,
    typed=0.5,
    floor=0.4,
    power=1.0,
    optional=0.3,
    lform=0.7,
    q=0.5,
)

_NEAR = 8
_LAST_SEGMENTS = 3
_FUSION = 60


class Fields(NamedTuple):
    """What the search reads of a document."""

    title: str
    headings: Sequence[str]
    path: str
    links: Sequence[str]
    text: str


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
        self._weights = [rarities.get(c, P["optional"] * least) for c in self._clauses]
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
        # The longer a query, the less its writer has chosen each word's form.
        self._brevity = 1 / max(len(rarities) - 1, 1) ** P["q"]

    def score(self, fields: Fields) -> float:
        return (
            self._of_text(f"{fields.title}\n{fields.text}")
            + P["title"] * self._of_labels([fields.title])
            + P["heading"] * self._of_labels(fields.headings)
            + P["path"] * self._of_labels([fields.path])
            + P["link"] * self._of_labels(fields.links)
        )

    def _of_text(self, text: str) -> float:
        found = words(text)
        places = self._places(found)
        damping = P["k1"] * (1 - P["b"] + P["b"] * len(found) / P["avg"])

        def saturated(count: float) -> float:
            return count * (P["k1"] + 1) / (count + damping)

        exactness = (1 - P["form"]) * self._brevity
        total = sum(
            self._weights[number]
            * ((1 - exactness) * saturated(len(starts)) + exactness * saturated(exact))
            for number, (starts, exact, _) in places.items()
            if not self._clauses[number].is_optional
        )
        for one, other in pairwise(range(len(self._clauses))):
            if one in places and other in places:
                adjacent, near = _pairs(places[one], places[other])
                weight = min(self._weights[one], self._weights[other])
                total += weight * (
                    P["adjacent"] * saturated(adjacent) + P["near"] * saturated(near)
                )
        lowered = text.lower() if self._identifiers else ""
        for weight, pattern in self._identifiers:
            total += weight * P["typed"] * saturated(len(pattern.findall(lowered)))
        return total

    def _of_labels(self, labels: Iterable[str]) -> float:
        return max(map(self._of_label, labels), default=0)

    def _of_label(self, label: str) -> float:
        if not (places := self._places(found := words(label))):
            return 0
        form = 1 - (1 - P["lform"]) * self._brevity
        held = sum(self._weights[n] * (1 if one.exact else form) for n, one in places.items())
        covered = {
            at + n for starts, _, size in places.values() for at in starts for n in range(size)
        }
        others = sum(not word.isdigit() for at, word in enumerate(found) if at not in covered)
        share = len(covered) / (len(covered) + others)
        return (
            held
            * (held / sum(self._weights)) ** P["power"]
            * (P["floor"] + (1 - P["floor"]) * share)
        )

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
    adjacent, near, reach = 0, 0, first.length + _NEAR
    for at in first.starts:
        around = second.starts[
            bisect_left(second.starts, at - _NEAR) : bisect_right(second.starts, at + reach)
        ]
        adjacent += any(at < other <= at + first.length for other in around)
        near += any(other != at for other in around)
    return adjacent, near
