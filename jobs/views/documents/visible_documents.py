"""The documents that a request may see. Screens and the API take theirs from here."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from jobs.engine.ocr import status
from jobs.models import Document, Job
from jobs.store import db_clock, documents
from jobs.views.access import visible_to


def documents_of(request: HttpRequest, job: Job) -> QuerySet[Document]:
    """Those that the request may see."""
    return visible_to(request).rows(documents.of_job(job.pk), job.pk)


def document_or_404(request: HttpRequest, document_id: int) -> Document:
    """A hidden document is answered like one that does not exist."""
    found = visible_to(request).rows(Document.objects.select_related("job"))
    return get_object_or_404(found, pk=document_id)


def reason_for(request: HttpRequest, document: Document, job: Job) -> str:
    return reasons_for(request, [document], job)[document.pk]


def reasons_for(request: HttpRequest, found: Sequence[Document], job: Job) -> dict[int, str]:
    """By id, why each document is in its state, and how its OCR stands."""
    of_ocr = status.sentences([document.pk for document in found], db_clock.now())
    visible, limits = visible_to(request), job.source.hop_limits
    return {
        d.pk: f"{visible.of_document(job.pk, d.reason(limits))} {of_ocr.get(d.pk, '')}".strip()
        for d in found
    }
