"""A job's reports: broken links, what waits, the slowest and the largest, and suspected traps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat

from jobs.engine.diagnostics import wait_reasons
from jobs.models import Document, Job
from jobs.models.document import State
from jobs.store import db_clock, documents, host_counts, link_reports
from jobs.store.address_filter import holding
from jobs.store.link_reports import Holders
from jobs.store.trimming import Trimming
from jobs.views import csv_export, first_part
from jobs.views.access import visible_to
from jobs.views.shared import ListPage, job_or_404, text_parameter

_MOST_HOLDERS = 5
_MOST_RANKED = 100


class ReportRow(NamedTuple):
    """`at` is a time that follows the text. `value` takes the text's place in CSV."""

    text: str
    path: str = ""
    at: datetime | None = None
    value: int | None = None


class Report(NamedTuple):
    """`rank`: the field whose highest values come first. The screen then shows a hundred."""

    label: str
    column: str
    empty: str
    rows: Callable[[Job], QuerySet[Document]]
    findings: Callable[[Job, Sequence[Document]], list[ReportRow]]
    rank: str = ""

    @property
    def shows_holders(self) -> bool:
        return self.findings is _reasons


def _reasons(job: Job, found: Sequence[Document]) -> list[ReportRow]:
    return [ReportRow(document.reason(job.source.hop_limits)) for document in found]


def _waiting(job: Job) -> QuerySet[Document]:
    due = host_counts.is_due(db_clock.now()) if job.continuous else Q(due_at__isnull=False)
    return documents.of_job(job.pk).filter(due, in_scope=True)


REPORTS = {
    "broken-links": Report(
        "Broken links",
        "What is wrong",
        "No link within the source’s scope is known to be broken. Links that lead out of scope "
        "are not checked.",
        lambda job: link_reports.broken(job.pk),
        _reasons,
    ),
    "waiting": Report(
        "Waiting",
        "Why it waits",
        "No address is waiting to be fetched.",
        _waiting,
        lambda job, found: [
            ReportRow(f"{w.text} {w.then}".strip(), w.path, w.at)
            for w in wait_reasons.reasons(job, found, db_clock.now())
        ],
    ),
    "slowest": Report(
        "Slowest",
        "Milliseconds",
        "No download has been timed yet. Files in folders are not.",
        lambda job: documents.of_job(job.pk).filter(milliseconds__isnull=False),
        lambda _, found: [ReportRow(f"{d.milliseconds:,} ms", value=d.milliseconds) for d in found],
        "milliseconds",
    ),
    "largest": Report(
        "Largest",
        "Size",
        "Nothing has been downloaded yet.",
        lambda job: documents.of_job(job.pk).filter(size__isnull=False),
        lambda _, found: [ReportRow(filesizeformat(d.size or 0), value=d.size) for d in found],
        "size",
    ),
    "traps": Report(
        "Suspected traps",
        "Why it is skipped",
        "No address looks like one of an endless series.",
        lambda job: documents.of_job(job.pk).filter(state=State.OUT_OF_SCOPE, is_trap=True),
        _reasons,
    ),
}


def report_page(request: HttpRequest, source_id: int, name: str) -> HttpResponseBase:
    job = job_or_404(source_id)
    if (report := REPORTS.get(name)) is None:
        raise Http404("Unknown report.")
    q, visible = text_parameter(request, "q"), visible_to(request)
    found = visible.rows(report.rows(job), job.pk).filter(holding(q, "address"))
    if csv_export.wants_csv(request):
        chunks = csv_export.by_rank(found, report.rank) if report.rank else csv_export.by_key(found)
        header = ["address", "state", report.column.lower(), "linked from"]
        return csv_export.as_csv(name, header, _lines(visible, job, report, chunks))
    if report.rank:
        order = (f"-{report.rank}", "-pk")
        if edge := first_part.documents_edge(request, job.pk):
            top = report.rows(job).order_by(*order).values("pk")[: first_part.FIRST_ROWS]
            found = visible.rows(Document.objects.filter(holding(q, "address"), pk__in=top), job.pk)
        ranked = list(found.order_by(*order)[: _MOST_RANKED + 1])
        is_cut = len(ranked) > _MOST_RANKED
        page = ListPage(ranked[:_MOST_RANKED], None, True, is_partial=bool(edge) and not is_cut)
    else:
        page, is_cut = first_part.page_of_documents(request, job.pk, found), False
    context = {"job": job, "tab": "reports", "name": name, "report": report, "reports": REPORTS}
    context |= {
        "page": page,
        "rows": _rows(visible, job, report, page.rows),
        "q": q,
        "is_cut": is_cut,
    }
    return render(request, "documents/report.html", context)


def _rows(visible: Trimming, job: Job, report: Report, found: Sequence[Document]) -> list[Any]:
    ids = [document.pk for document in found] if report.shows_holders else []
    holders = link_reports.holders(visible, job.pk, ids, _MOST_HOLDERS)
    findings = [
        row._replace(text=visible.of_document(job.pk, row.text))
        for row in report.findings(job, found)
    ]
    return [(d, f, holders.get(d.pk)) for d, f in zip(found, findings, strict=True)]


def _lines(
    visible: Trimming, job: Job, report: Report, chunks: Iterable[Sequence[Document]]
) -> Iterator[list[list[object]]]:
    """A line for each page that links to an address, since a spreadsheet's cell holds too few."""
    for chunk in chunks:
        for document, (text, _, at, value), holders in _rows(visible, job, report, chunk):
            told = f"{text} {csv_export.cell(at) or ''}" if value is None else value
            for parents in _parents(visible, document, holders):
                yield [[document.address, document.state, told, parent] for parent in parents]


def _parents(visible: Trimming, document: Document, holders: Holders | None) -> Iterable[list[str]]:
    if holders is None:
        return [[""]]
    if holders.more:
        return link_reports.holding_addresses(visible, document, csv_export.CHUNK)
    return [list(dict.fromkeys(link.parent.address for link in holders.some))]
