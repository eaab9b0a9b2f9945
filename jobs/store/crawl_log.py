"""Reading the crawl log, and keeping each job's hourly activity counts."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from jobs.models import Activity, Job, LogEntry
from jobs.models.crawl import Outcome
from jobs.policy.common.job_states import JobState
from jobs.store import bulk, keyset
from jobs.store.address_filter import holding

LOGGED = [outcome for outcome in Outcome.values if outcome != Outcome.UNCHANGED]
MOST_COMPARED = 5000


class LogFilter(NamedTuple):
    """What the log can be filtered by. `part` is text to find in the address or the reason."""

    job: int | None = None
    crawl: int | None = None
    hosts: Sequence[int] | None = None
    outcome: str = ""
    part: str = ""
    removal: int | None = None

    def entries(self, outcome: str) -> QuerySet[LogEntry]:
        ids = {"job": self.job, "crawl": self.crawl}
        found = LogEntry.objects.filter(**{n: pk for n, pk in ids.items() if pk is not None})
        if self.hosts is not None:
            found = found.filter(host__in=self.hosts)
        found = found.filter(holding(self.part, "address", "reason"))
        if self.removal is not None:
            found = found.filter(removal=self.removal)
        return found.filter(~_of_deleted_sources(), outcome=outcome).order_by("-id")


def _of_deleted_sources() -> Q:
    """Rows of sources that are being deleted. They are hidden until a worker removes them."""
    return Q(job__in=Job.objects.filter(state=JobState.DELETING))


def newest(chosen: LogFilter, before: int | None, most: int) -> QuerySet[LogEntry]:
    """The newest matching entries. One query for each outcome lets four indexes serve all."""
    ids: list[int] = []
    for outcome in [chosen.outcome] if chosen.outcome else LOGGED:
        found = keyset.after(chosen.entries(outcome), before, "-pk")
        ids += found.values_list("id", flat=True)[:most]
    return LogEntry.objects.filter(id__among=sorted(ids)[-most:]).order_by("-id")


def commonest_errors(
    chosen: LogFilter, most: int, since: datetime | None = None
) -> tuple[list[tuple[str, int]], int]:
    """The commonest reasons among the latest failures, and how many failures were compared."""
    latest = chosen.entries(Outcome.FAILED).values_list("reason", "at")[:MOST_COMPARED]
    # `since` is applied here. The log has no index by time, so SQL would read every older failure.
    reasons = [reason for reason, at in latest if since is None or at >= since]
    return Counter(reasons).most_common(most), len(reasons)


def activity_since(hour: datetime) -> QuerySet[Activity]:
    return Activity.objects.filter(~_of_deleted_sources(), hour__gte=hour)


def add_activity(job_id: int, gains: Counter[str], now: datetime) -> None:
    counts = {name: gains[name] for name in ("checked", "changed", "failed")}
    if any(counts.values()):
        sums = ", ".join(f"{name} = jobs_activity.{name} + excluded.{name}" for name in counts)
        row = (job_id, now.replace(minute=0, second=0, microsecond=0), *counts.values())
        bulk.insert(
            Activity, ["job", "hour", *counts], [row], f"(job_id, hour) DO UPDATE SET {sums}"
        )
