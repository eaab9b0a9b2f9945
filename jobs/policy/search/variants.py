"""Other ways to write a typed term, which need no stemmer."""

import re
import unicodedata
from dataclasses import replace
from itertools import pairwise

from jobs.policy.search.query import Query, Term, without_clitics
from jobs.policy.search.tokens import is_unspaced, words

_LETTERS_OR_DIGITS = re.compile(r"[a-z]+|[0-9]+")
_VERSION = re.compile(r"[vV]?[0-9]+(?:\.[0-9]+)+")
_KOREAN_ENDING = re.compile(
    "([가-힣]{2,}?)(?:[은는이가을를에의도로와과]|에서는?|에게|에는|으로|부터|까지|[하되]나요|[합입]니[까다]|하려면|하는|하기)"
)


def with_variants(query: Query) -> Query:
    """A name and the number after it also find both in one word: "ISO 9001" finds "ISO9001"."""
    wanted = [
        clause.with_forms([one for term in clause.terms for one in _variants(term)])
        for clause in query.wanted
    ]
    for at, pair in enumerate(pairwise(query.wanted)):
        terms = [term for clause in pair for term in clause.terms if not term.is_literal]
        typed = " ".join(term.typed for term in terms)
        if len(terms) == 2 and re.fullmatch("[A-Za-z]+ [0-9]+", typed):
            joined = [Term(("".join(words(typed)),))]
            wanted[at : at + 2] = [clause.with_forms(joined) for clause in wanted[at : at + 2]]
    return replace(query, wanted=tuple(wanted))


def takes_endings(term: Term) -> bool:
    """A phrase, a prefix and an identifier have no other forms."""
    return (
        bool(term.typed)
        and not (term.is_literal or is_unspaced(term.words[-1]))
        and all(unicodedata.category(one)[0] in "LM" or one in "-‐ " for one in term.typed)
    )


def _variants(term: Term) -> list[Term]:
    """One that has a `typed` text takes endings and synonyms in turn."""
    if term.is_literal:
        return []
    if (bare := without_clitics(term.typed)) != term.typed:
        return [Term(tuple(words(bare)), typed=bare)]
    if korean := _KOREAN_ENDING.fullmatch(term.typed):
        return [Term(tuple(words(korean[1])))]
    first, *rest = term.words
    if _VERSION.fullmatch(term.typed):
        return [Term((first[1:] if first[0] == "v" else f"v{first}", *rest))]
    joined = "".join(term.words)
    runs = _LETTERS_OR_DIGITS.findall(joined)
    is_a_code = len(runs) == 2 and "".join(runs) == joined and len(rest) < 2 and runs[0].isalpha()
    is_whole = not rest or runs == [first, *rest]
    return [Term((joined,)), Term(tuple(runs))] if is_a_code and is_whole else []
