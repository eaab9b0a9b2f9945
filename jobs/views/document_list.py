"""A job's documents by state."""

from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from jobs import tasks
from jobs.engine.lifecycle import check_now
from jobs.models import Document, Job
from jobs.models.document import State
from jobs.policy.common.job_states import JobState, NotNow
from jobs.store import db_clock, documents
from jobs.store.documents import DocumentFilter
from jobs.views import csv_export
from jobs.views.editing import note
from jobs.views.shared import job_or_404, number_parameter, page_of, text_parameter


class StateCount(NamedTuple):
    value: str
    label: str
    number: int


def state_counts(job: Job) -> list[StateCount]:
    counts = job.census.get("states", {})
    return [StateCount(value, label, counts.get(value, 0)) for value, label in State.choices]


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
        f"with “{chosen.part}” in the address" if chosen.part else "",
        "of one failure group" if chosen.group is not None else "",
    ]
    return " ".join(["all documents", *filter(None, conditions)])


def check_chosen(request: HttpRequest, job: Job, chosen: DocumentFilter) -> None:
    try:
        state = check_now.check_list(job.pk, chosen, db_clock.now())
        note(request, job.source, f"Check now: {_in_words(chosen)}")
        messages.success(request, told_of_checks("Those in scope are", state))
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()


def _title(document: Document) -> str:
    return document.content.title if hasattr(document, "content") else ""


def document_list(request: HttpRequest, source_id: int) -> HttpResponseBase:
    job = job_or_404(source_id)
    state, part = text_parameter(request, "state"), text_parameter(request, "q")
    depth, group = number_parameter(request, "depth"), number_parameter(request, "group")
    chosen = DocumentFilter(state, depth, part, group)
    if request.method == "POST":
        check_chosen(request, job, chosen)
        return redirect(job.source)
    found = documents.of_job(job.pk).filter(chosen.condition)
    found = found.select_related("content").defer("content__text")
    limits = job.source.hop_limits
    if csv_export.wants_csv(request):
        header = ["address", "title", "state", "reason", "depth", "last checked"]
        chunks = (
            [
                (d.address, _title(d), d.state, d.reason(limits), d.depth, d.checked_at)
                for d in chunk
            ]
            for chunk in csv_export.by_key(found)
        )
        return csv_export.as_csv("documents", header, chunks)
    page = page_of(request, found)
    context = {
        "job": job,
        "tab": "documents",
        "states": state_counts(job),
        "state": state,
        "depth": depth,
        "group": group,
        "q": part,
        "page": page,
        "rows": [(document, document.reason(limits)) for document in page.rows],
    }
    return render(request, "documents/list.html", context)
