"""The progress bar of a crawl in the foreground."""

import sys
import time
from types import TracebackType

from jobs.engine.diagnostics.job_status import status_of
from jobs.management.report import in_words
from jobs.models import Job
from jobs.store import db_clock

_EVERY_SECONDS = 0.25


class ProgressBar:
    """Drawn on standard error, and only if that is a terminal."""

    def __init__(self, job_id: int) -> None:
        self._job_id = job_id
        self._drawn_at = 0.0
        self._is_shown = sys.stderr.isatty()

    def __enter__(self) -> "ProgressBar":
        if self._is_shown:
            from rich import progress  # slow to import
            from rich.console import Console

            self._bar = progress.Progress(
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
            )
            self._task = self._bar.add_task("Starting", total=None)
            self._bar.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._is_shown:
            self._bar.stop()

    def update(self) -> None:
        if not self._is_shown or time.monotonic() - self._drawn_at < _EVERY_SECONDS:
            return
        self._drawn_at = time.monotonic()
        if (job := Job.objects.filter(pk=self._job_id).first()) is None:
            return
        status = status_of(job, db_clock.now())
        if job.crawl is None:
            waiting = job.census.get("scans", {}).get("waiting")
            text = f"Scans that wait for OCR: {waiting:,}" if waiting else "Sending to the outputs"
            self._bar.update(self._task, description=text)
        else:
            text = in_words(status)
            text += f", {status.rate:,.0f} a second" if status.rate >= 1 else ""
            self._bar.update(
                self._task, description=text, completed=status.done, total=status.total
            )
        self._bar.refresh()
