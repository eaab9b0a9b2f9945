"""The OCR queue's tables.

A scan's row is locked after its job's row and before its uses. Scans are locked in order of key.
"""

from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum

from jobs.models import DocumentText, ReplacedVersion, Scan, ScanBody, ScanUse
from jobs.models.scan import ScanStage
from jobs.policy.content.scans import FoundScan
from jobs.store import bulk, prepared

_CHUNK = 500
# The lists that the job's page links to.
KINDS = {
    "waiting": Q(stage__in=[ScanStage.WAITING, ScanStage.ASKED, ScanStage.READY]),
    "failed": Q(stage=ScanStage.DONE) & ~Q(scan__problem=""),
    "recognised": Q(stage=ScanStage.DONE, scan__problem=""),
}


def _is_current() -> Q:
    has_text = Exists(DocumentText.objects.filter(document=OuterRef("document")))
    return Q(has_text, document__fingerprint=F("fingerprint"))


def uses(job_id: int | None = None) -> QuerySet[ScanUse]:
    """The uses by the versions that are stored now, in one job or in all."""
    current = ScanUse.objects.filter(_is_current())
    return current if job_id is None else current.filter(stage__in=ScanStage.values, job=job_id)


def of_kind(kind: str) -> Q:
    """A condition for the documents with a scan of one of the `KINDS`."""
    own = uses().filter(KINDS.get(kind, Q(pk=None)), document=OuterRef("pk"))
    return Q(Exists(own))


_has_uses = prepared.exists(uses)


def census(job_id: int) -> dict[str, int]:
    """By kind, how many documents have such a scan."""
    if not _has_uses(job_id):
        return {}
    by_kind = {kind: uses(job_id).filter(condition) for kind, condition in KINDS.items()}
    return {kind: found.values("document").distinct().count() for kind, found in by_kind.items()}


def are_unfinished() -> bool:
    return ScanUse.objects.filter(KINDS["waiting"]).exists()


def ready() -> QuerySet[ScanUse]:
    """Those whose text is to be added. An archive waits for all its scans, and is sent once."""
    same = ScanUse.objects.filter(
        document=OuterRef("document"), fingerprint=OuterRef("fingerprint")
    )
    unfinished = same.exclude(stage__in=[ScanStage.READY, ScanStage.DONE])
    return uses().filter(~Exists(unfinished), stage=ScanStage.READY)


def queued(job_id: int | None = None) -> QuerySet[ScanBody]:
    """The stored bytes that a document waits for."""
    own = uses().filter(scan=OuterRef("pk"))
    return ScanBody.objects.filter(Exists(own if job_id is None else own.filter(job=job_id)))


def queued_bytes(job_id: int) -> int:
    """It counts those of replaced versions too, which stay until the next sweep."""
    own = ScanUse.objects.filter(scan=OuterRef("pk"), job=job_id)
    return ScanBody.objects.filter(Exists(own)).aggregate(all=Sum("size"))["all"] or 0


def unstored(job_id: int) -> QuerySet[ScanUse]:
    """The waiting uses whose bytes were not kept, and have not been asked for."""
    is_stored = Exists(ScanBody.objects.filter(scan=OuterRef("scan")))
    return uses().filter(~is_stored, stage=ScanStage.WAITING, job=job_id, document__in_scope=True)


def lock_or_add(found: Mapping[str, FoundScan]) -> dict[str, Scan]:
    """The scans with these keys. Until the transaction ends, none is finished or deleted."""
    bulk.insert(
        Scan,
        ["key", "size", "pages", "texts", "lease_token", "lease_machine"],
        [(key, len(found[key].body), found[key].pages, {}, "", "") for key in sorted(found)],
        on_conflict='("key") DO UPDATE SET size = excluded.size',
    )
    return Scan.objects.in_bulk(found, field_name="key")


def forget_replaced(job_id: int) -> bool:
    """Deletes a chunk of the uses by versions that cannot return. False if there were none."""
    kept = ReplacedVersion.objects.filter(
        document=OuterRef("document"), fingerprint=OuterRef("fingerprint")
    )
    of_job = ScanUse.objects.filter(stage__in=ScanStage.values, job=job_id)
    outdated = of_job.filter(~Exists(uses().filter(pk=OuterRef("pk"))), ~Exists(kept))
    return _forget(list(outdated.values_list("id", "scan")[:_CHUNK]))


def forget_documents(ids: Collection[int]) -> None:
    _forget(list(ScanUse.objects.filter(document__among=ids).values_list("id", "scan")))


def _forget(found: list[tuple[Any, ...]]) -> bool:
    """Deletes uses, given with their scans' ids, and the scans that no other use needs."""
    if not found:
        return False
    scans = Scan.objects.filter(id__among={scan for _, scan in found})
    list(scans.select_for_update().order_by("key").values_list("id"))
    ScanUse.objects.filter(id__among=[pk for pk, _ in found]).delete()
    unused = list(scans.filter(uses=None).values_list("id", flat=True))
    ScanBody.objects.filter(scan__among=unused).delete()
    Scan.objects.filter(id__among=unused).delete()
    return True
