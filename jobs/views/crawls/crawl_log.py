"""The crawl log: of all jobs, of one crawl, or of one edit or approval."""

from functools import partial
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from jobs.config import history
from jobs.engine.manage import sources
from jobs.engine.overview import summaries
from jobs.models import Crawl, Job, Retention
from jobs.models.crawl import Outcome
from jobs.store import crawl_log, keyset, removals
from jobs.store.address_filter import hosts_named
from jobs.store.crawl_log import LogFilter
from jobs.views import csv_export, first_part
from jobs.views.access import visible_to
from jobs.views.crawls.crawl_figures import lines_of
from jobs.views.shared import job_or_404, number_parameter, text_parameter

_MOST_ERRORS = 8


def log_page(request: HttpRequest) -> HttpResponseBase:
    source_id = number_parameter(request, "source")
    job = Job.objects.filter(source_id=source_id).values_list("pk", flat=True).first() or 0
    context = {"sources": sources.living().values("id", "name"), "source_id": source_id}
    chosen = LogFilter(visible_to(request), job if source_id else None)
    return _log(request, "log/page.html", chosen, context)


def crawl_page(request: HttpRequest, crawl_id: int) -> HttpResponseBase:
    crawl = get_object_or_404(Crawl.objects.select_related("job"), pk=crawl_id)
    context = {"job": job_or_404(crawl.job.source_id), "tab": "job", "crawl": crawl}
    # Whoever filters or turns the log has come for its lines.
    if not request.GET and (comparison := summaries.compare(crawl, visible_to(request))):
        context |= {"comparison": comparison, "compared_lines": lines_of(comparison)}
    chosen = LogFilter(visible_to(request), crawl.job_id, crawl=crawl.pk)
    return _log(request, "job/crawl.html", chosen, context)


def removal_page(request: HttpRequest, removal_id: int) -> HttpResponseBase:
    removal = get_object_or_404(removals.booked().select_related("job"), pk=removal_id)
    context: dict[str, Any] = {
        "job": job_or_404(removal.job.source_id),
        "tab": "job",
        "removal": removal,
    }
    chosen = LogFilter(visible_to(request), removal.job_id, removal=removal.pk)
    context["differences"] = history.trimmed(chosen.visible, removal.job_id, removal.differences)
    return _log(request, "job/removal.html", chosen, context)


def _log(
    request: HttpRequest, template: str, chosen: LogFilter, context: dict[str, Any]
) -> HttpResponseBase:
    outcome, host = text_parameter(request, "outcome"), text_parameter(request, "host")
    chosen = chosen._replace(
        hosts=hosts_named(host) if host else None,
        outcome=outcome if outcome in crawl_log.LOGGED else "",
        part=text_parameter(request, "q"),
    )
    following = partial(crawl_log.newest, chosen)
    if csv_export.wants_csv(request):
        chunks = (
            [(e.at, e.job, e.crawl_id, e.outcome, e.address, e.reason, e.removal) for e in chunk]
            for chunk in keyset.chunks(following, csv_export.CHUNK)
        )
        return csv_export.as_csv(
            "log", ["time", "source", "crawl", "result", "address", "reason", "removal"], chunks
        )
    near = chosen._replace(down_to=first_part.first_edge(request, chosen.edge))
    page = first_part.page_so_far(request, partial(crawl_log.newest, near), bool(near.down_to))
    context |= {"page": page, "outcome": chosen.outcome, "host": host, "q": chosen.part}
    context |= {"outcomes": crawl_log.LOGGED, "retention": Retention.current()}
    visible = chosen.visible
    sees_all = visible.sees_all_of(chosen.job) if chosen.job else visible.sees_all_jobs
    context["is_trimmed"] = not sees_all
    if page.is_first and not page.is_partial and chosen.outcome in ("", Outcome.FAILED):
        context["errors"], context["compared"] = crawl_log.commonest_errors(chosen, _MOST_ERRORS)
    return render(request, template, context)
