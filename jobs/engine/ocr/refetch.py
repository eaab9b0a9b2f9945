"""Fetching again the scans whose bytes were not kept, once OCR can turn to them."""

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import transitions
from jobs.engine.lifecycle import check_now, control
from jobs.models import Crawl, Document, Job, ScanUse
from jobs.models.scan import ScanStage
from jobs.policy.common.job_states import JobState
from jobs.store import scans

_MOST_ASKED = 1000


def jobs_in_need(job_id: int | None = None) -> list[int]:
    """The jobs with no scan queued or on its way, and others left. None is paused or stopped."""
    waiting = ScanUse.objects.filter(stage=ScanStage.WAITING, job=OuterRef("pk"))
    was_stopped = Q(last_crawl__ending=Crawl.Ending.STOPPED)
    may_fetch = Q(state=JobState.RUNNING) | (Q(state=JobState.IDLE) & ~was_stopped)
    jobs = Job.objects.filter(Exists(waiting), may_fetch)
    ids = (jobs if job_id is None else jobs.filter(pk=job_id)).values_list("pk", flat=True)
    return [pk for pk in ids if _is_in_need(pk)]


def _is_in_need(job_id: int) -> bool:
    is_served = scans.queued(job_id).exists() or _on_their_way(job_id).exists()
    return not is_served and scans.unstored(job_id).exists()


def _on_their_way(job_id: int) -> QuerySet[ScanUse]:
    asked = scans.uses().filter(stage=ScanStage.ASKED, job=job_id, job__crawl__isnull=False)
    return asked.filter(document__in_scope=True, document__due_at__isnull=False)


def ask(work: UnitOfWork) -> None:
    """Makes as many of the job's scans due as its queue holds. An idle job checks only those.

    A document whose fetch fails is not asked for again. The next crawl downloads it.
    """
    if not jobs_in_need(work.job.pk):
        return
    room, chosen = settings.LIMITS.ocr_queue_mb * 2**20, {}
    rows = scans.unstored(work.job.pk).order_by("id")
    for scan, document_id, size in rows.values_list("scan", "document", "scan__size")[:_MOST_ASKED]:
        if room > 0 and scan not in chosen:
            chosen[scan], room = document_id, room - size
    asked = scans.uses().filter(document__among=chosen.values(), stage=ScanStage.WAITING)
    asked.update(stage=ScanStage.ASKED)
    if work.unfinished is None:
        control.start_partial_crawl(work)
    for document in work.load(Document.objects.filter(id__among=chosen.values())):
        transitions.distrust(document)
    check_now.put_first(work, list(chosen.values()))
