"""A job's status: what it is doing or waiting for, as a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import prefetch_related_objects

from jobs.engine.core import workers
from jobs.engine.core.status_sentences import Sentence, of_wait
from jobs.engine.diagnostics import stalls
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.models import Crawl, HostQueue, Job
from jobs.models.crawl import CrawlKind, CrawlPhase
from jobs.models.job import ChoreKind
from jobs.policy.common import progress_rate
from jobs.policy.common.durations import roughly
from jobs.policy.common.job_states import JobState
from jobs.policy.common.text import amount
from jobs.policy.scheduling.calendar import window_at
from jobs.store import frontier, leases

# A continuous job is shown as behind once a check is late both by this time and by this fraction of
# the job's minimum interval.
_LATE = timedelta(seconds=5)
_LATE_SHARE_OF_MINIMUM = 0.1
_QUIET = timedelta(seconds=15)


@dataclass(frozen=True)
class Status:
    """`live`: the status is changing now. `expecting`: it will change later by itself."""

    text: str
    tone: str
    then: str
    until: datetime | None
    live: bool
    expecting: bool
    actions: frozenset[str]
    next_starts: dict[str, datetime]
    ignores_windows: bool
    done: int = 0
    total: int = 0
    rate: float = 0


def status_of(job: Job, now: datetime) -> Status:
    return statuses([job], now)[0]


def statuses(jobs: Sequence[Job], now: datetime) -> list[Status]:
    prefetch_related_objects(list(jobs), "chores", "schedules")
    running = [job.pk for job in jobs if job.state == JobState.RUNNING]
    waits, due = frontier.waits(running), frontier.first_due(running)
    sentences = {job: _sentence(job, waits.get(job.pk), due.get(job.pk), now) for job in jobs}
    is_due = {pk for pk, at in due.items() if at < now - _QUIET}
    quiet = [job for job in jobs if job.pk in is_due - waits.keys() and _is_quiet(job, now)]
    needy = [job for job, sentence in sentences.items() if _needs_a_worker(job, sentence, now)]
    sentences |= _of_quiet([job for job in quiet if sentences[job].tone == "busy"], now)
    sentences |= _of_stalled(jobs, now)
    if needy and (lack := workers.lack(now)):
        told = Sentence(f"Waiting for a worker. {lack.title}", "trouble")
        sentences |= {job: told for job in needy if lack.since or _is_quiet(job, now)}
    return [_status(job, sentences[job], now) for job in jobs]


def _is_quiet(job: Job, now: datetime) -> bool:
    return job.crawl is not None and now - job.crawl.progressed_at > _QUIET


def _needs_a_worker(job: Job, sentence: Sentence, now: datetime) -> bool:
    """Whether the job waits for a worker. A job that the `crawl` command runs never does."""
    is_attended = job.crawl and job.crawl.attended_until and job.crawl.attended_until > now
    is_ending = job.state in (JobState.PAUSING, JobState.STOPPING)
    is_overdue = sentence.until is not None and sentence.until < now - _QUIET
    return not is_attended and (sentence.tone == "busy" or is_ending or is_overdue)


def _of_quiet(jobs: Sequence[Job], now: datetime) -> dict[Job, Sentence]:
    """What jobs are waiting for that have had work due for a while, but have saved nothing."""
    by_id, told = {job.pk: job for job in jobs}, {}
    due = frontier.open_queues().filter(job__among=by_id, due_at__lte=now, waits_for="")
    for queue in due.select_related("host").order_by("turn", "id") if jobs else ():
        is_leased = not leases.is_free(queue.host, now)
        what = "an answer from" if queue.turn == queue.host.lease_token else "its turn at"
        text = f"Waiting for {what} {queue.host}" if is_leased else "Waiting for a free worker"
        told[by_id[queue.job_id]] = Sentence(text, "waiting")
    return told


def _of_stalled(jobs: Sequence[Job], now: datetime) -> dict[Job, Sentence]:
    ids = [job.pk for job in jobs if job.crawl and now - job.crawl.progressed_at > stalls.PATIENCE]
    return {
        job: Sentence(f"No progress for {roughly(now - since)}, though work is due", "trouble")
        for job, since in (stalls.stalled(now, ids) if ids else ())
    }


def _status(job: Job, sentence: Sentence, now: datetime) -> Status:
    is_far_off = sentence.until is not None and sentence.until - now > timedelta(minutes=1)
    at_rest = job.state in (JobState.IDLE, JobState.PAUSED) or is_far_off
    done = job.crawl.checked if job.crawl else 0
    is_counted = job.census.get("crawl") == job.crawl_id
    starts = sorted((s.next_at, s.kind) for s in job.schedules.all() if s.next_at)
    return Status(
        *sentence,
        live=not at_rest or bool(job.chores.all()) or job.census_due_at is not None,
        expecting=is_far_off or job.clock_due_at is not None,
        actions=frozenset(name for name, action in ACTIONS.items() if action.applies_to(job)),
        next_starts={kind: at for at, kind in reversed(starts)},
        ignores_windows=job.ignores_windows,
        done=done,
        total=max(done, job.census.get("total", 0)) if is_counted else 0,
        rate=progress_rate.rate(job.crawl.samples, now) if job.crawl and not at_rest else 0,
    )


def _sentence(job: Job, wait: HostQueue | None, due: datetime | None, now: datetime) -> Sentence:
    chore = next((c for c in job.chores.all() if c.kind != ChoreKind.SWEEP), None)
    if job.state in (JobState.PAUSING, JobState.STOPPING):
        return Sentence(job.get_state_display(), "waiting")
    if chore:
        done = f" ({chore.done:,} done)" if chore.done else ""
        return Sentence(chore.get_kind_display() + done, "busy")
    if job.paused_because:
        return Sentence("Paused, as its login does not work", "trouble")
    if job.state == JobState.PAUSED:
        return Sentence("Paused", "waiting")
    if job.state == JobState.WAITING:
        opens_at = window_at(job.windows, now)[1]
        return Sentence("Waiting for its run window", "waiting", "it opens", opens_at)
    if job.crawl is None:
        return _at_rest(job)
    if wait:
        return of_wait(wait)
    if job.crawl.is_continuous:
        return _continuing(job, job.crawl, due, now)
    if job.crawl.phase != CrawlPhase.FETCH:
        return Sentence(job.crawl.get_phase_display(), "busy")
    if job.crawl.kind == CrawlKind.PARTIAL:
        return Sentence("Checking the chosen documents", "busy")
    return Sentence(f"Crawling ({job.crawl.kind})", "busy")


def _continuing(job: Job, crawl: Crawl, due: datetime | None, now: datetime) -> Sentence:
    if crawl.unreadable:
        return Sentence(Crawl.Ending.UNREADABLE.label, "trouble", "next try", due)
    if due and due > now:
        return Sentence("Continuous, with nothing due", "good", "next check", due)
    rechecks = job.census.get("rechecks", {})
    late = now - datetime.fromtimestamp(rechecks.get("first") or now.timestamp(), UTC)
    if rechecks.get("overdue") and late > max(
        _LATE, (job.min_interval or _LATE) * _LATE_SHARE_OF_MINIMUM
    ):
        overdue = rechecks["overdue"]
        checks = amount(overdue, "check")
        return Sentence(f"Continuous, {roughly(late)} behind with {checks} overdue", "waiting")
    return Sentence(f"Crawling (continuous{', full pass' if crawl.full_pass else ''})", "busy")


def _at_rest(job: Job) -> Sentence:
    if queued := job.census.get("propagation"):
        return Sentence(f"Updating hop counts ({queued:,} waiting)", "busy")
    if job.last_crawl is None:
        return Sentence("Not crawled yet", "calm")
    if job.last_crawl.ending == Crawl.Ending.UNREADABLE:
        return Sentence(job.last_crawl.get_ending_display(), "trouble")
    if job.continuous:
        return Sentence("Stopped, so nothing is rechecked", "calm")
    return Sentence("Stopped" if job.last_crawl.ending == Crawl.Ending.STOPPED else "Idle", "calm")
