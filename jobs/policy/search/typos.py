"""Which known words a mistyped one may have been meant as."""

import re
import string
from collections.abc import Collection

from jobs.policy.search.query import QUOTES
from jobs.policy.search.tokens import is_unspaced, words_with_spans

_SHORTEST = 4
# A shorter word is two edits away from too many others.
_SHORTEST_FOR_TWO_EDITS = 9
_ALPHABET = 32
_LONGEST_CUT = 30


def most_edits(word: str) -> int:
    """How far a correction may be from this word. 0 for a short word, a number or a code."""
    if len(word) < _SHORTEST or any(map(str.isnumeric, word)) or is_unspaced(word):
        return 0
    return 1 if len(word) < _SHORTEST_FOR_TWO_EDITS else 2


def with_another_start(word: str) -> set[str]:
    """The words that one slip in the first letter could have turned into this one."""
    near = map(chr, range(ord(word[0]) - _ALPHABET, ord(word[0]) + _ALPHABET))
    letters = string.ascii_lowercase if word.isascii() else "".join(filter(str.isalpha, near))
    changed = {letter + rest for letter in letters for rest in (word, word[1:])}
    return changed | {word[1:], word[1] + word[0] + word[2:]}


def nearest(word: str, known: Collection[str]) -> list[tuple[int, str]]:
    """The known words within `most_edits`, nearest first, each after its distance.

    Two swapped letters are the likeliest slip, so they count as less than another edit.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    found = process.extract(
        word, known, scorer=OSA.distance, score_cutoff=most_edits(word), limit=None
    )
    letters = sorted(word)
    return sorted(
        (2 * int(edits) - (sorted(other) == letters), other) for other, edits, _ in found if edits
    )


def halves(word: str) -> list[tuple[str, str]]:
    """The pairs of words that this one may have been run together from."""
    cuts = range(1, len(word)) if most_edits(word) and len(word) <= _LONGEST_CUT else ()
    return [(word[:at], word[at:]) for at in cuts]


def respelt(typed: str, wrong: str, right: str) -> str:
    """The typed text with each word that folds to `wrong` replaced."""
    for word, start, end in reversed(list(words_with_spans(typed))):
        if word == wrong:
            old = typed[start:end]
            new = right.upper() if old.isupper() else right.capitalize() if old.istitle() else right
            typed = typed[:start] + new + typed[end:]
    return typed


def with_term_replaced(text: str, old: str, new: str) -> str:
    """The query with a term replaced, except where it is quoted, excluded or part of another."""
    quoted = f"[{QUOTES}][^{QUOTES}]*[{QUOTES}]?"
    pattern = rf"{quoted}|(?<![\w-])({re.escape(old)})(?![\w*])"
    return re.sub(pattern, lambda found: new if found[1] else found[0], text)
