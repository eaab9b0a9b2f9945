"""Adding, editing and deleting a content source."""

import contextlib
import re
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from jobs import tasks
from jobs.engine.core.profiles import read_profile
from jobs.engine.diagnostics.trial_fetch import trial
from jobs.engine.lifecycle import control
from jobs.engine.manage import scope_preview, sources
from jobs.engine.manage.edit_preview import preview
from jobs.forms.source import JOB_SETTINGS, SourceEditor, SourceForm, suggested_setting
from jobs.models import ContentSource, Forecast
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import folder_of, origin_of
from jobs.policy.common.job_states import NotNow
from jobs.policy.imports.quota_list import numbered
from jobs.store import db_clock
from jobs.views.editing import EditLock, exceeds_what_was_shown, recording
from jobs.views.quota import quotas_of
from jobs.views.schedule import schedules_by_kind
from jobs.views.shared import job_or_404, number_in, number_parameter, text_parameter

_NOT_VALUES = re.compile(r"csrfmiddlewaretoken|confirmed|addresses|upload|probe|version|.*_FORMS")
_KEYS = (*SourceForm.Meta.fields, *JOB_SETTINGS, "start_addresses", "rules", "outputs")
_LINES_SUGGESTED_BY = 1000


def source_add(request: HttpRequest) -> HttpResponse:
    editor = SourceEditor(request.POST or None, ContentSource(), request.FILES)
    editor.source.initial["addresses"] = text_parameter(request, "address")
    context: dict[str, Any] = {"editor": editor, "roots": settings.FILE_ROOTS}
    if "trial" in request.POST and editor.is_valid():
        context["trial"] = _trial(editor)
    if not editor.is_valid() or "trial" in request.POST:
        return render(request, "source_edit/page.html", context)
    source, now = editor.source.instance, db_clock.now()
    if twin := sources.starting_at(editor.source.cleaned_data["addresses"]):
        messages.info(request, f"“{twin.name}” starts there too, so search may find pages twice.")
    with recording(request, source):
        job = editor.create(now)
        if "save_only" not in request.POST:
            control.start(job.pk, now)
    tasks.wake()
    if request.POST.get("save_only") == "schedules":
        return redirect(reverse("source_edit", args=[source.pk], fragment="schedules"))
    if request.POST.get("save_only") == "login":
        return redirect("source_login", source.pk)
    return redirect(source)


def _trial(editor: SourceEditor) -> list[Any]:
    with transaction.atomic():
        profile = read_profile(editor.create(db_clock.now()))
        transaction.set_rollback(True)
    return trial(profile, editor.source.cleaned_data["addresses"])


def source_edit(request: HttpRequest, source_id: int) -> HttpResponse:
    job = job_or_404(source_id)
    edition = EditLock(request, job.source, _KEYS)
    editor = SourceEditor(
        request.POST or None, ContentSource.objects.get(pk=source_id), request.FILES
    )
    context: dict[str, Any] = {"editor": editor, "job": job, "tab": "settings"}
    context |= {"roots": settings.FILE_ROOTS, "schedules": schedules_by_kind(job), **quotas_of(job)}
    context["edition"] = edition
    if not editor.is_valid() or edition.conflicts:
        return render(request, "source_edit/page.html", context)
    # A confirmation holds for the values that it was given for, and for the count that it showed.
    values = [item for item in request.POST.lists() if not _NOT_VALUES.fullmatch(item[0])]
    typed = str(digest(repr([sorted(values), editor.source.cleaned_data["addresses"]])))
    confirmed, _, shown = request.POST.get("confirmed", "").partition(":")
    if (
        confirmed != typed
        and (found := preview(job.source, editor.apply, db_clock.now())).needs_confirming
    ):
        tasks.wake()
        context |= {"preview": found, **_of_forecast(found.forecast, typed)}
        return render(request, "source_edit/page.html", context)
    staying = number_in(shown) if confirmed == typed else None
    with edition.saving(), sources.editing(job.source, db_clock.now(), staying):
        editor.apply()
    told = "Saved."
    if editor.job.cleaned_data["continuous"] and not job.continuous:
        with contextlib.suppress(NotNow):
            control.start(job.pk, db_clock.now())
            told = "Saved. The continuous crawl has started."
    tasks.wake()
    messages.success(request, told)
    return redirect(job.source)


def _of_forecast(forecast: Forecast | None, confirmation: str) -> dict[str, Any]:
    outlook = forecast and scope_preview.outlook_of(forecast)
    return {"forecast": forecast, "outlook": outlook, "confirmation": confirmation}


def forecast_part(request: HttpRequest, forecast_id: int) -> HttpResponse:
    """Polled while a worker counts what an edit of a large source would do."""
    forecast = get_object_or_404(Forecast.objects.defer("question"), pk=forecast_id)
    context = _of_forecast(forecast, text_parameter(request, "confirmation"))
    return render(request, "source_edit/forecast.html", context)


@require_POST
def source_suggest(request: HttpRequest) -> HttpResponse:
    """As an address is typed: how it is read, and the crawl setting that suits it."""
    lines = numbered(request.POST.get("addresses", ""))
    has_folders = SourceForm({"addresses": request.POST.get("addresses", "")}).has_folders
    try:
        addresses = [] if has_folders else sources.read_addresses(lines[:_LINES_SUGGESTED_BY])
    except ValidationError:
        addresses = []
    form = SourceForm(instance=ContentSource(crawl_setting=suggested_setting(addresses).value))
    context = {
        "form": form if request.POST.get("setting_is_suggested") else None,
        "addresses": addresses,
        "more": len(addresses) - 1 + len(lines[_LINES_SUGGESTED_BY:]),
        "has_folders": has_folders,
        "folder": origin_of(addresses[0]) + folder_of(addresses[0]) if addresses else "",
    }
    return render(request, "source_edit/suggestion.html", context)


@require_POST
def source_judge(request: HttpRequest) -> HttpResponse:
    """Which crawl rule decides an address, as it is typed."""
    saved = ContentSource.objects.filter(pk=number_parameter(request, "source") or 0).first()
    context: dict[str, Any] = {}
    if typed := request.POST.get("probe", "").strip():
        try:
            context["verdict"] = SourceEditor(request.POST, saved or ContentSource()).judge(typed)
        except ValidationError as error:
            context["problem"] = error.messages[0]
    return render(request, "source_edit/verdict.html", context)


def start_addresses(request: HttpRequest, source_id: int) -> HttpResponse:
    addresses = job_or_404(source_id).source.start_addresses.values_list("address", flat=True)
    text = "".join(f"{address}\n" for address in addresses)
    return HttpResponse(text, "text/plain", headers={"Content-Disposition": "attachment"})


def source_delete(request: HttpRequest, source_id: int) -> HttpResponse:
    job = job_or_404(source_id)
    has_grown = exceeds_what_was_shown(request, job.indexed)
    if request.method != "POST" or has_grown:
        context = {"job": job, "tab": "settings", "has_grown": has_grown}
        return render(request, "source_edit/delete.html", context)
    with recording(request, job.source):
        sources.delete(job.source, db_clock.now())
    tasks.wake()
    messages.success(request, f"“{job.source.name}” is out of search, and is being deleted.")
    return redirect("sources")
