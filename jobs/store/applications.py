"""The known applications that a job's crawls have recognised."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, QuerySet

from jobs.extract.applications import known
from jobs.models import Document, RecognisedApplication
from jobs.policy.scope.applications import Sighting, outermost
from jobs.policy.scope.crawl_rules import Scope

_MOST = 10


def of_job(job_id: int) -> QuerySet[RecognisedApplication]:
    """`is_current`: the page that it was recognised in still belongs to the source."""
    page = Document.objects.filter(job=job_id, key=OuterRef("document_key"), in_scope=True)
    rows = RecognisedApplication.objects.filter(job=job_id, key__in=list(known()))
    return rows.annotate(is_current=Exists(page))


def folder_titles(row: RecognisedApplication) -> QuerySet[Document, tuple[str, str]]:
    """The address and the title of each indexed folder in the application's home."""
    inside = Document.objects.filter(job=row.job_id, address__startswith=row.sighting.home)
    folders = inside.filter(indexed=True, address__endswith="/", content__isnull=False)
    return folders.values_list("address", "content__title")


def note(job_id: int, sightings: Iterable[Sighting], scope: Scope) -> None:
    """Stores each installation once. Call it under the job's lock."""
    if not (found := outermost(one for one in sightings if scope.names(one.address))):
        return
    rows = list(of_job(job_id))
    for sighting in found:
        if any(not row.is_offered and row.sighting.covers(sighting) for row in rows):
            continue
        for row in [row for row in rows if row.is_offered and _replaces(sighting, row)]:
            rows.remove(row)
            row.delete()
        if len(rows) < _MOST and not any(row.sighting.covers(sighting) for row in rows):
            key, address, places = sighting
            page = {"address": address, "document_key": scope.identity.key(address)}
            rows.append(
                RecognisedApplication.objects.create(job_id=job_id, key=key, places=places, **page)
            )


def _replaces(sighting: Sighting, row: RecognisedApplication) -> bool:
    if not getattr(row, "is_current", True):
        return True
    tells_more = not row.sighting.covers(sighting) or len(sighting.places) > len(row.places)
    return sighting.covers(row.sighting) and tells_more
