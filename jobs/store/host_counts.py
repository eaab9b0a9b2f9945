"""Each host's document counts, which a job's census updates."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, Q, QuerySet, Sum, Value, When

from jobs.models import HostCount
from jobs.models.crawl import Outcome
from jobs.policy.content.results import Answer
from jobs.policy.politeness.host_statistics import COUNTS
from jobs.store import bulk, documents, prepared

COLUMNS = [*COUNTS, "failing", "due"]

_MOVED = Q(answer=Answer.REDIRECT) | Q(new_redirect__isnull=False)
_COLUMN = Case(
    When(_MOVED, moved_for_good=True, then=Value("moved_permanently")),
    When(_MOVED, then=Value("moved_temporarily")),
    When(answer=Answer.NONE, then=Value("unfetched")),
    When(answer__in=[Answer.GONE, Answer.DISALLOWED, Answer.GIVEN_UP], then=Value("gone")),
    When(outcome=Outcome.UNCHANGED, then=Value("not_modified")),
    default=Value("fetched"),
)


def is_due(now: datetime) -> Q:
    return Q(due_at__isnull=False) | Q(next_check_at__lte=now)


@prepared.rows
def _by_host_and_column(job_id: int, now: datetime) -> QuerySet[Any]:
    return (
        documents.of_job(job_id)
        .filter(in_scope=True)
        .values_list("host", _COLUMN)
        .annotate(
            all=Count("*"),
            failing=Count("id", filter=Q(failed_crawls__gt=0)),
            due=Count("id", filter=is_due(now)),
        )
    )


def count(job_id: int, now: datetime) -> dict[int, Counter[str]]:
    """Counts the job's documents in scope, by host id. This reads all of them."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for host, column, number, failing, due in _by_host_and_column(job_id, now):
        counts[host].update({column: number, "failing": failing, "due": due})
    return counts


def write(job_id: int, counts: Mapping[int, Counter[str]]) -> None:
    """Writes the counts that have changed. Call it under the job's lock."""
    stored = HostCount.objects.filter(job_id=job_id)
    before = {host: row for host, *row in stored.values_list("host", *COLUMNS)}
    after = {host: [found[column] for column in COLUMNS] for host, found in counts.items()}
    if left := before.keys() - after.keys():
        stored.filter(host__among=left).delete()
    bulk.insert(
        HostCount,
        ["job", "host", *COLUMNS],
        [(job_id, host, *row) for host, row in after.items() if row != before.get(host)],
        on_conflict="(job_id, host_id) DO UPDATE SET "
        + ", ".join(f"{column} = excluded.{column}" for column in COLUMNS),
    )


def of_hosts(host_ids: Collection[int]) -> dict[int, dict[str, int]]:
    """By host id, the counts summed over all jobs. A host without documents has none."""
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    if host_ids:
        rows = HostCount.objects.filter(host__among=host_ids).values_list("host")
        for host, *sums in rows.annotate(*map(Sum, COLUMNS)):
            counts[host] = dict(zip(COLUMNS, sums, strict=True))
    return counts
