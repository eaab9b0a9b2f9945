"""Counting and ranking the matches that one reader may see. They are trimmed before both.

Testing every match against the reader's rules would be slow for a common word, if the reader may
open few documents. So trimming starts from whichever is few: the matches, or the reader's entries.
"""

from typing import Any, NamedTuple

from jobs.policy.search.query import Query
from jobs.store import bulk, fulltext
from jobs.store.fulltext import EVERY_ENTRY, Matching
from jobs.store.visibility import Visibility

MOST_HITS = 1000
# A reader who may see this share of the first matches is taken to have many entries.
_FAIR_SHARE = 0.02


class Ranked(NamedTuple):
    """Both go up to MOST_HITS + 1."""

    entry_ids: list[int]
    total: int


def best(visible: Visibility, query: Query, matching: Matching) -> Ranked:
    first = matching.select("e.id, e.job_id, e.rule_id", _first(matching))
    if len(first) <= MOST_HITS:
        return _best_among(visible.allowed(first), matching)
    condition, parameters = visible.sql("e")
    newest = []
    if not visible.reader.sees_everything:
        ranks_all = query.wanted and fulltext.index().ranks_every_match
        if ranks_all and len(visible.allowed(first)) >= _FAIR_SHARE * len(first):
            return _best_passing(matching, condition, parameters)
        theirs = _ids(
            EVERY_ENTRY.where(condition, *parameters), f"LIMIT {fulltext.MOST_RANKED + 1}"
        )
        if len(theirs) <= fulltext.MOST_RANKED:
            return _best_among(theirs, matching)
        if ranks_all:
            return _best_passing(matching, condition, parameters)
        newest = _ids(matching.where(condition, *parameters), _first(matching))
        if len(newest) <= MOST_HITS:
            return _best_among(newest, matching)
    if query.wanted:
        matching = fulltext.index().shortlist(query, matching, also=newest)
    trimmed = matching.where(condition, *parameters)
    order = f"ORDER BY {matching.ranking}, e.id LIMIT {MOST_HITS + 1}"
    return Ranked(_ids(trimmed, order), MOST_HITS + 1)


def _best_among(entry_ids: list[int], matching: Matching) -> Ranked:
    order = f"ORDER BY {matching.ranking}, e.id LIMIT {MOST_HITS + 1}"
    found = _ids(matching.among(entry_ids), order) if entry_ids else []
    return Ranked(found, len(found))


def _best_passing(matching: Matching, condition: str, parameters: list[Any]) -> Ranked:
    """PostgreSQL ranks all matches anyway. It then tests them in that order, until enough pass.

    Given the condition in the join, its planner would read every entry.
    """
    order = f"ORDER BY {matching.ranking}, e.id"
    found = bulk.query(
        f"SELECT id FROM (SELECT e.id {matching.sql} {order} OFFSET 0) ranked "
        f"WHERE (SELECT {condition} FROM jobs_searchentry e WHERE e.id = ranked.id) "
        f"LIMIT {MOST_HITS + 1}",
        *matching.parameters,
        *parameters,
    )
    return Ranked([pk for (pk,) in found], len(found))


def _first(matching: Matching) -> str:
    return f"{matching.scanning} LIMIT {MOST_HITS + 1}"


def _ids(matching: Matching, rest: str) -> list[int]:
    return [pk for (pk,) in matching.select("e.id", rest)]
