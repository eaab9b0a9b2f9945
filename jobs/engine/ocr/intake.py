"""Taking in the scans of a batch of documents, while the batch is saved.

A document's fingerprint covers its scans' bytes, and not their recognised text. So the same bytes
never count as a change, and leave the stored text alone.
"""

from collections.abc import Mapping, Sequence

from django.conf import settings

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.ocr import availability, texts
from jobs.models import Document, Scan, ScanBody, ScanUse
from jobs.models.scan import ScanStage
from jobs.policy.content.results import Page
from jobs.policy.content.scans import FoundScan
from jobs.store import scans


def take_in(
    work: UnitOfWork, read: Sequence[tuple[Document, Page]], to_write: Mapping[int, Page]
) -> dict[int, Page]:
    """Queues the scans of pages that have been read.

    Returns those of the pages that are in `to_write`, with the text that is recognised already.
    """
    if not read:
        return {}
    found = {scan.key: scan for _, page in read for scan in page.scans}
    known = scans.lock_or_add(found)
    _reopen([scan for scan in known.values() if scan.problem])
    versions = {document.pk: page.fingerprint for document, page in read}
    earlier = list(ScanUse.objects.filter(document__among=versions).defer("added"))
    asked = {use.document_id for use in earlier if use.stage == ScanStage.ASKED}
    same = [use for use in earlier if use.fingerprint == versions[use.document_id]]
    ScanUse.objects.filter(id__among=[u.pk for u in same if u.document_id in to_write]).delete()
    if asked:
        answered = ScanUse.objects.filter(id__among=[u.pk for u in same], stage=ScanStage.ASKED)
        answered.update(stage=ScanStage.WAITING)

    completed, uses = {}, []
    for document, page in read:
        if document.pk in to_write:
            own = [_use(document, page, scan, known[scan.key]) for scan in page.scans]
            completed[document.pk] = texts.completed(document, page, own)
            uses += own
    ScanUse.objects.bulk_create(uses)
    wanted = {scan.key for document, page in read if document.pk in asked for scan in page.scans}
    _store(work, [(row, found[key]) for key, row in known.items() if not row.is_finished], wanted)
    return completed


def _use(document: Document, page: Page, found: FoundScan, scan: Scan) -> ScanUse:
    return ScanUse(
        document_id=document.pk,
        job_id=document.job_id,
        scan=scan,
        fingerprint=page.fingerprint,
        stage=ScanStage.READY if scan.is_finished else ScanStage.WAITING,
        name=found.name,
        added=[],
    )


def _reopen(failed: Sequence[Scan]) -> None:
    """Gives the pages that failed another try, if the settings have changed since."""
    for scan in failed:
        if scan.is_finished and scan.failed_under != availability.settings_in_force():
            scan.is_finished, scan.problem = False, ""
            scan.save(update_fields=["is_finished", "problem"])
            scan.uses.update(stage=ScanStage.WAITING)


def _store(work: UnitOfWork, waiting: Sequence[tuple[Scan, FoundScan]], wanted: set[str]) -> None:
    """Keeps the bytes that were asked for, and others while the job's queue has room.

    `engine.ocr.refetch` has the rest fetched again when their time has come.
    """
    stored = ScanBody.objects.filter(scan__among=[row.pk for row, _ in waiting])
    have = set(stored.values_list("scan", flat=True))
    if not (waiting := [(row, found) for row, found in waiting if row.pk not in have]):
        return
    is_possible = not (availability.problem_here() and availability.problem(work.now))
    room = settings.LIMITS.ocr_queue_mb * 2**20 - scans.queued_bytes(work.job.pk)
    for row, found in waiting:
        if row.key in wanted or (is_possible and room > 0):
            ScanBody.objects.create(scan=row, size=row.size, data=found.body)
            room -= row.size
