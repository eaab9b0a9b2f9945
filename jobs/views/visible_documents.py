"""The documents that a request may see. Screens and the API take theirs from here."""

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from jobs.models import Document, Job
from jobs.store import documents
from jobs.views.access import visible_to


def documents_of(request: HttpRequest, job: Job) -> QuerySet[Document]:
    """Those that the request may see."""
    return visible_to(request).rows(documents.of_job(job.pk), job.pk)


def document_or_404(request: HttpRequest, document_id: int) -> Document:
    """A hidden document is answered like one that does not exist."""
    found = visible_to(request).rows(Document.objects.select_related("job"))
    return get_object_or_404(found, pk=document_id)


def reason_for(request: HttpRequest, document: Document, job: Job) -> str:
    return visible_to(request).of_document(job.pk, document.reason(job.source.hop_limits))
