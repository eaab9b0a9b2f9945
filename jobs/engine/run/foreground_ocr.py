"""OCR for the `crawl` command: beside its crawl, and after it until every scan is recognised."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing

from django.db.models import Q

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.lifecycle import control
from jobs.engine.ocr import availability, refetch
from jobs.engine.ocr.recogniser import Recogniser
from jobs.engine.run.advance import take_census
from jobs.engine.run.foreground import ForegroundCrawl
from jobs.models import Crawl, Job
from jobs.models.crawl import CrawlKind
from jobs.policy.common.job_states import JobState
from jobs.store import db_clock, scans

_STEP_SECONDS = 0.2
_REST_SECONDS = 1.0


class ForegroundOcr:
    def __init__(self, job_id: int) -> None:
        self._job_id = job_id
        self._recogniser = Recogniser(job_id)
        self._rests_until = 0.0

    def tend(self) -> None:
        """Keeps OCR going, and never waits for it."""
        if time.monotonic() > self._rests_until and not self._recogniser.step():
            self._rests_until = time.monotonic() + _REST_SECONDS

    def steps(self, dispatch: Dispatch) -> Generator[None]:
        """Yields until nothing is left that this process or a worker can do for the job's scans."""
        while True:
            yield
            is_busy = self._recogniser.step(_STEP_SECONDS)
            take_census(self._job_id, db_clock.now())
            dispatch.take_on(Q(jobs=self._job_id))
            dispatch.step(0)
            if crawl := self._partial_crawl():
                yield from self._fetch_again(crawl, dispatch)
            elif not is_busy:
                if not self._is_left_to_workers():
                    return
                time.sleep(_STEP_SECONDS)

    def close(self) -> None:
        self._recogniser.close()
        Job.objects.filter(pk=self._job_id).exclude(census_due_at=None).update(
            census_due_at=db_clock.now()
        )
        take_census(self._job_id, db_clock.now())

    def obstacle(self) -> str:
        """Why scans are left waiting, or "" if there was only no time for them."""
        return self._recogniser.problem or availability.problem(db_clock.now())

    def _partial_crawl(self) -> Crawl | None:
        """The crawl that fetches the bytes of scans, while it may run."""
        running = Job.objects.filter(pk=self._job_id, state=JobState.RUNNING)
        return Crawl.objects.filter(pk__in=running.values("crawl"), kind=CrawlKind.PARTIAL).first()

    def _fetch_again(self, crawl: Crawl, dispatch: Dispatch) -> Iterator[None]:
        until = db_clock.now() + control.ATTENDANCE
        Crawl.objects.filter(pk=crawl.pk).update(patient=False, attended_until=until)
        with closing(ForegroundCrawl(crawl, dispatch).steps()) as steps:
            for _ in steps:
                self.tend()
                yield
                if not self._partial_crawl():
                    return

    def _is_left_to_workers(self) -> bool:
        is_left = scans.queued(self._job_id).exists() or refetch.jobs_in_need(self._job_id)
        return bool(is_left) and not self.obstacle()
