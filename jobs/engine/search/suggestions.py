"""Completing a query as it is typed.

Suggestions are read from documents that the reader finds, so none can reveal another's words.
"""

import re
from collections import Counter
from collections.abc import Collection

from jobs.policy.search.function_words import FUNCTION_WORDS
from jobs.policy.search.query import QueryError, parse_query
from jobs.policy.search.tokens import is_unspaced, lowered, words
from jobs.store.search import fulltext, scores
from jobs.store.search.view import IndexView
from jobs.store.visibility import Visibility

MOST = 8
_TITLES = 3
_DOCUMENTS = 20
_LONGEST = 100
# Fewer letters begin so many words that only titles are searched.
_SHORTEST_IN_TEXTS = 3
_LAST_WORD = re.compile(r"(?:^|(?<=\s))[^\s\"*-][^\s\"*]*$")
# A word, or an identifier such as os.path.join, pg_dump or C++.
_SPELLING = re.compile(r"[^\s!-/:-@\[-^`{-~\u00a1-\u00bf\u2000-\u206f،؛؟।]+")
_IDENTIFIER = re.compile(rf"{_SPELLING.pattern}(?:[-.@'’]{_SPELLING.pattern})*(?:\+\+|#)?")


def suggest(
    visible: Visibility, typed: str, source_ids: Collection[int] | None = None
) -> list[str]:
    """Whole queries: the typed one with its last word completed, then titles that fit it."""
    last = _LAST_WORD.search(typed)
    if not last or not (start := " ".join(words(last[0]))) or typed.count('"') % 2:
        return []
    if len(start) < 2 and not is_unspaced(start):
        return []
    try:
        query = parse_query(f"{typed}*")
    except QueryError:
        return []
    view, all_of = IndexView.of(visible, source_ids), [c.terms for c in query.needed]
    titled = view.some([fulltext.in_title(terms) for terms in all_of], _DOCUMENTS, query.unwanted)
    reads_texts = len(start) >= _SHORTEST_IN_TEXTS and not is_unspaced(start)
    others = view.some(all_of, _DOCUMENTS, query.unwanted) if reads_texts else []
    documents = scores.stored_fields({*titled, *others})
    pattern = _SPELLING if last[0].isalnum() else _IDENTIFIER
    counts: Counter[str] = Counter()
    for fields in documents.values():
        in_title = set(pattern.findall(lowered(fields.title)))
        counts.update([*in_title, *in_title, *set(pattern.findall(lowered(fields.text)))])
    completions = sorted(
        (one for one in counts if _completes(one, start)),
        key=lambda one: (-counts[one], len(one), one),
    )
    titles = sorted(
        {documents[pk].title for pk in titled if pk in documents}, key=lambda t: (len(t), t)
    )
    titles = [plain for title in titles if len(plain := _as_query(title)) <= _LONGEST]
    found = [typed[: last.start()] + one for one in completions[: MOST - len(titles[:_TITLES])]]
    return list({one.lower(): one for one in found + titles}.values())[:MOST]


def _completes(spelling: str, start: str) -> bool:
    if spelling.isascii() and spelling[0] != start[0] and spelling[0] != "_":
        return False
    folded = words(spelling)
    is_short = len(spelling) <= _LONGEST and not any(map(is_unspaced, folded))
    is_telling = not FUNCTION_WORDS.issuperset(folded)
    return is_short and is_telling and " ".join(folded).startswith(start)


def _as_query(title: str) -> str:
    """Without the signs that have a meaning in a query."""
    return " ".join(re.sub(r'["“”„«»「」＂*]|(?<!\S)-(?=\w)', " ", title).split())
