"""Working through the OCR queue, one leased scan at a time."""

import contextlib
import time
from collections import Counter

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.ocr import availability, refetch, texts
from jobs.extract.ocr.order import OcrOrder, PageAnswer
from jobs.extract.ocr.process import OcrProcess
from jobs.models import Job, Scan, ScanBody
from jobs.models.scan import ScanStage
from jobs.policy.common.limits import variable
from jobs.store import db_clock, leases, scans

_SAVE_SECONDS = leases.LENGTH.total_seconds() / 6
_MOST_FAILED_PAGES = 3
_MOST_KILLS = 3
# So many are looked at for one that no other worker has leased.
_CANDIDATES = 300


class Recogniser:
    """Serves one job, or all. The work is done by another process, so a step is short.

    `problem` says why it has given up, if Tesseract does not work.
    """

    def __init__(self, job_id: int | None = None) -> None:
        self.problem = ""
        self.has_finished_one = False
        self._job_id = job_id
        self._token = leases.new_token()
        self._current: tuple[Scan, OcrProcess] | None = None
        self._failures: list[PageAnswer] = []
        self._kills: Counter[int] = Counter()
        self._saved_at = 0.0

    def step(self, seconds: float = 0) -> bool:
        """Waits up to `seconds` for the scan in hand. False if there was nothing to do."""
        if self._current and self._follow(*self._current, seconds):
            return True
        has_added = self._add_texts()
        return bool(self._start() or has_added)

    def close(self) -> None:
        """Keeps the pages that are done, and leaves the rest to whoever comes next."""
        if self._current:
            (scan, process), self._current = self._current, None
            process.close()
            self._ours(scan).update(texts=scan.texts, **leases.RELEASED)

    def _ours(self, scan: Scan) -> QuerySet[Scan]:
        return Scan.objects.filter(pk=scan.pk, lease_token=self._token)

    def _add_texts(self) -> bool:
        ready = scans.ready()
        ready = ready if self._job_id is None else ready.filter(job=self._job_id)
        for job_id in (ids := set(ready.values_list("job", flat=True)[:_CANDIDATES])):
            with contextlib.suppress(Job.DoesNotExist), working_on(job_id, db_clock.now()) as work:
                texts.add_ready(work)
        return bool(ids)

    def _start(self) -> bool:
        if self.problem or availability.problem_here():
            return False
        for job_id in (in_need := refetch.jobs_in_need(self._job_id)):
            with contextlib.suppress(Job.DoesNotExist), working_on(job_id, db_clock.now()) as work:
                refetch.ask(work)
        now, limits = db_clock.now(), settings.LIMITS
        for pk in (
            scans.queued(self._job_id).order_by("pk").values_list("pk", flat=True)[:_CANDIDATES]
        ):
            for scan in leases.take(Scan, [pk], self._token, now):
                # It may have been finished or deleted since it was listed.
                if (body := ScanBody.objects.filter(scan=scan).first()) is None:
                    leases.release(Scan, [pk], self._token)
                    continue
                pages = [n for n in scan.pages[: limits.ocr_pages] if str(n) not in scan.texts]
                order = OcrOrder(bytes(body.data), pages, settings.OCR_LANGUAGES, limits)
                self._current, self._failures = (scan, OcrProcess(order)), []
                self._saved_at = time.monotonic()
                return True
        return bool(in_need)

    def _follow(self, scan: Scan, process: OcrProcess, seconds: float) -> bool:
        """Takes the process's answers. False once the scan is out of hand."""
        for answer in process.answers(seconds):
            if not answer.number:
                self.problem = answer.problem
            elif answer.problem:
                self._failures.append(answer)
            else:
                scan.texts[str(answer.number)] = answer.text
        if self.problem:
            self.close()
        elif not process.left or len(self._failures) >= _MOST_FAILED_PAGES:
            self._finish(scan)
        elif process.has_ended:
            self._crashed(scan, process)
        elif time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._saved_at, until = time.monotonic(), db_clock.now() + leases.LENGTH
            if not self._ours(scan).update(texts=scan.texts, lease_until=until):
                self.close()
        return self._current is not None

    def _crashed(self, scan: Scan, process: OcrProcess) -> None:
        """A scan whose process was killed is taken up again, unless that keeps happening."""
        self._kills[scan.pk] += 1
        if (why := process.crash()) or self._kills[scan.pk] >= _MOST_KILLS:
            why = why or "The OCR process is killed each time, perhaps for lack of memory."
            self._failures.append(PageAnswer(process.left[0], problem=why))
            self._finish(scan)
        else:
            self.close()

    def _finish(self, scan: Scan) -> None:
        told = [f"Page {number}: {why}" for number, _, why in self._failures[:1]]
        if len(scan.pages) > (most := settings.LIMITS.ocr_pages):
            told.append(f"OCR reads at most {most:,} pages of a file ({variable('ocr_pages')}).")
        with transaction.atomic():
            if self._ours(scan).update(
                texts=scan.texts,
                is_finished=True,
                problem=" ".join(told),
                failed_under=availability.settings_in_force() if told else "",
            ):
                ScanBody.objects.filter(scan=scan).delete()
                scan.uses.update(stage=ScanStage.READY)
        self.has_finished_one = True
        self.close()
