"""A source's login, and “Test connection”."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from jobs import tasks
from jobs.config import audiences, history
from jobs.config.editors import NotForEditors
from jobs.engine.diagnostics.connection_test import ConnectionTest, try_connection
from jobs.engine.manage import sources
from jobs.forms.login import LoginForm
from jobs.forms.source_settings import AUDIENCE_KEYS
from jobs.models import Job, Login
from jobs.policy.addresses.urls import AddressError, name_of, server_of, typed_on
from jobs.policy.common.roles import Role
from jobs.store import db_clock
from jobs.store.trimming import WITHHELD
from jobs.views.access import role_of, sees_what_is_read
from jobs.views.editing import EditLock, note
from jobs.views.shared import job_or_404
from jobs.views.source_settings.login_audience import LoginAudienceForm


@never_cache
@sensitive_post_parameters()
def source_login(request: HttpRequest, source_id: int) -> HttpResponse:
    job, action = job_or_404(source_id), request.POST.get("action")
    start = job.source.start_addresses.values_list("address", flat=True).first() or ""
    context: dict[str, Any] = {"tab": "login", "address": request.POST.get("address") or start}
    data = request.POST if action in ("save", "test") else None
    form = LoginForm(data, request.FILES or None, instance=_login(job))
    audience = LoginAudienceForm(job.source, data)
    edition = EditLock(request, job.source, ["login", *AUDIENCE_KEYS])
    try:
        if action == "trust":
            _trust(request, job, edition)
        elif form.is_valid() and audience.is_valid() and not edition.conflicts:
            # An editor cannot send stored credentials to a start address that was added since.
            keeps_origins = role_of(request) != Role.ADMINISTRATOR and form.keeps_secrets
            _edit(request, job, edition, partial(form.apply, keeps_origins), audience.apply)
            for remark in audiences.remarks(audience.source, job.source, audience.answer()):
                messages.info(request, remark)
    except NotForEditors as error:
        context["refusal"] = str(error)
    if not (form.errors or audience.errors or edition.conflicts or "refusal" in context):
        job, edition.version = job_or_404(source_id), history.version_of(job.source)
        form, audience = LoginForm(instance=_login(job)), LoginAudienceForm(job.source)
        if action in ("test", "trust") and job.source.traits.has_login:
            if sees_what_is_read(request, job.source.audience_in_force):
                context |= _test(job, start, context["address"])
            else:
                tell_of_connection(request, job, try_connection(job, start))
            note(request, job.source, "Test connection")
    context |= {"job": job, "form": form, "audience": audience, "edition": edition}
    return render(request, "login/page.html", context)


def tell_of_connection(request: HttpRequest, job: Job, test: ConnectionTest) -> None:
    """A verdict may quote what was read, so it is for the source's audience."""
    told = "The connection works." if test.works else f"The connection has failed. {WITHHELD}"
    is_shown = sees_what_is_read(request, job.source.audience_in_force)
    (messages.success if test.works else messages.error)(
        request, test.verdict if is_shown else told
    )


def _login(job: Job) -> Login:
    return Login.objects.filter(source=job.source).first() or Login(source=job.source)


def _edit(request: HttpRequest, job: Job, edition: EditLock, *edits: Callable[[], None]) -> None:
    with edition.saving(), sources.editing(job.source, db_clock.now()) as work:
        for edit in edits:
            edit()
    tasks.wake()
    has_changed = work.job.generation != job.generation and job.last_crawl_id
    follows = " The credentials changed, so a full crawl is due." if has_changed else ""
    messages.info(request, f"Saved.{follows}")


def _trust(request: HttpRequest, job: Job, edition: EditLock) -> None:
    origin, _, fingerprint = request.POST.get("certificate_of", "").partition(" ")
    if re.fullmatch(r"https://[!-~]+ [0-9a-f]{64}", f"{origin} {fingerprint}"):
        (login := _login(job)).trusted[origin] = fingerprint
        _edit(request, job, edition, login.save)


def _test(job: Job, start: str, typed: str) -> dict[str, Any]:
    is_a_word = re.fullmatch(r"[\w-]+", typed) and typed.lower() != name_of(server_of(start))
    try:
        test = try_connection(job, typed_on(start, f"/{typed}" if is_a_word else typed))
    except AddressError as error:
        return {"address_error": str(error)}
    return {"test": test, "fingerprint": bytes.fromhex(test.fingerprint).hex(":").upper()}
