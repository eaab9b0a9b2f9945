"""Counting the restricted documents that outputs are not given, and saying why."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import Count

from jobs.models import Delivery, Job, Output
from jobs.models.output import Restricted
from jobs.policy.access.audience import EVERYONE_KEY, Audience, SourceAudience
from jobs.policy.access.rules import REFUSED, UNREAD
from jobs.policy.common.job_states import JobState
from jobs.store import deliveries, visibility

RuleCounts = Sequence[Sequence[int]]
"""As `census.of_rules` gives them."""

_CAUSES = {
    Audience.PERMISSIONS: "not every account is known to be able to open them",
    Audience.EVERYONE: "their server now refuses them",
    Audience.CHOSEN: "the source is for chosen groups and people",
    Audience.ADMINISTRATORS: "the source is for administrators only",
}


class RestrictedCount(NamedTuple):
    """A job's restricted documents. `cause` goes after “because”."""

    documents: int
    cause: str


def counted(job: Job) -> RuleCounts:
    return _or_unread(job.census.get("rules"), job.indexed)


def _or_unread(counts: RuleCounts | None, indexed: int) -> RuleCounts:
    """A census of release 0.1.0 has no such counts, and no permissions had been read then."""
    return [(UNREAD, indexed)] if counts is None else counts


def restricted(audience: SourceAudience, counts: RuleCounts) -> RestrictedCount:
    total = sum(count for rule_id, count in counts if audience.access_key(rule_id) != EVERYONE_KEY)
    return RestrictedCount(total, _CAUSES[audience.kind])


def unread(job: Job) -> int:
    """The documents that only administrators find until a crawl has read their permissions."""
    if not _follows_permissions(job):
        return 0
    total = sum(count for rule_id, count in counted(job) if rule_id == UNREAD)
    return max(total - job.held, 0)  # no crawl can read the permissions of a file that has gone


def unreadable(job: Job) -> int:
    """Those whose permissions a crawl could not read. The census keeps the commonest reasons."""
    counts = job.census.get("withheld", ()) if _follows_permissions(job) else ()
    return sum(count for rule_id, count in counts if rule_id != REFUSED)


def _follows_permissions(job: Job) -> bool:
    return job.source.traits.has_permissions and job.source.audience in ("", Audience.PERMISSIONS)


def held(outputs: Iterable[Output]) -> dict[int, int]:
    """By output id, the documents whose removal waits for a decision."""
    ids = [output.pk for output in outputs if output.restricted == Restricted.UNDECIDED]
    rows = Delivery.objects.filter(output__in=ids, held=True).order_by()
    return dict(rows.values_list("output").annotate(n=Count("*")))


def held_by_job(output: Output) -> dict[int, int]:
    rows = deliveries.held(output.pk).order_by()
    return dict(rows.values_list("document__job").annotate(n=Count("*")))


def by_output(outputs: Iterable[Output]) -> Counter[int]:
    """By output id, the restricted documents that it is not given, the held ones among them."""
    found: Counter[int] = Counter()
    if barred := [output.pk for output in outputs if not output.gets_restricted]:
        audiences = visibility.audiences()
        jobs = Job.objects.filter(outputs__in=barred).exclude(state=JobState.DELETING)
        columns = ("outputs", "pk", "indexed", "census__rules")
        for output_id, pk, indexed, counts in jobs.values_list(*columns):
            if pk in audiences:
                found[output_id] += restricted(audiences[pk], _or_unread(counts, indexed)).documents
    return found
