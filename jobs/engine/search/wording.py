"""From a typed text to the query that runs: other forms, synonyms, and corrected typos."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, groupby
from typing import NamedTuple

from jobs.policy.search import typos
from jobs.policy.search.languages import FUNCTION_WORDS
from jobs.policy.search.query import Clause, Query, Term, parse_query
from jobs.policy.search.synonyms import with_synonyms
from jobs.policy.search.tokens import fold, is_unspaced, spellings, words
from jobs.store.search import scores, vocabulary
from jobs.store.search.view import IndexView

_MOST_CORRECTED = 5
_MOST_CANDIDATES = 20
# Of two corrections, that with more hits wins. They are counted up to this.
_MANY_HITS = 200


class Wording(NamedTuple):
    """How one search reads its text."""

    synonyms: Sequence[Sequence[str]]
    needs_every_word: bool

    def query(self, text: str) -> Query:
        """Raises QueryError."""
        of_synonyms = spellings(" ".join(chain.from_iterable(self.synonyms)))
        forms_of = cache(partial(_forms_of, also=of_synonyms))

        def with_forms(query: Query) -> Query:
            wanted = (
                clause.with_forms([form for term in _inflected(clause) for form in forms_of(term)])
                for clause in query.wanted
            )
            return replace(query, wanted=tuple(wanted))

        query = with_forms(parse_query(text, self.needs_every_word))
        return with_forms(with_synonyms(query, self.synonyms)) if self.synonyms else query


def _inflected(clause: Clause) -> list[Term]:
    """The typed terms and synonyms that have other forms. A phrase or an identifier has none."""
    return [
        term
        for term in (() if clause.is_optional else clause.alternatives)
        if term.typed
        and not (term.is_literal or is_unspaced(term.words[-1]))
        and all(character.isalpha() or character in "- " for character in term.typed)
    ]


def _forms_of(term: Term, also: Collection[str]) -> list[Term]:
    """The last word takes its other forms, and "e-mail" also finds "email"."""
    *start, last = term.words
    forms = [Term((*start, form)) for form in vocabulary.forms_of(last, term.typed, also)]
    return [*forms, Term(("".join(term.words),))] if start else forms


def corrected(view: IndexView, text: str, query: Query) -> str:
    """The text with each word replaced that finds nothing, and that is near one that does."""
    suspects = [c for c in query.needed if not view.some([c.alternatives], 1)]
    context = [clause.alternatives for clause in query.needed if clause not in suspects]
    terms = [term for clause in suspects for term in clause.terms if not term.is_literal]
    for term in terms[:_MOST_CORRECTED]:
        typed = term.typed
        for word in filter(typos.most_edits, term.words):
            is_unknown = len(term.words) == 1 or not view.some([[Term((word,))]], 1)
            if is_unknown and word not in FUNCTION_WORDS:
                right = _correction(view, term, word, context)
                typed = typos.respelt(typed, word, right) if right else typed
        if typed == term.typed and not view.some([[term]], 1):
            typed = _taken_apart(view, typed)
        text = typos.with_term_replaced(text, term.typed, typed)
    return text


def _taken_apart(view: IndexView, typed: str) -> str:
    """For "travel/expenses" or "Path.resolve", if the reader finds the parts only apart."""
    parts = re.split(r"(?<=[^\W\d])[./,-](?=[^\W\d])", typed)
    terms = [[Term(tuple(found))] for found in map(words, parts) if found]
    return " ".join(parts) if len(terms) > 1 and view.some(terms, 1) else typed


def _correction(view: IndexView, term: Term, word: str, context: Sequence[Sequence[Term]]) -> str:
    """Of the nearest words that the reader finds, that which fits the rest of the query best."""
    for _, group in groupby(vocabulary.near(word), lambda pair: pair[0]):
        found = []
        for _, other in group:
            if holders := view.some([[Term((other,))]], _MANY_HITS):
                whole = [Term(tuple(other if one == word else one for one in term.words))]
                fits = [view.some(all_of, _MANY_HITS) for all_of in ([whole, *context], [whole])]
                found.append(([*map(len, fits), len(holders)], other, holders[0]))
            if len(found) == _MOST_CANDIDATES:
                break
        if found:
            _, other, holder = max(found)
            return _as_spelt(other, holder)
    return ""


def _as_spelt(word: str, entry_id: int) -> str:
    """The word with the accents that it has in a document."""
    texts = (f"{one.title} {one.text}" for one in scores.stored_fields([entry_id]).values())
    spelt = (one for text in texts for one in spellings(text) if not one.isascii())
    return min((one for one in spelt if fold(one) == word), default=word)
