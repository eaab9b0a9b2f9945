"""Judging the answers that can only be judged once all the others are in.

A detour is a new temporary redirect that several documents make to one place. A broken hub is a
page that has lost the links that many documents depend on. A confirmed answer is a failure that has
lasted long enough to count as real, unless it has spread meanwhile.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from django.db.models import Count, Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import replaced_versions
from jobs.engine.judging import failure_groups
from jobs.engine.lifecycle import sweep_timing
from jobs.models import Crawl, Document, FailureGroup, ReplacedVersion
from jobs.policy.content.results import READABLE
from jobs.policy.judging import judge
from jobs.policy.judging.judge import FailureCause
from jobs.store import documents, links, unreachable_counts

CHUNK = 200


def judge_in_sweep(work: UnitOfWork) -> bool:
    """Judges a chunk of the answers that waited for the others. False if there were none."""
    waiting = ReplacedVersion.objects.filter(job=work.job, awaits_sweep=True).order_by("pk")
    if not (ids := list(waiting.values_list("pk", flat=True)[:CHUNK])):
        return False
    chunk = Q(document__among=ids)
    if not _undo_detours(work, list(replaced_versions.of_redirects(work.job.pk).filter(chunk))):
        redirected = _unconfirmed_redirects(work).filter(
            chunk, answer__in=READABLE, document__moved_for_good=False
        )
        rewritten = replaced_versions.of_texts(work.job.pk).filter(chunk)
        _undo_hubs(work, [*redirected, *rewritten.exclude(links=0)])
        _undo_grown_groups(work, list(rewritten.exclude(confirmed_group=None)))
        withheld = waiting.filter(chunk, withheld=True).values("pk")
        for document in work.load(Document.objects.filter(pk__in=withheld, indexed=True)):
            work.index(document)
        waiting.filter(chunk).update(awaits_sweep=False, withheld=False)
    return True


def possible_detours(work: UnitOfWork, crawl: Crawl) -> QuerySet[ReplacedVersion]:
    """The new temporary redirects that a continuous job must not remove yet.

    Other documents may be about to redirect to the same place. The wait ends when the job has
    checked every document and knows where each new redirect ends, or after an hour.
    """
    recent = _unconfirmed_redirects(work).filter(replaced_at__gt=work.now - judge.HOUR)
    unsettled = documents.of_job(work.job.pk).filter(
        new_redirect__isnull=False, in_scope=True, moved_for_good=False, answer__in=READABLE
    )
    if recent.exists() and not unsettled.exists():
        recent = recent.filter(replaced_at__gte=sweep_timing.round_start(work, crawl))
    return recent


def next_deadline(work: UnitOfWork, crawl: Crawl) -> datetime | None:
    """When the next wait of `possible_detours` runs out, so that a sweep is needed.

    A wait that ends because an overdue check is saved needs no deadline: saving asks for a sweep.
    """
    since = crawl.swept_at or work.now
    waiting = replaced_versions.of_redirects(work.job.pk).filter(replaced_at__gt=since - judge.HOUR)
    times = waiting.filter(document__indexed=True).values_list("replaced_at", flat=True)
    waits = (work.job.intervals.cycle, judge.HOUR)
    return min((at + wait for at in times for wait in waits if at + wait >= since), default=None)


def _unconfirmed_redirects(work: UnitOfWork) -> QuerySet[ReplacedVersion]:
    accepted = work.job.failure_groups.filter(accepted=True, key__isnull=False).values("key")
    found = replaced_versions.of_redirects(work.job.pk).filter(confirmed_group=None)
    return found.exclude(replaced_by__in=accepted)


def _undo_detours(work: UnitOfWork, redirected: Sequence[ReplacedVersion]) -> bool:
    """Gives documents whose redirect is a detour their old version back. True if there were any."""
    if not redirected:
        return False
    by_place = defaultdict(list)
    for version in redirected:
        by_place[version.replaced_by].append(version)
    groups = {g.key: g for g in work.job.failure_groups.filter(key__among=by_place)}
    recent = replaced_versions.of_redirects(work.job.pk).filter(
        replaced_at__gte=work.now - judge.DAY
    )
    # Count only documents that were readable. One that was a redirect already, such as /latest,
    # may be meant to change its target.
    were_read = recent.filter(replaced_by__among=by_place.keys() - groups, answer__in=READABLE)
    for key, count in were_read.values_list("replaced_by").annotate(count=Count("pk")):
        if judge.is_a_detour(count):
            sample = by_place[key][0]
            groups[key] = _begin(work, FailureCause.DETOUR, sample, key)
            recent.filter(replaced_by=key).update(awaits_sweep=True)
    failing = [key for key in by_place if key in groups and not groups[key].accepted]
    for key in failing:
        replaced_versions.undo(work, by_place[key], groups[key])
    return bool(failing)


def _undo_grown_groups(work: UnitOfWork, confirmed: Sequence[ReplacedVersion]) -> None:
    """Takes back confirmed answers whose failure group has grown too large to be confirmed.

    Otherwise a spreading outage would count as real for the documents that it struck first.
    """
    for row in work.job.failure_groups.filter(id__among={v.confirmed_group for v in confirmed}):
        members = Document.objects.filter(failure_group=row, in_scope=True).count()
        own = [version for version in confirmed if version.confirmed_group == row.pk]
        group = replace(row.as_group(), size=members + len(own))
        patience = judge.patience_with(group, work.job.indexed)
        if not (row.accepted or (patience and work.now - row.began_at >= patience)):
            replaced_versions.undo(work, own, row)


def _undo_hubs(work: UnitOfWork, suspects: Sequence[ReplacedVersion]) -> None:
    """Gives broken hubs their old version and links back.

    All are judged before any is undone, since two hubs may lead to the same documents.
    """
    broken = [version for version in suspects if is_a_broken_hub(work, version)]
    for version in broken:
        replaced_versions.undo(work, [version], _begin(work, FailureCause.BROKEN_HUB, version))


def is_a_broken_hub(work: UnitOfWork, version: ReplacedVersion) -> bool:
    if not version.target:
        lost = links.counts([version.pk], lost_since=version.replaced_at)[version.pk]
        if not judge.loses_most_links(version.links, lost):
            return False
    return judge.is_a_broken_hub(
        unreachable_counts.count_below(version.pk, work.profile.hop_limits.depth)
    )


def _begin(
    work: UnitOfWork, cause: FailureCause, version: ReplacedVersion, key: int | None = None
) -> FailureGroup:
    sample = replaced_versions.changes_of([version])[version.pk]
    reason = judge.group_reason(cause, sample.after.title, version.target)
    return failure_groups.begin(work, cause, reason, sample, version.target, key)
