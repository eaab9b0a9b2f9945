"""A document's last change, for its page and for the API."""

from datetime import datetime
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from jobs.models import DocumentText
from jobs.policy.content.word_difference import WordDifference, word_difference
from jobs.store import previous_texts
from jobs.views.access import visible_to
from jobs.views.documents.visible_documents import document_or_404
from jobs.views.editing import note


class LastChange(NamedTuple):
    at: datetime
    title: WordDifference
    text: WordDifference
    shows_old_words: bool

    @property
    def added(self) -> int:
        return self.title.added + self.text.added

    @property
    def removed(self) -> int:
        return self.title.removed + self.text.removed


def last_change(request: HttpRequest, content: DocumentText | None) -> LastChange | None:
    """For a text that the request may see.

    Only an administrator gets the removed words. They may have been removed because they were
    secret, or written when fewer people could open the document, and nothing tells us which.
    """
    if not (content and (earlier := previous_texts.of(content.pk))):
        return None
    title = word_difference(earlier.title, content.title)
    text = word_difference(earlier.text, content.text)
    if not (shows_old_words := visible_to(request).reader.sees_everything):
        title, text = title.without_old_words(), text.without_old_words()
    return LastChange(earlier.replaced_at, title, text, shows_old_words)


def forget_version(request: HttpRequest, document_id: int) -> HttpResponse:
    document = document_or_404(request, document_id)
    if request.method == "POST":
        previous_texts.forget([document.pk])
        note(request, document.job.source, f"Delete the earlier version of document {document.pk}")
        messages.success(request, "The earlier version is deleted.")
    return redirect(document)
