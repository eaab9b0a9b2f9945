"""A job's documents by state."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from jobs import tasks
from jobs.config import history
from jobs.config.differences import ChangedValue
from jobs.engine.documents import freshness
from jobs.engine.lifecycle import check_now
from jobs.models import Document, Job
from jobs.models.document import State
from jobs.policy.common.job_states import JobState, NotNow
from jobs.store import db_clock
from jobs.store.documents import DocumentFilter, Only
from jobs.views import csv_export, first_part
from jobs.views.access import visible_to
from jobs.views.documents.visible_documents import document_or_404, documents_of, reasons_for
from jobs.views.editing import note
from jobs.views.shared import job_or_404, number_parameter, text_parameter

_MOST_CHECKED = 10_000
_ONLY: dict[str, str] = {
    Only.NO_TEXT: "Indexed with no text",
    Only.COPIES: "Copies of other pages",
    Only.NOT_FOUND: "False “not found” pages",
    Only.SKIPPED_TYPES: "Skipped for their file type",
    Only.NO_BROWSER: "Failing for lack of a browser",
}


class StateCount(NamedTuple):
    value: str
    label: str
    number: int


def state_counts(job: Job) -> list[StateCount]:
    counts = job.census.get("states", {})
    return [StateCount(value, label, counts.get(value, 0)) for value, label in State.choices]


def other_counts(job: Job) -> list[StateCount]:
    counts = job.census.get("only", {})
    return [
        StateCount(only, label, counts[only]) for only, label in _ONLY.items() if counts.get(only)
    ]


def told_of_checks(subject: str, state: JobState) -> str:
    when = {
        JobState.RUNNING: "now",
        JobState.WAITING: "once the job’s run window opens, or you tell it to ignore its windows",
    }
    return f"{subject} checked {when.get(state, 'once the job is resumed')}."


def _in_words(chosen: DocumentFilter) -> str:
    conditions = [
        f"in the state {chosen.state}" if chosen.state else "",
        f"at depth {chosen.depth}" if chosen.depth is not None else "",
        "with a text in the address" if chosen.part else "",
        "in one folder" if chosen.folder else "",
        "of one failure group" if chosen.group is not None else "",
        "withheld for one reason" if chosen.rule_id is not None else "",
        f"counted as “{_ONLY[chosen.only]}”" if chosen.only in _ONLY else "",
        "of one skipped file type" if chosen.skipped_type else "",
        "that are copies of one page" if chosen.copy_of is not None else "",
    ]
    return " ".join(["all documents", *filter(None, conditions)])


def check_chosen(request: HttpRequest, job: Job, chosen: DocumentFilter) -> None:
    try:
        state = _check(request, job, chosen)
        part = [ChangedValue(history.PART_OF_AN_ADDRESS, "", chosen.part)] if chosen.part else []
        note(request, job.source, f"Check now: {_in_words(chosen)}", part)
        messages.success(request, told_of_checks("Those in scope are", state))
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()


def _check(request: HttpRequest, job: Job, chosen: DocumentFilter) -> JobState:
    """A typed text chooses no hidden document, or the crawl's counts would tell of its name."""
    if not (chosen.part or chosen.folder) or visible_to(request).sees_all_of(job.pk):
        return check_now.check_list(job.pk, chosen, db_clock.now())
    found = documents_of(request, job).filter(chosen.condition, in_scope=True)
    if len(ids := list(found.values_list("id", flat=True)[: _MOST_CHECKED + 1])) > _MOST_CHECKED:
        raise NotNow(f"More than {_MOST_CHECKED:,} match. Narrow the filter, or check all.")
    return check_now.check_documents(job.pk, ids, db_clock.now())


def _title(document: Document) -> str:
    return document.content.title if hasattr(document, "content") else ""


def _rows(
    request: HttpRequest, job: Job, found: Sequence[Document]
) -> list[tuple[Document, str, datetime | None]]:
    """Each document with its reason and the time of its last check."""
    checked = freshness.last_checks(found, job)
    reasons = reasons_for(request, found, job)
    return [(one, reasons[one.pk], checked[one.pk]) for one in found]


def document_list(request: HttpRequest, source_id: int) -> HttpResponseBase:
    job = job_or_404(source_id)
    state, part = text_parameter(request, "state"), text_parameter(request, "q")
    depth, group = number_parameter(request, "depth"), number_parameter(request, "group")
    only, skipped = text_parameter(request, "only"), text_parameter(request, "skipped_type")
    original = number_parameter(request, "copy_of")
    copy_of = None if original is None else document_or_404(request, original).key
    rule_id, scans = number_parameter(request, "rule"), text_parameter(request, "scans")
    chosen = DocumentFilter(state, depth, part, group, rule_id, scans, only, skipped, copy_of)
    chosen = chosen._replace(folder=text_parameter(request, "folder"))
    if request.method == "POST":
        check_chosen(request, job, chosen)
        return redirect(job.source)
    found = documents_of(request, job).filter(chosen.condition)
    found = found.select_related("content").defer("content__text")
    if csv_export.wants_csv(request):
        header = ["address", "title", "state", "reason", "depth", "last checked"]
        chunks = (
            [
                (d.address, _title(d), d.state, reason, d.depth, at)
                for d, reason, at in _rows(request, job, chunk)
            ]
            for chunk in csv_export.by_key(found)
        )
        return csv_export.as_csv("documents", header, chunks)
    page = first_part.page_of_documents(request, job.pk, found)
    context = {
        "job": job,
        "tab": "documents",
        "states": state_counts(job),
        "state": state,
        "depth": depth,
        "group": group,
        "rule": chosen.rule_id,
        "scans": chosen.scans,
        "only": only,
        "only_label": _ONLY.get(only, only),
        "skipped_type": skipped,
        "original": original,
        "folder": chosen.folder,
        "q": part,
        "page": page,
        "rows": _rows(request, job, page.rows),
    }
    return render(request, "documents/list.html", context)
