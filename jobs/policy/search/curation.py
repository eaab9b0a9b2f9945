"""Reading what an administrator types for the search: synonyms, and the queries to promote for."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from jobs.policy.common.text import one_line
from jobs.policy.search.tokens import fold_with_signs, words

MOST_GROUPS = 5000
MOST_IN_A_GROUP = 30
LONGEST_PHRASE = 100

_BETWEEN_PHRASES = re.compile(r"[,;\t，；、]")


def synonym_groups(lines: Sequence[str], line_name: str = "Line") -> list[list[str]]:
    """Reads one group from each line that is not empty. Raises ValueError, which names the line."""
    groups: dict[frozenset[str], list[str]] = {}
    for number, line in enumerate(lines, 1):
        if phrases := _distinct(map(one_line, _BETWEEN_PHRASES.split(line))):
            if fault := _fault_of(phrases):
                raise ValueError(f"{line_name} {number}: {fault}")
            groups.setdefault(frozenset(map(str.casefold, phrases)), phrases)
    if len(groups) > MOST_GROUPS:
        raise ValueError(f"That is {len(groups):,} groups, and the most is {MOST_GROUPS:,}.")
    return list(groups.values())


def _distinct(phrases: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for phrase in filter(None, (phrase.strip('"“” ') for phrase in phrases)):
        first.setdefault(phrase.casefold(), phrase)
    return list(first.values())


def _fault_of(phrases: list[str]) -> str:
    for phrase in phrases:
        if "=>" in phrase:
            return "synonyms work in both directions, so write a comma in place of =>."
        if len(phrase) > LONGEST_PHRASE:
            return f"“{phrase:.30}…” is longer than {LONGEST_PHRASE} characters."
        if not words(phrase):
            return f"“{phrase}” holds no word."
    if len(phrases) == 1:
        return f"“{phrases[0]}” stands alone. Add a comma, and a word that means the same."
    if len(phrases) > MOST_IN_A_GROUP:
        return f"a group has at most {MOST_IN_A_GROUP} words or phrases."
    return ""


def query_key(query: str) -> str:
    """Equal for queries that differ only in case, accents, punctuation or the order of words.

    The signs of C++ and C# count, and so does the minus of a word that is left out.
    """
    return " ".join(
        sorted(re.findall(r"(?:(?<![^ ])-)?[^ +#*.,:/-]+[+#]*", fold_with_signs(query)))
    )


_phrase_key = lru_cache(maxsize=MOST_GROUPS * MOST_IN_A_GROUP)(query_key)


def equivalent_keys(queries: Iterable[str], groups: Iterable[Sequence[str]]) -> set[str]:
    """The keys of the queries and, where a whole query is a synonym, those of its group."""
    keys = set(map(query_key, queries)) - {""}
    own = (group for group in groups if not keys.isdisjoint(map(_phrase_key, group)))
    return keys | {_phrase_key(phrase) for group in own for phrase in group}
