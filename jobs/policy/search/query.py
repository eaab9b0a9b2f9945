"""Reading what a person typed into the search box."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from jobs.policy.search.function_words import (
    FUNCTION_WORDS,
    UNSPACED_FUNCTION_WORDS,
    function_words_among,
)
from jobs.policy.search.tokens import is_unspaced, words

MOST_WORDS = 64

QUOTES = '"“”„«»「」＂'
_PLAIN_QUOTES = str.maketrans(dict.fromkeys(QUOTES, '"'))
_TERM = re.compile(r'(-?)(?:"([^"]*)"?|([^\s"]+))')
_PUNCTUATION = ",;:!?()[]{}'‘’‚‹›`…–—、。，；：（）？！¿¡،؛؟।"
_CLITIC = re.compile(
    r"""
    ^(?:[cdjlmnst]|qu|jusqu|lorsqu|puisqu|un|(?:a|da|de|ne|su|que)ll)['’](?=[^\W\d]{2})  # l'eau
    | (?<=[^\W_]|[+\#])['’](?:s|d|m|ll|re|ve)$                                       # Ada's
    | (?<=[^\W_]{3})['’](?:[dt][ae]n?|n?[ıiuü]n|y?[aeıiuü]|y?l[ae])$                 # Turkish
    """,
    re.VERBOSE | re.IGNORECASE,
)


class QueryError(ValueError):
    """The query cannot be run. The message says what to type instead."""


@dataclass(frozen=True)
class Term:
    """Words that must stand together. With `prefix`, the last may be the start of a word."""

    words: tuple[str, ...]
    prefix: bool = False
    is_quoted: bool = field(default=False, compare=False)
    typed: str = field(default="", compare=False)

    @property
    def needle(self) -> str:
        """The substring that finds this term among folded words with spaces on both sides."""
        return " " + " ".join(self.words) + ("" if self.prefix else " ")

    @property
    def is_literal(self) -> bool:
        """It gets no other forms, no synonyms and no correction."""
        return self.is_quoted or self.prefix


@dataclass(frozen=True)
class Clause:
    """One thing that a document should hold: any of the typed `terms`, or of their other `forms`.

    A document may lack an optional one, such as "how", and still count as having every word.
    """

    terms: tuple[Term, ...]
    forms: tuple[Term, ...] = ()
    is_optional: bool = False

    @property
    def alternatives(self) -> tuple[Term, ...]:
        return self.terms + self.forms

    @property
    def is_quoted(self) -> bool:
        return all(term.is_quoted for term in self.terms)

    @property
    def typed(self) -> str:
        return " OR ".join(term.typed for term in self.terms)

    def with_forms(self, forms: list[Term]) -> "Clause":
        new = (term for term in dict.fromkeys(forms) if term not in self.alternatives)
        return replace(self, forms=(*self.forms, *new))

    def parts(self) -> list["Clause"]:
        """What a document may hold of it: for Chinese and the like, pairs of characters."""
        found = [part for term in self.terms for part in _parts(term)]
        if all(part in self.terms for part in found):
            return [self]
        return [Clause((part,), self.forms) for part in dict.fromkeys(found)]


@dataclass(frozen=True)
class Query:
    wanted: tuple[Clause, ...] = ()
    unwanted: tuple[Term, ...] = ()

    @property
    def needed(self) -> list[Clause]:
        """What a document holds if it has every word."""
        return [clause for clause in self.wanted if not clause.is_optional]

    @property
    def quoted(self) -> list[Clause]:
        """What even a hit that lacks a word must hold."""
        return [clause for clause in self.wanted if clause.is_quoted]

    @property
    def parts(self) -> list[Clause]:
        """A hit that lacks a word holds at least one of these."""
        return list(dict.fromkeys(part for clause in self.needed for part in clause.parts()))

    @property
    def has_lesser_hits(self) -> bool:
        """Whether a document can hold some of it, and not all."""
        parts = self.parts
        return (len(parts) > 1 or parts != self.needed) and parts != self.quoted


def parse_query(text: str, needs_every_word: bool = False) -> Query:
    """Words, "phrases", prefix*, OR and -exclusions. No other character has a meaning."""
    text = unicodedata.normalize("NFC", text).translate(_PLAIN_QUOTES)
    typed = [
        # --verbose is a word to look for.
        (bool(minus) and not bare.startswith("-"), _term(phrase, bare))
        for minus, phrase, bare in _TERM.findall(text)
    ]
    typed = [(is_excluded, term) for is_excluded, term in typed if term.words]
    unwanted = tuple(term for is_excluded, term in typed if is_excluded)
    if len(unwanted) == len(typed):
        raise QueryError(
            "Add a word to look for, besides those to leave out."
            if unwanted
            else "Type a word or a number to look for. Punctuation is not searched."
        )
    if sum(len(term.words) for _, term in typed) > MOST_WORDS:
        raise QueryError(f"That is more than {MOST_WORDS} words. Try a shorter query.")
    groups = _joined_by_or(typed)
    known = function_words_among([without_clitics(terms[0].typed) for terms in groups])
    optional = [
        _is_function_word(terms, known, not n, text.isupper()) for n, terms in enumerate(groups)
    ]
    if needs_every_word or all(optional):
        optional = [False] * len(groups)
    pairs = zip(groups, optional, strict=True)
    return Query(tuple(Clause(tuple(terms), (), flag) for terms, flag in pairs), unwanted)


def without_clitics(typed: str) -> str:
    """The word without what an apostrophe joins to it, as in "employee's" and "l'entreprise"."""
    return _CLITIC.sub("", typed)


def _term(phrase: str, bare: str) -> Term:
    shown = phrase or bare.lstrip(_PUNCTUATION).rstrip(f"{_PUNCTUATION}.")
    return Term(
        tuple(words(phrase or bare)), shown.endswith("*") and not phrase, bool(phrase), shown
    )


def _joined_by_or(typed: list[tuple[bool, Term]]) -> list[list[Term]]:
    """OR joins the wanted terms on its two sides. Anywhere else it is a word."""
    groups: list[list[Term]] = []
    is_joining = False
    for at, (is_excluded, term) in enumerate(typed):
        if is_excluded:
            continue
        is_between = 0 < at < len(typed) - 1 and not (typed[at - 1][0] or typed[at + 1][0])
        if term.typed == "OR" and not term.is_quoted and is_between:
            is_joining = True
        elif is_joining:
            groups[-1].append(term)
            is_joining = False
        else:
            groups.append([term])
    return groups


def _is_function_word(
    terms: list[Term], known: set[str], is_first: bool, is_all_capitals: bool
) -> bool:
    """Capitals make a name of one, as in "IT policy" and "vitamin A"."""
    term = terms[0]
    is_made_of_them = len(term.words) > 1 and FUNCTION_WORDS.issuperset(term.words)  # est-ce
    is_known = is_made_of_them or without_clitics(term.typed) in known
    if len(terms) > 1 or term.is_literal or not is_known:
        return False
    is_no_name = term.typed in ("I", "AND") or (is_first and len(term.typed) == 1)
    return not term.typed.isupper() or is_all_capitals or is_no_name


def _parts(term: Term) -> list[Term]:
    if term.is_literal or len(term.words) < 3 or not any(map(is_unspaced, term.words)):
        return [term]
    parts: list[Term] = []
    for is_a_run, group in groupby(term.words, is_unspaced):
        if not is_a_run:
            parts += (Term((word,)) for word in group)
            continue
        # The marks of voiced kana are words of their own, and hiragana take theirs with them.
        for run in filter(None, UNSPACED_FUNCTION_WORDS.split("".join(group))):
            parts += map(Term, pairwise(run)) if len(run) > 1 else [Term((run,))]
    return [part for part in parts if part.words[0] not in "\u3099\u309a"] or [term]
