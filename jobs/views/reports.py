"""A job's reports: broken links, what waits, the slowest and the largest, and suspected traps."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template.defaultfilters import filesizeformat

from jobs.engine import waiting
from jobs.models import Document, Job
from jobs.models.document import State
from jobs.policy.scope import TRAP
from jobs.store import documents, host_counts, link_reports, shared_time
from jobs.views import tables
from jobs.views.shared import Page, job_or_404, page_of

_MOST_HOLDERS = 5
_MOST_RANKED = 100


class Finding(NamedTuple):
    """`at` is a time that follows the text. `value` takes the text's place in CSV."""

    text: str
    path: str = ""
    at: datetime | None = None
    value: int | None = None


class Report(NamedTuple):
    """With `order`, only the first hundred are given."""

    label: str
    column: str
    empty: str
    rows: Callable[[Job], QuerySet[Document]]
    findings: Callable[[Job, Sequence[Document]], list[Finding]]
    order: str = ""

    @property
    def shows_holders(self) -> bool:
        return self.findings is _reasons


def _reasons(job: Job, found: Sequence[Document]) -> list[Finding]:
    return [Finding(document.reason(job.source.hop_limits)) for document in found]


def _waiting(job: Job) -> QuerySet[Document]:
    due = host_counts.is_due(shared_time.now()) if job.continuous else Q(due_at__isnull=False)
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
        lambda job, found: [Finding(*w) for w in waiting.reasons(job, found, shared_time.now())],
    ),
    "slowest": Report(
        "Slowest",
        "Milliseconds",
        "No download has been timed yet. Files in folders are not.",
        lambda job: documents.of_job(job.pk).filter(milliseconds__isnull=False),
        lambda _, found: [Finding(f"{d.milliseconds:,} ms", value=d.milliseconds) for d in found],
        "-milliseconds",
    ),
    "largest": Report(
        "Largest",
        "Size",
        "Nothing has been downloaded yet.",
        lambda job: documents.of_job(job.pk).filter(size__isnull=False),
        lambda _, found: [Finding(filesizeformat(d.size or 0), value=d.size) for d in found],
        "-size",
    ),
    "traps": Report(
        "Suspected traps",
        "Why it is skipped",
        "No address looks like one of an endless series.",
        lambda job: documents.of_job(job.pk).filter(
            state=State.OUT_OF_SCOPE, verdict_reason__startswith=TRAP
        ),
        _reasons,
    ),
}


def report_page(request: HttpRequest, source_id: int, name: str) -> HttpResponseBase:
    job = job_or_404(source_id)
    if (report := REPORTS.get(name)) is None:
        raise Http404("Unknown report.")
    found = report.rows(job)
    ranked = list(found.order_by(report.order)[:_MOST_RANKED]) if report.order else []
    if tables.wants_csv(request):
        chunks = [ranked] if report.order else tables.by_key(found)
        header = ["address", "state", report.column.lower(), "linked from"]
        return tables.as_csv(name, header, (map(_cells, _rows(job, report, c)) for c in chunks))
    page = Page(ranked, None, True) if report.order else page_of(request, found)
    context = {"job": job, "tab": "reports", "name": name, "report": report, "reports": REPORTS}
    context |= {"page": page, "rows": _rows(job, report, page.rows)}
    return render(request, "documents/report.html", context)


def _rows(job: Job, report: Report, found: Sequence[Document]) -> list[Any]:
    ids = [document.pk for document in found] if report.shows_holders else []
    holders = link_reports.holders(ids, _MOST_HOLDERS)
    findings = report.findings(job, found)
    return [(d, f, holders.get(d.pk)) for d, f in zip(found, findings, strict=True)]


def _cells(row: Any) -> list[object]:
    document, (text, _, at, value), holders = row
    told = f"{text} {tables.cell(at) or ''}" if value is None else value
    parents = " ".join(link.parent.address for link in holders.some) if holders else ""
    return [document.address, document.state, told, parents]
