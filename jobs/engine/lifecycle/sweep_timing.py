"""When a crawl sweeps, which is to apply what it has found: see `engine.run.sweep`.

Most crawls sweep once, at their end. A continuous crawl has no end, so it sweeps again and again,
as a chore beside its fetching. Any other crawl that runs long catches up meanwhile: see
`engine.run.catch_up`.
"""

from datetime import datetime, timedelta

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Crawl
from jobs.models.crawl import CrawlKind, CrawlPhase
from jobs.models.job import ChoreKind
from jobs.store import frontier

# A sweep reads all of a job's documents, so the rest between two grows with their number.
_DOCUMENTS_FOR_A_SECONDS_REST = 5000
# Even a small job rests for a tenth of its minimum interval, kept between these two (seconds).
_SHORTEST_REST, _LONG_ENOUGH_REST = 0.5, 5.0
# A sweep waits up to this long for due fetches, so the brake sees a burst of removals as a whole.
LONGEST_DELAY = timedelta(seconds=30)
# Between two catch-ups, a crawl fetches for a quarter of its time so far, within these (seconds).
_SOONEST_CATCH_UP, _LATEST_CATCH_UP = 5.0, 3600.0
_DOCUMENTS_FOR_A_SECONDS_FETCHING = 1000


def after_saving(work: UnitOfWork) -> None:
    if work.crawl and work.crawl.is_continuous:
        ask(work, work.now)
    else:
        start_over(work)
        _catch_up_if_due(work)


def _catch_up_if_due(work: UnitOfWork) -> None:
    if (crawl := work.unfinished) is None or crawl.kind == CrawlKind.PARTIAL:
        return
    share = min(max(crawl.busy_seconds / 4, _SOONEST_CATCH_UP), _LATEST_CATCH_UP)
    rest = max(share, work.job.known / _DOCUMENTS_FOR_A_SECONDS_FETCHING)
    if crawl.busy_seconds >= crawl.caught_up_after + rest:
        crawl.caught_up_after = crawl.busy_seconds
        work.add_chore(ChoreKind.CATCH_UP)


def start_over(work: UnitOfWork) -> None:
    """Restarts a sweep under way, because what it has decided so far may be outdated."""
    if crawl := work.unfinished:
        crawl.phase, crawl.cursor = CrawlPhase.FETCH, 0
        if crawl.is_continuous:
            ask(work, work.now)


def ask(work: UnitOfWork, at: datetime) -> None:
    """Plans a continuous crawl's next sweep for `at`, but no sooner than one rest from now."""
    minimum = work.job.min_interval or timedelta.max
    tenth = min(minimum.total_seconds() / 10, _LONG_ENOUGH_REST)
    rest = max(_SHORTEST_REST, tenth, work.job.known / _DOCUMENTS_FOR_A_SECONDS_REST)
    at = max(at, work.now + timedelta(seconds=rest))
    work.job.sweep_due_at = min(at, work.job.sweep_due_at or at)


def begin(work: UnitOfWork) -> bool:
    """Begins a continuous crawl's sweep, if one is due. True if it did."""
    job, now = work.job, work.now
    if job.sweep_due_at is None or job.sweep_due_at > now:
        return False
    patience = min(LONGEST_DELAY, job.min_interval or LONGEST_DELAY)
    is_busy = frontier.open_queues(job.pk).filter(due_at__lte=now).exists()
    if is_busy and now < job.sweep_due_at + patience:
        return False
    job.sweep_due_at = None
    work.add_chore(ChoreKind.SWEEP)
    return True


def round_start(work: UnitOfWork, crawl: Crawl) -> datetime:
    """The time since which a continuous job has checked every document."""
    return frontier.caught_up_to(crawl, work.now) - work.job.intervals.cycle
