"""From a typed text to the query that runs: other forms, synonyms, and corrected typos."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from jobs.policy.search import typos
from jobs.policy.search.function_words import FUNCTION_WORDS
from jobs.policy.search.query import Clause, Query, Term, parse_query
from jobs.policy.search.synonyms import with_synonyms
from jobs.policy.search.tokens import fold, spellings, words
from jobs.policy.search.variants import takes_endings, with_variants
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
        return self.widened(parse_query(text, self.needs_every_word))

    def widened(self, query: Query) -> Query:
        """With the other forms and the synonyms of its words."""
        of_synonyms = spellings(" ".join(chain.from_iterable(self.synonyms)))
        forms_of = cache(partial(_forms_of, also=of_synonyms))

        def with_forms(query: Query) -> Query:
            wanted = (
                clause.with_forms([form for term in _inflected(clause) for form in forms_of(term)])
                for clause in query.wanted
            )
            return replace(query, wanted=tuple(wanted))

        query = with_forms(with_variants(query))
        return with_forms(with_synonyms(query, self.synonyms)) if self.synonyms else query


def _inflected(clause: Clause) -> list[Term]:
    """The typed terms, variants and synonyms that have other forms."""
    return [] if clause.is_optional else list(filter(takes_endings, clause.alternatives))


def _forms_of(term: Term, also: Collection[str]) -> list[Term]:
    """The last word takes its other forms, and "e-mail" also finds "email"."""
    *start, last = term.words
    forms = [Term((*start, form)) for form in vocabulary.forms_of(last, term.typed, also)]
    return [*forms, Term(("".join(term.words),))] if start else forms


def corrected(view: IndexView, text: str, query: Query, wording: Wording) -> str:
    """The text with each word replaced that finds nothing, and that is near one that does."""
    suspects = [c for c in query.needed if not view.some([c.alternatives], 1)]
    context = [clause.alternatives for clause in query.needed if clause not in suspects]
    sides = [term for c in query.needed if len(c.terms) > 1 for term in c.terms]
    for term in sides[:_MOST_CANDIDATES]:  # one side of an OR may find nothing by itself
        (alone,) = wording.widened(Query((Clause((term,)),))).wanted
        if not view.some([alone.alternatives], 1):
            suspects.append(alone)
    terms = list({term: None for c in suspects for term in c.terms if not term.is_literal})
    if (joined := _joined(view, text, query, terms)) != text:
        return joined
    for term in terms[:_MOST_CORRECTED]:
        typed, apart = term.typed, _cut_in_two(view, term)
        for word in filter(typos.most_edits, term.words):
            is_unknown = len(term.words) == 1 or not view.some([[Term((word,))]], 1)
            if is_unknown and word not in FUNCTION_WORDS:
                right = _correction(view, term, word, context)
                typed = typos.respelt(typed, word, right) if right else typed
        if apart and (typed == term.typed or " " not in apart):
            typed = apart
        if typed == term.typed and not view.some([[term]], 1):
            typed = _taken_apart(view, typed)
        # "colour OR color" is no typo, and two words cannot be one side of an OR.
        if not (term in sides and (" " in typed or Term(tuple(words(typed))) in sides)):
            text = typos.with_term_replaced(text, term.typed, typed)
    return text


def _joined(view: IndexView, text: str, query: Query, suspects: Sequence[Term]) -> str:
    """For "hand book", if a half finds nothing and the reader finds the whole."""
    for pair in pairwise(clause.terms[0] for clause in query.wanted):
        typed, whole = " ".join(term.typed for term in pair), "".join(term.typed for term in pair)
        is_suspect = any(term in suspects for term in pair) and whole.isalpha()
        if is_suspect and view.some([[Term(tuple(words(whole)))]], 1):
            text = typos.with_term_replaced(text, typed, whole)
    return text


def _cut_in_two(view: IndexView, term: Term) -> str:
    """For "annualleave" or "nodejs": the two words as a document writes them, or ""."""
    halves = typos.halves(term.words[0]) if len(term.words) == 1 else []
    known = vocabulary.known({half for pair in halves for half in pair})
    pairs = [pair for pair in halves if all(len(half) == 1 or half in known for half in pair)]
    holders = view.some([list(map(Term, pairs))], 1) if pairs else []
    for fields in scores.stored_fields(holders).values():
        pattern = "|".join(rf"\b{first}[\W_]+{second}\b" for first, second in pairs)
        if found := re.search(pattern, f"{fields.title}\n{fields.text}", re.IGNORECASE):
            is_one_name = re.fullmatch(r"\w+[-.'’_]\w+", found[0])
            return found[0] if is_one_name else " ".join(re.findall(r"[^\W_]+", found[0]))
    return ""


def _taken_apart(view: IndexView, typed: str) -> str:
    """For "travel/expenses" or "Path.resolve", if the reader finds the parts only apart."""
    parts = re.split(r"(?<=[^\W\d]|[+#])[./,-](?=[^\W\d])", typed)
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
