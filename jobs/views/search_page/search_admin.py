"""The search's reports, synonyms, promoted results and settings."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from jobs.engine.search import promotions, query_log
from jobs.engine.search.query_log import QueryReport
from jobs.forms.search import PromotedResultForm, SearchSettingsForm, SynonymsForm
from jobs.models import PromotedResult, Retention, SearchSettings, SynonymList
from jobs.policy.common.text import amount
from jobs.store import db_clock
from jobs.store.address_filter import holding
from jobs.store.trimming import PublicTrimming
from jobs.views import csv_export
from jobs.views.editing import EditLock
from jobs.views.shared import PAGE_SIZE, number_parameter, page_of, text_parameter

_REPORTS = {
    QueryReport.COMMONEST: "Commonest",
    QueryReport.NOTHING: "Found nothing",
    QueryReport.PARTLY: "No hit had every word",
}
_PERIODS = {1: "Today", 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year"}
_COLUMNS = {
    "query": "query",
    "total": "searches",
    "nothing": "found nothing",
    "partly": "no hit had every word",
    "visitors": "by visitors",
}


def _render(request: HttpRequest, template: str, part: str, **context: Any) -> HttpResponse:
    context |= {"tab": "search", "part": part}
    return render(request, f"search_admin/{template}.html", context)


def report_page(request: HttpRequest) -> HttpResponseBase:
    asked = text_parameter(request, "report")
    kind = QueryReport(asked) if asked in _REPORTS else QueryReport.COMMONEST
    days = number_parameter(request, "days") or 0
    days = days if days in _PERIODS else 30
    rows = query_log.report(kind, days, db_clock.now())
    if csv_export.wants_csv(request):
        cells = [[row[column] for column in _COLUMNS] for row in rows]
        return csv_export.as_csv(f"queries-{kind}", list(_COLUMNS.values()), [cells])
    return _render(
        request,
        "reports",
        "reports",
        page=Paginator(rows, PAGE_SIZE).get_page(number_parameter(request, "page")),
        reports=_REPORTS,
        periods=_PERIODS,
        kind=kind,
        days=days,
        kept_days=Retention.current().search_days,
    )


def synonyms_page(request: HttpRequest) -> HttpResponse:
    synonyms, added = SynonymList.current(), text_parameter(request, "add")
    # A report's query begins a new first line.
    initial = {"groups": [[added, ""], *synonyms.groups]} if added else {}
    form = SynonymsForm(request.POST or None, instance=synonyms, initial=initial)
    edition = EditLock(request, synonyms)
    if not form.is_valid() or edition.conflicts:
        return _render(request, "synonyms", "synonyms", form=form, edition=edition, added=added)
    SynonymList.objects.get_or_create(pk=1)
    with edition.saving():
        form.save()
    groups = len(synonyms.groups)
    messages.success(request, f"Saved. The search uses {amount(groups, 'group')}.")
    return redirect("synonyms")


def promoted_list(request: HttpRequest) -> HttpResponse:
    rows, q = PromotedResult.objects.all(), text_parameter(request, "q")
    rows = rows.filter(holding(q, "address", "title", "triggers")) if q else rows
    return _render(request, "promoted_list", "promoted", page=page_of(request, rows), q=q)


def promoted_edit(request: HttpRequest, promoted_id: int | None = None) -> HttpResponse:
    if promoted_id is None:
        query = text_parameter(request, "query")
        result = PromotedResult(queries=[query] if query else [])
    else:
        result = get_object_or_404(PromotedResult, pk=promoted_id)
    edition = EditLock(request, result)
    if result.pk and "delete" in request.POST and not edition.conflicts:
        with edition.saving():
            result.delete()
        messages.success(request, f"“{result}” is no longer promoted.")
        return redirect("promoted_results")
    audience = promotions.audience_of(result) if result.pk else ""
    form = PromotedResultForm(request.POST or None, instance=result)
    if not form.is_valid() or edition.conflicts:
        return _render(
            request, "promoted", "promoted", form=form, edition=edition, audience=audience
        )
    with edition.saving():
        promotions.save(result)
    messages.success(request, f"Saved. {promotions.audience_of(result)}")
    return redirect("promoted_results")


def settings_page(request: HttpRequest) -> HttpResponse:
    form = SearchSettingsForm(request.POST or None, instance=SearchSettings.current())
    edition = EditLock(request, form.instance)
    if not form.is_valid() or edition.conflicts:
        origin = settings.PUBLIC_ORIGIN or request.build_absolute_uri("/").removesuffix("/")
        return _render(
            request,
            "settings",
            "settings",
            form=form,
            edition=edition,
            public_sources=PublicTrimming().sources().order_by("name"),
            page_address=origin + reverse("search"),
        )
    SearchSettings.objects.get_or_create(pk=1)
    with edition.saving():
        form.save()
    messages.success(request, "Saved.")
    return redirect("search_settings")
