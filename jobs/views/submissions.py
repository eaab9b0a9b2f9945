"""A form takes effect once, however often a double click, a reload or Back sends it.

Django masks the CSRF token anew for each page. So two requests with the same token and the same
values come from one form, and no template needs a field for this.
"""

import hashlib
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from jobs.models import HistoryEntry, Submission
from jobs.sealing import sealed, unsealed
from jobs.store import db_clock
from jobs.views.access import has_acted
from jobs.views.shared import is_htmx

View = Callable[[HttpRequest], HttpResponse]

# The browser shows only the answer to its last request, so within this time that is the first's.
DOUBLE_CLICK = timedelta(seconds=3)
LONGEST_WAIT = timedelta(minutes=1)
_UNFINISHED = {
    "heading": "This form was sent before",
    "exception": "That has not ended, so look whether it has taken effect.",
}


class StoredResponse(NamedTuple):
    """A redirect with the messages for the next page, or a page. Neither, if the view failed.

    `last_entry`: the history's, once the form had taken effect.
    """

    location: str
    page: str
    told: list[tuple[int, str]]
    last_entry: int


def only_once(get_response: View) -> View:
    def middleware(request: Any) -> HttpResponse:
        if not _is_a_form(request):
            return get_response(request)
        # An answer may show a new token. It is sealed with this, which is stored nowhere.
        fingerprint = _fingerprint(request)
        digest = hashlib.sha256(fingerprint.encode()).hexdigest()
        while True:
            now = db_clock.now()
            submission, is_first = Submission.objects.get_or_create(
                digest=digest, defaults={"user": request.user, "at": now}
            )
            if is_first:
                response = get_response(request)
                _keep(submission, _answer_in(request, response), fingerprint)
                return response
            if stored := unsealed(submission.answer, fingerprint):
                answer = StoredResponse(**stored)
                is_soon = abs(now - submission.at) < DOUBLE_CLICK
                is_a_double_click = is_soon and answer.last_entry == _last_entry()
                if is_a_double_click or "version" not in request.POST:
                    return _repeat(request, submission, answer, is_a_double_click)
                submission.delete()  # an editor tells by itself what has been saved since
            elif abs(now - submission.at) > LONGEST_WAIT:
                return render(request, "409.html", _UNFINISHED, status=409)
            else:
                time.sleep(0.1)

    return middleware


def _is_a_form(request: Any) -> bool:
    """What htmx sends for a preview or a test changes nothing."""
    return (
        request.method == "POST"
        and request.user.is_authenticated
        and not (request.htmx and request.htmx.target != "dialog")
        and len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH
    )


def _fingerprint(request: Any) -> str:
    sent = (request.user.pk, request.get_full_path(), sorted(request.POST.lists()))
    fingerprint = hashlib.sha256(ascii(sent).encode())
    for _, file in sorted(request.FILES.items()):
        for chunk in file.chunks():
            fingerprint.update(chunk)
        file.seek(0)
    return fingerprint.hexdigest()


def _answer_in(request: HttpRequest, response: HttpResponse) -> StoredResponse | None:
    """None if the form was refused or only checked, so that it may be sent again."""
    location = response.get("Location", "")
    told = _waiting_messages(request) if location else []
    if has_acted(request) or (location and messages.ERROR not in dict(told)):
        page = response.content.decode() if response.status_code == 200 else ""
        return StoredResponse(location, page, told, _last_entry())
    return None


def _last_entry() -> int:
    return HistoryEntry.objects.order_by("-id").values_list("id", flat=True).first() or 0


def _waiting_messages(request: HttpRequest) -> list[tuple[int, str]]:
    storage: Any = messages.get_messages(request)
    waiting = [(message.level, str(message)) for message in storage]
    storage.used = False
    return waiting


def _keep(submission: Submission, answer: StoredResponse | None, fingerprint: str) -> None:
    row = Submission.objects.filter(pk=submission.pk)
    if answer:
        row.update(at=db_clock.now(), answer=sealed(answer._asdict(), fingerprint))
    else:
        row.delete()


def _repeat(
    request: HttpRequest, first: Submission, answer: StoredResponse, is_a_double_click: bool
) -> HttpResponse:
    if answer.page and (is_a_double_click or is_htmx(request)):
        add_never_cache_headers(response := HttpResponse(answer.page))
        return response
    notice = (
        f"You sent this form at {timezone.localtime(first.at):%H:%M} already, so nothing was done "
        "again. To repeat it, open the form anew."
    )
    told = [(messages.INFO, notice)]
    waiting = _waiting_messages(request)
    for level, text in answer.told if answer.location and is_a_double_click else told:
        if (level, text) not in waiting:
            messages.add_message(request, level, text)
    return HttpResponseRedirect(answer.location or request.get_full_path())
