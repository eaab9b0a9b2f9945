"""Running one crawl in this process, for the `crawl` command, with the workers' own code."""

import contextlib
import time
from collections.abc import Generator, Iterator

from django.db.models import Q

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.delivery.embedding_worker import FAILURES_BEFORE_SUSPICION
from jobs.engine.fetch.fetch_worker import open_turn
from jobs.engine.lifecycle import control
from jobs.engine.lifecycle.schedules import keep_time
from jobs.engine.manage import outputs
from jobs.engine.overview import folder_counting
from jobs.engine.run.advance import advance, take_census
from jobs.models import Chore, Crawl, Embedding, Job, Output
from jobs.models.audit import AuditPhase
from jobs.models.job import ChoreKind
from jobs.models.output import BUILT_IN, Trouble
from jobs.policy.common.job_states import Event, JobState, NotNow
from jobs.store import db_clock, deliveries, frontier, passage_deliveries

_IDLE_SECONDS = 0.05
_STRETCH_SECONDS = 0.5
_TEND_SECONDS = 0.5
# An output that only says it is busy counts as down after seven tries, or about half a minute.
_IS_DOWN = Q(retry_at__isnull=False) & (~Q(trouble=Trouble.BUSY) | Q(failures__gte=7))
# A model that fails at once gets a few seconds, in which a single bad text is found out.
_MODEL_IS_DOWN = _IS_DOWN & (Q(trouble=Trouble.SILENT) | Q(failures__gt=FAILURES_BEFORE_SUSPICION))


class ForegroundCrawl:
    """Works on a crawl until it ends or is paused. Workers may serve the job meanwhile.

    After the last step, `crawl` is up to date. If an edit replaced the crawl, it is the successor.
    """

    def __init__(self, crawl: Crawl, dispatch: Dispatch) -> None:
        self.crawl = crawl
        self._job_id = crawl.job_id
        self._dispatch = dispatch
        self._is_pausing = False
        self._tended_at = time.monotonic()

    def pause(self) -> None:
        """Makes the remaining steps save what has been fetched, and pause the crawl."""
        self._is_pausing = True

    def steps(self) -> Generator[None]:
        """Yields before each short piece of work, so that the caller can report or `pause`."""
        job_id = self._job_id
        outputs.try_now(Output.objects.filter(jobs=job_id), db_clock.now())
        yield
        while not self._is_pausing:
            self._keep_time()
            busy = advance(job_id, _STRETCH_SECONDS)
            state = Job.objects.filter(pk=job_id).values_list("state", flat=True).first()
            self.crawl = _as_it_stands(self.crawl)
            if self.crawl.ending or state in (None, JobState.PAUSED, JobState.DELETING):
                while not self._is_pausing and folder_counting.count(job_id, _STRETCH_SECONDS):
                    yield
                return
            if not (busy or (yield from self._turn()) or self._deliver(with_built_in=True)):
                time.sleep(_seconds_to_rest(self.crawl, state))
            yield
        with contextlib.suppress(NotNow, Job.DoesNotExist):
            control.send(job_id, Event.PAUSE, db_clock.now(), _as_it_stands(self.crawl).pk)
        self.crawl = _as_it_stands(self.crawl)

    def _turn(self) -> Generator[None, None, bool]:
        """Yields between the batches of one turn. Returns False if there was nothing to lease."""
        with open_turn(self._job_id) as turn:
            while True:
                self._tend()
                yield
                if self._is_pausing or not turn.plan():
                    break
                turn.fetch()
        return turn.has_leased

    def _tend(self) -> None:
        """Does between two batches what the other queues' workers would do beside a turn."""
        take_census(self._job_id, db_clock.now())
        if time.monotonic() - self._tended_at > _TEND_SECONDS:
            self._keep_time()
            # A crawl that does not stop fetching must advance meanwhile.
            catches_up = Chore.objects.filter(job=self._job_id, kind=ChoreKind.CATCH_UP)
            if self.crawl.is_continuous or catches_up.exists():
                advance(self._job_id, _STRETCH_SECONDS)
            self._deliver(with_built_in=self.crawl.is_continuous)
            self._tended_at = time.monotonic()

    def _keep_time(self) -> None:
        control.attend(self._job_id, db_clock.now())
        keep_time(db_clock.now(), self._job_id)

    def _deliver(self, with_built_in: bool) -> bool:
        """Delivers for a moment. The built-in search is optional, as it uses this process's CPU."""
        kinds = Q() if with_built_in else ~Q(kind=BUILT_IN)
        self._dispatch.take_on(Q(jobs=self._job_id) & kinds)
        deadline = time.monotonic() + _STRETCH_SECONDS
        while (has_moved := self._dispatch.step(0)) and time.monotonic() < deadline:
            pass
        return has_moved


def _as_it_stands(crawl: Crawl) -> Crawl:
    since = Crawl.objects.filter(job_id=crawl.job_id, pk__gte=crawl.pk)
    return since.exclude(ending=Crawl.Ending.REPLACED).order_by("pk").first() or crawl


def _seconds_to_rest(crawl: Crawl, state: str | None) -> float:
    """How long to sleep when idle. A crawl that may be idle for hours polls less often."""
    if not (crawl.is_continuous or state == JobState.WAITING):
        return _IDLE_SECONDS
    now = db_clock.now()
    due = frontier.next_queue_due(crawl.job_id, now)
    return min((due - now).total_seconds(), _TEND_SECONDS) if due else _TEND_SECONDS


def catching_up(job_id: int, dispatch: Dispatch) -> Iterator[None]:
    """Delivers this job's backlog, until each output has received it or is known to be down.

    Yields before each step, where the caller may stop.
    """
    may_be_back = outputs.living().filter(jobs=job_id, trouble=Trouble.DOWN)
    outputs.try_now(may_be_back, db_clock.now())
    Embedding.objects.filter(output__jobs=job_id, trouble=Trouble.DOWN).update(retry_at=None)
    while True:
        yield
        up = outputs.living().exclude(_IS_DOWN)
        waited_for = [output.pk for output in up if _has_work_for(job_id, output)]
        working = Embedding.objects.filter(output__in=up).exclude(_MODEL_IS_DOWN)
        if not (waited_for or dispatch.serves(up) or dispatch.serves(working)):
            return
        dispatch.take_on(Q(pk__in=waited_for))
        if not (dispatch.step(_IDLE_SECONDS) or dispatch.is_at_work):
            time.sleep(_IDLE_SECONDS)


def _has_work_for(job_id: int, output: Output) -> bool:
    # A delivery leaves the backlog to await vectors, and comes back. One look may miss it.
    if _awaits_vectors(job_id, output) or deliveries.is_behind(job_id, [output]):
        return True
    if _awaits_vectors(job_id, output):
        return True
    is_checked = output.spot_check_at is not None and output.spot_check_at <= db_clock.now()
    is_busy = is_checked or output.audits.exclude(phase=AuditPhase.ENDED).exists()
    return is_busy and output.jobs.filter(pk=job_id).exists()


def _awaits_vectors(job_id: int, output: Output) -> bool:
    working = Embedding.objects.filter(output=output).exclude(_MODEL_IS_DOWN)
    return passage_deliveries.await_vectors(job_id, [output]) and working.exists()
