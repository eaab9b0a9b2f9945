"""Reading what a person typed into the search box."""

import re
import unicodedata
from dataclasses import dataclass

from jobs.policy.search.tokens import words

MOST_WORDS = 64

_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」＂", '"'))
_TERM = re.compile(r'(-?)(?:"([^"]*)"?|([^\s"]+))')


class QueryError(ValueError):
    """The query cannot be run. The message says what to type instead."""


@dataclass(frozen=True)
class Term:
    """Words that must stand together. With `prefix`, the last may be the start of a word."""

    words: tuple[str, ...]
    prefix: bool = False

    @property
    def needle(self) -> str:
        """The substring that finds this term among folded words with spaces on both sides."""
        return " " + " ".join(self.words) + ("" if self.prefix else " ")


@dataclass(frozen=True)
class Query:
    wanted: tuple[Term, ...]
    unwanted: tuple[Term, ...] = ()


def parse_query(text: str) -> Query:
    """Words, "phrases", prefix* and -exclusions. No other character has a meaning."""
    wanted: list[Term] = []
    unwanted: list[Term] = []
    for minus, phrase, bare in _TERM.findall(unicodedata.normalize("NFC", text).translate(_QUOTES)):
        if found := words(phrase or bare):
            excluded = minus and not bare.startswith("-")  # --verbose is a word to look for
            (unwanted if excluded else wanted).append(Term(tuple(found), bare.endswith("*")))
    if not wanted:
        raise QueryError(
            "Add a word to look for, besides those to leave out."
            if unwanted
            else "Type a word or a number to look for. Punctuation is not searched."
        )
    if sum(len(term.words) for term in wanted + unwanted) > MOST_WORDS:
        raise QueryError(f"That is more than {MOST_WORDS} words. Try a shorter query.")
    return Query(tuple(wanted), tuple(unwanted))
