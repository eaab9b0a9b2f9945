"""Counting queries by day, for the administrator's reports.

A search only adds to counts in its process's memory, so it neither waits for the database nor fails
with it. A thread of the web server saves them. A query may hold restricted words, so only
administrators read the reports, and suggestions never come from here.
"""

import threading
from collections import Counter
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum

from jobs.models import QueryCount
from jobs.policy.common.text import one_line

SAVE_SECONDS = 5
LONGEST_QUERY = 200
# The most different queries of one day, by whether visitors asked them. Further ones are left out.
MOST_A_DAY = {True: 2000, False: 20_000}
_MOST_UNSAVED = 2000
_CHUNK = 200


class QueryOutcome(StrEnum):
    ANSWERED = "answered"
    PARTLY = "partly"
    NOTHING = "nothing"


class QueryReport(StrEnum):
    COMMONEST = "commonest"
    NOTHING = "nothing"
    PARTLY = "partly"


class _Counted(NamedTuple):
    day: date
    by_visitors: bool
    query: str


_lock = threading.Lock()
_unsaved: dict[_Counted, Counter[QueryOutcome]] = {}
_unsaved_queries: Counter[bool] = Counter()


def count(text: str, outcome: QueryOutcome, by_visitor: bool, now: datetime) -> None:
    # OR is the one word whose case has a meaning.
    query = " ".join(word if word == "OR" else word.lower() for word in one_line(text).split())
    if not 0 < len(query) <= LONGEST_QUERY:
        return
    counted = _Counted(now.date(), by_visitor, query)
    with _lock:
        if counted not in _unsaved and _unsaved_queries[by_visitor] < _MOST_UNSAVED:
            _unsaved[counted] = Counter()
            _unsaved_queries[by_visitor] += 1
        if counted in _unsaved:
            _unsaved[counted][outcome] += 1


def take_unsaved() -> dict[_Counted, Counter[QueryOutcome]]:
    with _lock:
        taken = dict(_unsaved)
        _unsaved.clear()
        _unsaved_queries.clear()
    return taken


def save_counts() -> None:
    """Adds this process's counts to the stored ones. If the database fails, they are dropped."""
    # In one order, so that two processes cannot deadlock.
    counts = sorted(take_unsaved().items())
    for start in range(0, len(counts), _CHUNK):
        with transaction.atomic():
            _save(counts[start : start + _CHUNK])


def _save(counts: list[tuple[_Counted, Counter[QueryOutcome]]]) -> None:
    room = {
        (day, visitors): MOST_A_DAY[visitors]
        - QueryCount.objects.filter(day=day, by_visitors=visitors).count()
        for day, visitors in {counted[:2] for counted, _ in counts}
    }
    for counted, outcomes in counts:
        row = QueryCount.objects.filter(**counted._asdict())
        added = {
            "searches": F("searches") + outcomes.total(),
            "found_nothing": F("found_nothing") + outcomes[QueryOutcome.NOTHING],
            "found_partly": F("found_partly") + outcomes[QueryOutcome.PARTLY],
        }
        if not row.update(**added) and room[counted[:2]] > 0:
            QueryCount.objects.bulk_create([QueryCount(**counted._asdict())], ignore_conflicts=True)
            row.update(**added)
            room[counted[:2]] -= 1


def report(kind: QueryReport, days: int, now: datetime) -> QuerySet[QueryCount, dict[str, Any]]:
    """Rows of `query`, `total`, `nothing`, `partly` and `visitors`, for the last so many days."""
    save_counts()
    rows = QueryCount.objects.filter(day__gt=now.date() - timedelta(days=days)).values("query")
    sums = rows.annotate(
        total=Sum("searches"),
        nothing=Sum("found_nothing"),
        partly=Sum("found_partly"),
        visitors=Sum("searches", filter=Q(by_visitors=True), default=0),
    )
    column = "total" if kind == QueryReport.COMMONEST else kind.value
    return sums.filter(Q((f"{column}__gt", 0))).order_by(f"-{column}", "query")
