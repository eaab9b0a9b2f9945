"""Letting a query's words stand for their synonyms too."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from jobs.policy.search.query import Clause, Query, Term
from jobs.policy.search.tokens import words


def with_synonyms(query: Query, groups: Iterable[Sequence[str]]) -> Query:
    """Adds the other phrases of each group that the query holds a phrase of, in any form.

    A synonym of several typed words is added to each of them, so it stands in for them all.
    """
    wanted = list(query.wanted)
    present = {term.words[0] for clause in wanted for term in clause.alternatives}
    for group in groups:
        phrases = [term for term in map(_term, group) if term.words]
        for phrase in (term for term in phrases if term.words[0] in present):
            others = [term for term in phrases if term != phrase]
            for first in range(len(wanted)):
                for at in range(first, first + _spelt_by(phrase.words, query.wanted[first:])):
                    wanted[at] = wanted[at].with_forms(others)
    return replace(query, wanted=tuple(wanted))


@lru_cache(maxsize=100_000)
def _term(phrase: str) -> Term:
    return Term(tuple(words(phrase)), typed=phrase)


def _spelt_by(phrase: tuple[str, ...], clauses: Sequence[Clause]) -> int:
    """How many of the clauses, from the first on, make up the phrase. 0 if they do not."""
    for term in clauses[0].alternatives if clauses else ():
        if term.is_literal or term.words != phrase[: len(term.words)]:
            continue
        if term.words == phrase:
            return 1
        if following := _spelt_by(phrase[len(term.words) :], clauses[1:]):
            return 1 + following
    return 0
