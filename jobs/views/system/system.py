"""The workers, the history, and retention."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from jobs.config import history
from jobs.engine.core import workers
from jobs.models import ContentSource, HistoryEntry, Retention
from jobs.store import db_clock
from jobs.store.address_filter import holding
from jobs.views import csv_export
from jobs.views.access import role_of, visible_to
from jobs.views.editing import EditLock
from jobs.views.shared import job_or_404, page_of, render_live, text_parameter
from jobs.views.source_settings import undo

RetentionForm = forms.modelform_factory(
    Retention, fields=["log_days", "history_days", "search_days"]
)


def worker_list(request: HttpRequest) -> HttpResponse:
    rows = workers.statuses(db_clock.now())
    ticks = (row.worker.ticked_at for row in rows if row.worker and row.worker.ticked_at)
    context = {"rows": rows, "ticked_at": max(ticks, default=None), "tab": "workers"}
    return render_live(request, "workers", context, any(row.holds for row in rows), expecting=True)


def history_page(request: HttpRequest, source_id: int | None = None) -> HttpResponseBase:
    job, q = job_or_404(source_id) if source_id else None, text_parameter(request, "q")
    found = history.of(ContentSource(pk=source_id)) if job else HistoryEntry.objects.all()
    found = history.open_to(role := role_of(request), found)
    visible = visible_to(request)
    if q:
        found = found.filter(holding(q, "who", "subject", "action"))
    if csv_export.wants_csv(request):
        header = ["time", "who", "through", "subject", "action", "key", "old", "new"]
        chunks = (
            [
                (e.at, e.who, e.through, e.subject, e.action, *difference)
                for e in chunk
                for difference in history.shown_to(role, visible, e) or [("", "", "")]
            ]
            for chunk in csv_export.by_key(found)
        )
        return csv_export.as_csv("history", header, chunks)
    page = page_of(request, found, newest_first=True)
    context = {
        "page": page,
        "rows": [(entry, history.shown_to(role, visible, entry)) for entry in page.rows],
        **undo.offered_among(request, page.rows),
        "q": q,
        "job": job,
        "tab": "history",
    }
    context["base"] = "source_base.html" if job else "system/base.html"
    return render(request, "system/history.html", context)


def retention_page(request: HttpRequest) -> HttpResponse:
    form = RetentionForm(request.POST or None, instance=Retention.current())
    edition = EditLock(request, form.instance)
    if not form.is_valid() or edition.conflicts:
        context = {"form": form, "edition": edition, "tab": "retention"}
        return render(request, "system/retention.html", context)
    Retention.objects.get_or_create(pk=1)
    with edition.saving():
        form.save()
    messages.success(request, "Saved. What is older is deleted within a quarter of an hour.")
    return redirect("retention")
