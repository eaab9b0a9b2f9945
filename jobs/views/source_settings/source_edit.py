"""Adding, editing and deleting a content source."""

import contextlib
from functools import partial
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from jobs import tasks
from jobs.config import editors
from jobs.config.editors import NotForEditors
from jobs.config.sources import start_if_made_continuous, store, write
from jobs.config.start_addresses import read as start_addresses_in
from jobs.config.values import Invalid
from jobs.connectors import kind_name_for
from jobs.engine.diagnostics.connection_test import try_start_address
from jobs.engine.lifecycle import control
from jobs.engine.manage import sources
from jobs.forms.source import FORM_KEYS
from jobs.forms.source_kind import evident_kind
from jobs.models import ContentSource, Forecast
from jobs.policy.addresses.urls import folder_of, origin_of
from jobs.policy.common.teams import TeamRole
from jobs.store import db_clock
from jobs.views.access import NOT_IN_THE_AUDIENCE, privileges_of, require, sees_what_is_read
from jobs.views.editing import EditLock, exceeds_what_was_shown, note, recording
from jobs.views.politeness.quota import quotas_of
from jobs.views.shared import job_or_404, number_parameter, text_parameter
from jobs.views.source_settings import source_trial
from jobs.views.source_settings.application_rules import recognised_in
from jobs.views.source_settings.duplicate import OriginalSource
from jobs.views.source_settings.login import tell_of_connection
from jobs.views.source_settings.previewing import (
    confirmation_of,
    forecast_context,
    rehearsed_preview,
)
from jobs.views.source_settings.schedule import schedules_by_kind
from jobs.views.source_settings.source_editor import (
    ScreenSourceForm,
    SourceEditor,
    suggested_setting,
)

_LINES_SUGGESTED_BY = 1000


def source_add(request: HttpRequest, source_id: int | None = None) -> HttpResponse:
    """`source_id`: of the source to duplicate."""
    source = ContentSource()
    original = None if source_id is None else OriginalSource(request, source_id)
    template = "source_edit/duplicate.html" if original else "source_edit/page.html"
    if original and request.method != "POST":
        return render(request, template, {"editor": original.editor(), "original": original})
    if request.method != "POST" or "show-kind" in request.POST:
        editor = SourceEditor(None, source, initial=_opening_values(request), request=request)
        return render(request, template, {"editor": editor, "original": original})
    editor = SourceEditor(request.POST, source, request.FILES, request=request)
    clean, now = editor.clean, db_clock.now()
    if clean is None or "trial" in request.POST:
        context = {"editor": editor, "trial": clean and source_trial.run(request, source, clean)}
        return render(request, template, context | {"original": original})
    # Two sources on one database usually have different queries.
    twin = sources.starting_at(clean.start_addresses)
    if twin and (not editor.form.kind.address_setting or twin.settings == clean.own.settings):
        messages.info(request, f"“{twin.name}” starts there too, so search may find pages twice.")
    with recording(request, source):
        saved = store(source, clean, now)
        if original:
            original.carry_to(source, now)
        if "save_only" not in request.POST:
            control.start(saved.job.pk, now)
    if saved.remarks:
        messages.info(request, " ".join(saved.remarks))
    tasks.wake()
    if request.POST.get("save_only") == "schedules":
        return redirect(reverse("source_edit", args=[source.pk], fragment="schedules"))
    if request.POST.get("save_only") == "login" and source.traits.has_login:
        return redirect("source_login", source.pk)
    return redirect(source)


def _opening_values(request: HttpRequest) -> dict[str, str]:
    """From a link, or from the button that shows a kind's fields where no script does."""
    if request.method == "POST":
        values = {key: request.POST.get(key, "") for key in ("kind", "addresses")}
    else:
        kind, address = text_parameter(request, "kind"), text_parameter(request, "address")
        values = {"kind": kind, "addresses": address}
    return {key: value for key, value in values.items() if value}


def source_edit(request: HttpRequest, source_id: int) -> HttpResponse:
    job, source = job_or_404(source_id), ContentSource.objects.get(pk=source_id)
    editor = SourceEditor(request.POST or None, source, request.FILES, request=request)
    keys = (*FORM_KEYS, "start_addresses", "rules", *editor.form.kind.settings)
    edition = EditLock(request, job.source, keys)
    context: dict[str, Any] = {"editor": editor, "job": job, "tab": "settings"}
    context |= {"schedules": schedules_by_kind(job), "edition": edition, **quotas_of(job)}
    context["applications"] = recognised_in(request, job)
    if (clean := editor.clean) is None or edition.conflicts:
        return render(request, "source_edit/page.html", context)
    if "trial" in request.POST:
        context["trial"] = source_trial.run(request, source, clean)
        return render(request, "source_edit/page.html", context)
    confirmation = confirmation_of(request, clean)  # its repr holds no secret
    if not confirmation.is_given:
        shown = rehearsed_preview(request, job, partial(write, source, clean), confirmation)
        if shown["preview"].needs_confirming:
            return render(request, "source_edit/page.html", context | shown)
    staying = confirmation.staying if confirmation.is_given else None
    with edition.saving():
        saved = store(source, clean, db_clock.now(), staying)
    has_started = start_if_made_continuous(saved, db_clock.now())
    tasks.wake()
    told = "Saved. The continuous crawl has started." if has_started else "Saved."
    messages.success(request, " ".join([told, *saved.remarks]))
    if "test_connection" in request.POST and editor.form.has_credentials:
        job = job_or_404(source_id)
        tell_of_connection(request, job, try_start_address(job, clean.start_addresses[0]))
        note(request, job.source, "Test connection")
    return redirect(job.source)


def forecast_part(request: HttpRequest, forecast_id: int) -> HttpResponse:
    """Polled while a worker counts what an edit of a large source would do."""
    forecast = get_object_or_404(Forecast.objects.defer("question"), pk=forecast_id)
    if not sees_what_is_read(request, forecast.job.source.audience_in_force):
        raise PermissionDenied(NOT_IN_THE_AUDIENCE)
    context = forecast_context(forecast, text_parameter(request, "confirmation"))
    return render(request, "source_edit/forecast.html", context)


def _source_named_in(request: HttpRequest) -> ContentSource:
    """The source whose form sent the request, or a new one."""
    saved = ContentSource.objects.filter(pk=number_parameter(request, "source") or 0).first()
    if saved:
        require(request, saved, TeamRole.EDITOR)
    return saved or ContentSource()


@require_POST
def source_suggest(request: HttpRequest) -> HttpResponse:
    """As an address is typed or a kind chosen: its fields, and a crawl setting to suit it."""
    text, chosen = request.POST.get("addresses", ""), request.POST.get("kind", "")
    is_just_chosen = "is-just-chosen" in request.POST
    if chosen and not is_just_chosen:
        chosen = evident_kind(text.strip().partition("\n")[0]) or chosen
    form = ScreenSourceForm(_source_named_in(request), initial={"addresses": text, "kind": chosen})
    addresses = []
    if form.kind.traits.follows_links:  # other kinds may read a disk for an address
        with contextlib.suppress(Invalid):
            lines = form.lines[:_LINES_SUGGESTED_BY]
            typed = [line for _, line in lines if kind_name_for(line) == form.kind_name]
            addresses = start_addresses_in(typed)
    form.initial["crawl_setting"] = suggested_setting(addresses).value
    context = {
        "form": form,
        "is_suggested": request.POST.get("setting_is_suggested"),
        "addresses": addresses,
        "problem": form.address_problem if is_just_chosen else "",
        "more": len(addresses) - 1 + len(form.lines[_LINES_SUGGESTED_BY:]),
        "folder": origin_of(addresses[0]) + folder_of(addresses[0]) if addresses else "",
    }
    return render(request, "source_edit/suggestion.html", context)


@require_POST
def source_judge(request: HttpRequest) -> HttpResponse:
    """Which crawl rule decides an address, as it is typed."""
    context: dict[str, Any] = {}
    if typed := request.POST.get("probe", "").strip():
        editor = SourceEditor(request.POST, _source_named_in(request))
        try:
            editors.check_folders(privileges_of(request), (line for _, line in editor.form.lines))
            context["verdict"] = editor.judge(typed)
        except NotForEditors as error:
            context["problem"] = str(error)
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
