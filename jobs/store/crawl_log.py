"""Reading the crawl log, and keeping each job's hourly activity counts."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from jobs.models import Activity, Document, Job, LogEntry
from jobs.models.crawl import Outcome
from jobs.policy.access.rules import REFUSED
from jobs.policy.common.job_states import JobState
from jobs.store import bulk, keyset
from jobs.store.address_filter import holding
from jobs.store.trimming import Trimming

LOGGED = [outcome for outcome in Outcome.values if outcome != Outcome.UNCHANGED]
MOST_COMPARED = 5000


class LogFilter(NamedTuple):
    """What the log can be filtered by. `part` is text to find in the address or the reason.

    Give the `job` with a `crawl` or a `removal` too, since it makes trimming faster.
    """

    visible: Trimming
    job: int | None = None
    crawl: int | None = None
    hosts: Sequence[int] | None = None
    outcome: str = ""
    part: str = ""
    removal: int | None = None
    down_to: int | None = None  # the id of the oldest entry to look at

    @property
    def outcomes(self) -> list[str]:
        return [self.outcome] if self.outcome else LOGGED

    def edge(self, before: int | None, size: int) -> int | None:
        """A `down_to` that leaves `size` entries of an outcome at most. None if there are fewer."""
        edges = (keyset.edge(self._by_index(one), before, size, "-pk") for one in self.outcomes)
        return max(filter(None, edges), default=None)

    def _by_index(self, outcome: str) -> QuerySet[LogEntry]:
        ids = {"crawl": self.crawl, "removal": self.removal, "job": self.job}
        narrowest = [(name, pk) for name, pk in ids.items() if pk is not None][:1]
        return LogEntry.objects.filter(*narrowest, outcome=outcome)

    def entries(self, outcome: str) -> QuerySet[LogEntry]:
        found = self._by_index(outcome)
        if self.down_to is not None:
            found = found.filter(id__gte=self.down_to)
        if self.hosts is not None:
            found = found.filter(host__in=self.hosts)
        found = found.filter(self._holding_the_part(), ~_of_deleted_sources())
        return self.visible.rows(found, self.job).order_by("-id")

    def _holding_the_part(self) -> Q:
        """A reason may name a hidden document, and a match would give its address away."""
        if not self.part or self.visible.sees_all_jobs:
            return holding(self.part, "address", "reason")
        is_whole = Q(job_id__among=self.visible.open_jobs) | ~Q(reason__contains="://")
        return holding(self.part, "address") | (holding(self.part, "reason") & is_whole)


def _of_deleted_sources() -> Q:
    """Rows of sources that are being deleted. They are hidden until a worker removes them."""
    return Q(job__in=Job.objects.filter(state=JobState.DELETING))


def newest(chosen: LogFilter, before: int | None, most: int) -> list[LogEntry]:
    """The newest matching entries, trimmed. One query an outcome lets four indexes serve all."""
    ids: list[int] = []
    for outcome in chosen.outcomes:
        found = keyset.after(chosen.entries(outcome), before, "-pk")
        ids += found.values_list("id", flat=True)[:most]
    rows = LogEntry.objects.filter(id__among=sorted(ids)[-most:]).order_by("-id")
    related = ("crawl_id", "job__source__name", "removal__kind", "removal__who")
    rows = rows.select_related("job__source", "removal")
    entries = list(rows.only("at", "outcome", "address", "reason", *related))
    for entry in entries:
        entry.reason = chosen.visible.of_document(entry.job_id, entry.reason)
    return entries


def keep_withheld(job_id: int, forgotten: Sequence[Document]) -> None:
    """Call it before documents are erased, or a refused one's entries would show again."""
    if keys := [document.key for document in forgotten if document.rule_id == REFUSED]:
        LogEntry.objects.filter(job=job_id, key__among=keys).update(rule_id=REFUSED)


def commonest_errors(
    chosen: LogFilter, most: int, since: datetime | None = None, compared: int = MOST_COMPARED
) -> tuple[list[tuple[str, int]], int]:
    """The commonest reasons among the latest failures, and how many failures were compared."""
    latest = chosen.entries(Outcome.FAILED).values_list("job", "reason", "at")[:compared]
    # `since` is applied here. The log has no index by time, so SQL would read every older failure.
    found = Counter((job, reason) for job, reason, at in latest if since is None or at >= since)
    reasons: Counter[str] = Counter()
    for (job, reason), count in found.items():
        reasons[chosen.visible.of_document(job, reason)] += count
    return reasons.most_common(most), reasons.total()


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
