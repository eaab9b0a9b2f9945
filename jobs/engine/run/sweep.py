"""The sweep that ends a crawl: settle redirects, cut lost links, brake, remove and finish.

Each phase works in resumable chunks, and returns the next phase, or None to be called again. A
phase runs only while the hop counts are up to date. An ordinary crawl sweeps when nothing is due
any more. A continuous crawl sweeps while it fetches, so batches are saved between the chunks.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.diagnostics import crawl_problems
from jobs.engine.documents import (
    permissions,
    redirects,
    removals,
)
from jobs.engine.judging import failure_groups, sweep_judging
from jobs.engine.lifecycle import control, run_windows, sweep_timing
from jobs.engine.overview import summaries
from jobs.engine.run import settling, sweep_chunks, sweep_copies, sweep_link_texts, sweep_removals
from jobs.engine.run.sweep_chunks import all_of, has_read_all, next_chunk
from jobs.models import Crawl, ReplacedVersion
from jobs.models.crawl import CrawlKind, CrawlPhase
from jobs.policy.common.job_states import Event, allows
from jobs.policy.content.results import Answer
from jobs.policy.scope.hops import HopMode
from jobs.store import frontier, graph, links, scans
from jobs.store import removals as stored
from jobs.store.search import entries


def step(work: UnitOfWork) -> bool:
    """Does one chunk of the first phase that has something to do. False once the sweep is over."""
    crawl = work.crawl
    assert crawl
    while (following := _PHASES[CrawlPhase(crawl.phase)](work, crawl)) is not None:
        crawl.phase, crawl.cursor = following, 0
    work.recount()
    return crawl.phase != CrawlPhase.FETCH


def _begin(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    crawl.swept_at = work.now
    if work.job.is_settled:
        return CrawlPhase.CLOSE
    if work.profile.traits.has_inventory and _has_no_inventory(work):
        return CrawlPhase.RESEND
    return CrawlPhase.REDIRECTS if work.profile.traits.follows_links else CrawlPhase.REFUSALS


def _has_no_inventory(work: UnitOfWork) -> bool:
    """If so, nothing is removed, not even after an edit: a server's name may be mistyped."""
    starts = all_of(work).filter(is_start=True)
    return not starts.filter(Q(failed_crawls=0) | Q(answer=Answer.GIVEN_UP)).exists()


def _redirects(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    new = all_of(work).filter(new_redirect__isnull=False, in_scope=True)
    if (chunk := next_chunk(work, crawl, new)) is None:
        return CrawlPhase.JUDGE
    redirects.settle_redirects(work, chunk)
    return None


def _judge(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    return None if sweep_judging.judge_in_sweep(work) else CrawlPhase.PROBES


def _hold_withdrawn(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Holds withdrawn pages early if the brake will hold them, so that their links stay uncut."""
    withdrawn = all_of(work).filter(indexed=True).exclude(answer=Answer.PAGE)
    if not crawl.cursor:
        theirs = Exists(withdrawn.filter(pk=OuterRef("parent")))
        would_be_cut = not crawl.is_continuous and links.lost(work.job.pk).filter(theirs).exists()
        if not (would_be_cut and removals.brakes(work, crawl, withdrawn.count())):
            return CrawlPhase.REFUSALS
    if (chunk := next_chunk(work, crawl, withdrawn.filter(held=False))) is None:
        return CrawlPhase.REFUSALS
    for document in chunk:
        removals.mark_held(work, document)
    return None


def _refusals(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    if (chunk := next_chunk(work, crawl, permissions.refused_alone(work, crawl))) is None:
        if crawl.is_continuous:
            permissions.ask_neighbours(work)
        return CrawlPhase.RECOUNT
    permissions.withhold(work, chunk)
    return None


def _recount(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Recomputes all hop counts once a job that stored no links has stored them all again."""
    if not has_read_all(crawl):
        return CrawlPhase.EXPIRE
    if not work.job.links_partial:
        return CrawlPhase.CUT_LINKS
    if not work.profile.store_links or (
        not crawl.cursor and crawl_problems.with_unstored_links(work)
    ):
        return CrawlPhase.EXPIRE
    chunk = next_chunk(work, crawl, all_of(work))
    graph.enqueue(work.job.pk, graph.Step.RESET, [document.pk for document in chunk or ()])
    work.job.links_partial = chunk is not None
    return None


def cut_lost_links(work: UnitOfWork) -> bool:
    """Deletes a chunk of the links that pages have lost. False if there were none.

    A continuous crawl keeps a lost link until every page has been checked again, because the link
    may only have moved to another page.
    """
    lost = links.lost(work.job.pk, of_held_too=bool(work.crawl and work.crawl.allow_removals))
    if work.crawl and work.crawl.is_continuous and lost.exists():
        lost = lost.filter(lost_at__lt=sweep_timing.round_start(work, work.crawl))
    ids = list(lost.values_list("id", flat=True)[: 5 * sweep_chunks.CHUNK])
    graph.enqueue(work.job.pk, graph.Step.CHECK, links.cut(ids))
    return bool(ids)


def _cut_links(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    more = work.profile.hop_mode == HopMode.ACCURATE and cut_lost_links(work)
    return None if more else CrawlPhase.EXPIRE


def _expiring(work: UnitOfWork) -> QuerySet[Any]:
    """The documents that can expire, with the time that their age counts from as `since`."""
    may_expire = Q(published_at__isnull=False) & ~Q(answer=Answer.EXPIRED)
    if work.job.min_interval is None:
        may_expire |= Q(answer=Answer.PAGE, due_at=None, failed_crawls=0)
    since = Coalesce("published_at", "checked_at")
    return all_of(work).filter(may_expire, in_scope=True).annotate(since=since)


def _expire(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    if not (crawl.is_continuous and (expiry := work.job.expiry)):
        return CrawlPhase.ORIGINALS
    old = _expiring(work).filter(since__lte=work.now - expiry)
    if (chunk := next_chunk(work, crawl, old)) is None:
        return CrawlPhase.ORIGINALS
    removals.expire(work, chunk, expiry)
    return None


def _resend(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Ends a full pass by sending the stored text of each document that it could not read."""
    if not crawl.full_pass or frontier.due_documents(work.job.pk).exists():
        return CrawlPhase.CLOSE
    was_sent = Q(answer=Answer.PAGE, generation=work.job.generation)
    if (chunk := next_chunk(work, crawl, all_of(work).filter(~was_sent, indexed=True))) is None:
        crawl.full_pass, work.job.emptied_outputs = False, []
        # A continuous crawl sweeps again at once, to do what had to wait for the pass to end.
        # Another full pass may be about to start.
        return CrawlPhase.FETCH if crawl.is_continuous else CrawlPhase.CLOSE
    for document in chunk:
        work.index(document)
    return None


def _close(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    replaced = ReplacedVersion.objects.filter(job=work.job, awaits_sweep=False)
    if crawl.is_continuous and replaced.exists():
        replaced = replaced.filter(replaced_at__lt=sweep_timing.round_start(work, crawl))
        replaced = replaced.exclude(pk__in=sweep_judging.possible_detours(work, crawl).values("pk"))
    if ids := list(replaced.values_list("pk", flat=True)[: sweep_chunks.CHUNK]):
        ReplacedVersion.objects.filter(document__among=ids).delete()
        return None
    if scans.forget_replaced(work.job.pk):
        return None
    failure_groups.recount(work)
    if work.job.indexed:
        work.job.was_emptied = False
    if crawl.kind != CrawlKind.PARTIAL:
        crawl.unreadable, crawl.diagnosis = crawl_problems.diagnosis(work)
    # A continuous crawl of a source that has never worked ends if a person is waiting for it, so
    # that they see the failure.
    is_hopeless = crawl.unreadable and not crawl.patient and not (work.job.indexed or crawl.added)
    if crawl.is_continuous and not (is_hopeless and allows(work.job.state, Event.FINISH)):
        crawl.phase, crawl.cursor = CrawlPhase.FETCH, 0
        crawl.held = stored.held(work.job.pk).count()
        summaries.note_sweep(work, crawl)
        if at := _next_deadline(work, crawl):
            sweep_timing.ask(work, at)
        if _finds_search_damaged(work, crawl):
            control.make_full_crawl_due(work, control.DAMAGED)
    else:
        if work.job.is_settled:
            crawl.unchanged = work.job.indexed
        elif crawl.kind == CrawlKind.INCREMENTAL and (
            work.profile.traits.lists_completely or work.profile.trust_dates
        ):
            work.flush()
            skipped = all_of(work).filter(indexed=True, held=False).exclude(counted_in=crawl)
            crawl.unchanged += skipped.count()
        ending = Crawl.Ending.UNREADABLE if crawl.unreadable else Crawl.Ending.FINISHED
        control.end_crawl(work, ending)
        settling.note_end(work, crawl)
        control.move(work, Event.FINISH)
    run_windows.apply(work)
    return None


def _finds_search_damaged(work: UnitOfWork, crawl: Crawl) -> bool:
    """Whether the built-in search has lost documents. False soon after a repair was tried."""
    is_recent = work.now < crawl.started_at + work.job.intervals.cycle
    if crawl.full_pass or (crawl.repairs_search and is_recent):
        return False
    work.flush()
    return entries.has_lost_some(work.job)


def _next_deadline(work: UnitOfWork, crawl: Crawl) -> datetime | None:
    """When a lost link, an expiry or a judgement next needs a sweep, even without a fetch."""
    job, deadlines = work.job, [sweep_judging.next_deadline(work, crawl)]
    if work.profile.hop_mode == HopMode.ACCURATE:
        # A link lost earlier is waiting for an overdue check. Saving that check asks for a sweep.
        lost = links.lost(job.pk).filter(
            lost_at__gte=(crawl.swept_at or work.now) - job.intervals.cycle
        )
        lost_at = lost.order_by("lost_at").values_list("lost_at", flat=True).first()
        deadlines.append(lost_at and lost_at + job.intervals.cycle)
    if job.expiry:
        since = _expiring(work).aggregate(first=Min("since"))["first"]
        deadlines.append(since and since + job.expiry)
    return min((at for at in deadlines if at), default=None)


_PHASES: dict[CrawlPhase, Callable[[UnitOfWork, Crawl], CrawlPhase | None]] = {
    CrawlPhase.FETCH: _begin,
    CrawlPhase.REDIRECTS: _redirects,
    CrawlPhase.JUDGE: _judge,
    CrawlPhase.PROBES: sweep_copies.probes,
    CrawlPhase.NOT_FOUND: sweep_copies.not_found,
    CrawlPhase.HOLD_WITHDRAWN: _hold_withdrawn,
    CrawlPhase.REFUSALS: _refusals,
    CrawlPhase.RECOUNT: _recount,
    CrawlPhase.CUT_LINKS: _cut_links,
    CrawlPhase.EXPIRE: _expire,
    CrawlPhase.ORIGINALS: sweep_copies.originals,
    CrawlPhase.COPIES: sweep_copies.their_copies,
    CrawlPhase.BRAKE: sweep_removals.brake,
    CrawlPhase.HOLD: sweep_removals.hold,
    CrawlPhase.REMOVE: sweep_removals.remove,
    CrawlPhase.FORGET: sweep_removals.forget,
    CrawlPhase.PURGE: sweep_removals.purge,
    CrawlPhase.HEIRS: sweep_link_texts.heirs,
    CrawlPhase.LINK_TEXTS: sweep_link_texts.settle,
    CrawlPhase.RESEND: _resend,
    CrawlPhase.CLOSE: _close,
}
