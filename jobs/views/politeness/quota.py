"""The quota sites, and their editors: one at a time, or all as a list."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

from jobs import tasks
from jobs.engine.manage import quotas
from jobs.forms.quota import QuotaForm, QuotaListForm
from jobs.models import Job, Quota, RulebookState
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import server_of
from jobs.policy.common.text import amount
from jobs.store import db_clock
from jobs.store.address_filter import holding
from jobs.views.editing import EditLock, note
from jobs.views.shared import (
    is_htmx,
    job_or_404,
    number_parameter,
    page_of,
    render_live,
    text_parameter,
)

_MOST_SHOWN = 20
# A small installation is counted before the page returns. A worker does the rest of a large one.
_COUNT_SECONDS = 0.5


def quota_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        quotas.count_again()
        note(request, Quota, "Count again")
        _take_effect()
        return redirect(request.get_full_path())
    q = text_parameter(request, "q")
    page = page_of(request, Quota.objects.filter(holding(q, "site")))
    rows, state = quotas.usages(page.rows, db_clock.now()), RulebookState.objects.first()
    counting = quotas.counting().exists()
    context = {"page": page, "rows": rows, "q": q, "state": state, "counting": counting}
    live = counting or any(row.waiting and row.is_free for row in rows)
    return render_live(request, "quota", context, live, expecting=bool(rows))


def quotas_of(job: Job) -> dict[str, Any]:
    """For a source's settings."""
    lines = quotas.touching(job)
    shown = list(Quota.objects.filter(key__among=[line.key for line in lines[:_MOST_SHOWN]]))
    return {
        "quotas": quotas.usages(shown, db_clock.now()),
        "more_quotas": len(lines) - len(shown),
    }


def quota_edit(request: HttpRequest, quota_id: int | None = None) -> HttpResponse:
    """With `?source=`, it is a dialog on that source's settings."""
    quota = None if quota_id is None else get_object_or_404(Quota, pk=quota_id)
    job = job_or_404(pk) if (pk := number_parameter(request, "source")) else None
    start = job.source.start_addresses.first() if job else None
    site = server_of(start.address) if start else text_parameter(request, "site")
    edition = EditLock(request, Quota, [quota.site] if quota else [])
    form = QuotaForm(request.POST or None, quota, site)
    context = {"form": form, "quota": quota, "edition": edition, "back": _back(job)}
    if quota and "delete" in request.POST and not edition.conflicts:
        with edition.saving():
            quotas.delete(quota, db_clock.now())
        tasks.wake()
        return _done(request, job, f"{quota} is deleted.")
    if form.is_valid() and not edition.conflicts:
        context |= (question := _question(request, quotas.changes_for([form.line], replace=False)))
        if not question:
            with edition.saving():
                quotas.save(form.line, db_clock.now(), quota)
            _take_effect()
            return _done(request, job, f"{form.line} is in force.{_matches(form.line.key)}")
    response = render(request, f"quota/{'editor' if is_htmx(request) else 'edit'}.html", context)
    add_never_cache_headers(response)
    return response


def quota_paste(request: HttpRequest) -> HttpResponse:
    edition = EditLock(request, Quota)
    if request.method == "POST":
        form = QuotaListForm(request.POST, request.FILES)
    else:
        form = QuotaListForm(initial={"text": "".join(f"{q}\n" for q in Quota.objects.all())})
    context = {"form": form, "edition": edition, "back": _back(None)}
    if not form.is_valid() or edition.conflicts:
        return render(request, "quota/paste.html", context)
    if question := _question(request, quotas.changes_for(form.lines, replace=True)):
        return render(request, "quota/paste.html", context | question)
    with edition.saving():
        changes = quotas.save_list(form.lines, replace=True, now=db_clock.now())
    _take_effect()
    lines = amount(len(form.lines), "line")
    messages.success(request, f"Saved {lines}: {changes}. Running jobs follow within seconds.")
    return redirect("quotas")


def _question(request: HttpRequest, changes: quotas.QuotaChanges) -> dict[str, Any]:
    """For quota/question.html, unless these very lines have been confirmed."""
    added, changed, removed = changes
    banned = [line for line in (*added, *(new for _, new in changed)) if line.per_hour is None]
    confirmation = str(digest(repr([line.key for line in (*removed, *banned)])))
    if (removed or banned) and request.POST.get("confirmed") != confirmation:
        return {"removed": removed, "banned": banned, "confirmation": confirmation}
    return {}


def _take_effect() -> None:
    quotas.count_matches(_COUNT_SECONDS)
    tasks.wake()


def _matches(key: int) -> str:
    if quotas.counting().exists() or not (quota := Quota.objects.filter(key=key).first()):
        return " The addresses that it matches are being counted."
    return f" It matches {amount(quota.matches, 'known address', 'known addresses')}."


def _back(job: Job | None) -> str:
    return (
        reverse("source_edit", args=[job.source_id], fragment="quotas")
        if job
        else reverse("quotas")
    )


def _done(request: HttpRequest, job: Job | None, told: str) -> HttpResponse:
    if job and is_htmx(request):
        return render(request, "quota/done.html", {"job": job, "told": told, **quotas_of(job)})
    messages.success(request, told)
    return redirect(_back(job))
