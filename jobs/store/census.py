"""The census: counts over all of a job's documents. Workers store them in `Job.census`."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from django.db.models import CharField, Count, Min, Q, QuerySet
from django.db.models.functions import Cast, Least, Left

from jobs.models import Document, StoredAccessRule
from jobs.models.document import State
from jobs.policy.access.rules import OPEN, REFUSED
from jobs.store import documents, folder_counts, frontier, host_counts, prepared, scans

_MOST_HOURS = 200
_MOST_REASONS = 10
_MOST_TYPES = 12
_DAY = 86_400


def of_documents(job_id: int) -> dict[str, Any]:
    by_state = _by_state(job_id)
    states = {state: count for state, count, _ in by_state}
    return {
        # The count and the highest id. One of them changes whenever an address comes or goes.
        "addresses": [sum(states.values()), next((pk for (pk,) in _last_id(job_id)), None)],
        "folders": folder_counts.mark_of_job(job_id, by_state),
        "errors": _commonest_errors(job_id),
        "states": {state: states.get(state, 0) for state in State.values},
        "depths": _by_depth(job_id),
        "rules": of_rules(job_id),
        "scans": scans.census(job_id),
        "only": {only: count(job_id) for only, count in _COUNT_ONLY.items()},
        "skipped_types": _skipped_types(job_id),
        "browser_error": browser_error(job_id),
        "withheld": _withheld(job_id),
    }


@prepared.rows
def _by_state(job_id: int) -> QuerySet[Any]:
    return _by("state", documents.of_job(job_id)).annotate(mark=folder_counts.MARK)


@prepared.rows
def _last_id(job_id: int) -> QuerySet[Any]:
    return documents.of_job(job_id).order_by("-id").values_list("id")[:1]


@prepared.rows
def _commonest_errors(job_id: int) -> QuerySet[Any]:
    failed = documents.of_job(job_id).filter(state=State.FAILED)
    return _by("error", failed).order_by("-n", "error")[:3]


@prepared.rows
def _by_depth(job_id: int) -> QuerySet[Any]:
    return _by("depth", documents.of_job(job_id).filter(in_scope=True))


def _counter_of(condition: Q) -> Callable[[int], int]:
    return prepared.count(lambda job_id: documents.of_job(job_id).filter(condition))


_COUNT_ONLY = {only: _counter_of(condition) for only, condition in documents.ONLY.items()}


@prepared.rows
def _skipped_types(job_id: int) -> QuerySet[Any]:
    skipped = documents.of_job(job_id).filter(skipped_type__isnull=False)
    return _by("skipped_type", skipped).order_by("-n", "skipped_type")[:_MOST_TYPES]


def browser_error(job_id: int) -> str:
    """The error of the page that last began to fail for lack of a browser."""
    return next((error for (error,) in _last_browser_error(job_id)), "")


@prepared.rows
def _last_browser_error(job_id: int) -> QuerySet[Any]:
    lacking = documents.of_job(job_id).filter(documents.ONLY[documents.Only.NO_BROWSER])
    return lacking.order_by("-failing_since", "id").values_list("error")[:1]


@prepared.rows
def of_rules(job_id: int) -> QuerySet[Any]:
    """Counts the indexed documents by their rule's id. All stored rules count under one id."""
    indexed = documents.of_job(job_id).filter(indexed=True)
    return _by("rule", indexed.annotate(rule=Least("rule_id", OPEN + 1)))


@prepared.rows
def _withheld(job_id: int) -> QuerySet[Any]:
    """By rule id, how many indexed documents have a rule that nobody passes."""
    unreadable = StoredAccessRule.objects.exclude(problem="").values("id")
    is_withheld = Q(rule_id=REFUSED) | Q(rule_id__in=unreadable)
    withheld = documents.of_job(job_id).filter(is_withheld, indexed=True)
    return _by("rule_id", withheld).order_by("-n", "rule_id")[:_MOST_REASONS]


def held_up(job_id: int, now: datetime) -> dict[int, int]:
    """By quota key, how many due documents were passed over because that quota was used up."""
    due = documents.of_job(job_id).filter(host_counts.is_due(now), in_scope=True)
    return dict(_by("quota_key", due.exclude(quota_key=0)))


def of_rechecks(job_id: int, now: datetime) -> dict[str, Any]:
    """The planned rechecks, with times as timestamps. `hours` counts them by coming hour."""
    planned = frontier.rechecks(job_id)
    first = planned.aggregate(first=Min("next_check_at"))["first"]
    return {
        "first": first and first.timestamp(),
        "overdue": planned.filter(next_check_at__lte=now).count(),
        "hours": _by_hour("next_check_at", planned.filter(next_check_at__gt=now))[:_MOST_HOURS],
    }


def of_last_checks(job_id: int, are_listed: bool, now: datetime) -> list[tuple[float, int]]:
    """Counts the indexed documents by the hour of their last check, or by day for old checks."""
    everything = documents.of_job(job_id)
    indexed = everything.filter(indexed=True, checked_at__isnull=False)
    if are_listed:  # a file is as fresh as the listing of its folder
        unstamped = everything.filter(state=State.LISTING, listed_stamp="")
        oldest = unstamped.aggregate(at=Min("checked_at"))["at"]
        return [(oldest.timestamp(), indexed.count())] if oldest else []
    counts: dict[float, int] = defaultdict(int)
    for hour, count in _by_hour("checked_at", indexed):
        is_recent = now.timestamp() - hour < 2 * _DAY
        counts[hour if is_recent else max(hour, now.timestamp() - 40 * _DAY) // _DAY * _DAY] += (
            count
        )
    return list(counts.items())


def _by_hour(field: str, found: QuerySet[Document]) -> list[tuple[float, int]]:
    # Both databases write a time as 2026-03-29 01:…, in UTC. TruncHour would call Python on SQLite.
    hours = _by("hour", found.annotate(hour=Left(Cast(field, CharField()), 13)))
    return [(datetime.fromisoformat(h).replace(tzinfo=UTC).timestamp(), n) for h, n in hours]


def _by(field: str, found: QuerySet[Document]) -> QuerySet[Any]:
    return found.values_list(field).annotate(n=Count("*")).order_by(field)
