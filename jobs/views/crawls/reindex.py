"""The dialogs of “Reindex all documents”, “Resend” and “Reset index”."""

from collections.abc import Sequence

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jobs import tasks
from jobs.engine.delivery import output_status
from jobs.engine.lifecycle import control, reindex
from jobs.models import ContentSource, Job, Output
from jobs.store import db_clock
from jobs.views.editing import exceeds_what_was_shown, note
from jobs.views.shared import job_or_404, living_jobs

_TOLD = {
    "reindex": "All documents are to be downloaded and sent again. Search keeps working meanwhile.",
    "resend": "The stored text is being sent again.",
    "reset": "The documents are being taken out of the index.",
}


def of_source(request: HttpRequest, source_id: int, verb: str) -> HttpResponse:
    if verb not in ("reindex", "resend"):
        raise Http404("Unknown action.")
    job = job_or_404(source_id)
    return _dialog(request, verb, [job], job.source)


def of_output(request: HttpRequest, output_id: int, verb: str) -> HttpResponse:
    output = get_object_or_404(Output, pk=output_id, deleting=False)
    return _dialog(request, verb, list(living_jobs().filter(outputs=output)), output)


def _dialog(
    request: HttpRequest, verb: str, jobs: Sequence[Job], subject: ContentSource | Output
) -> HttpResponse:
    output = subject if isinstance(subject, Output) else None
    typed = request.POST.get("name", "")
    documents = sum(job.indexed for job in jobs)
    if output and verb != "reindex":
        status = output_status.status_of(output, db_clock.now())
        documents = max(documents - status.withheld - (status.held if verb == "resend" else 0), 0)
    is_refused = request.method == "POST" and verb == "reset" and typed.strip() != subject.name
    has_grown = exceeds_what_was_shown(request, documents)
    if request.method == "POST" and not (is_refused or has_grown):
        now, start = db_clock.now(), "start" in request.POST
        if output:
            reindex.for_output(verb, output, now, start)
        elif verb == "reindex":
            reindex.reindex(jobs[0].pk, now, start)
        else:
            reindex.resend(jobs[0].pk, now)
        note(request, subject, verb.capitalize())
        tasks.wake()
        messages.success(request, _TOLD[verb])
        return redirect(subject)
    under_way = sum(control.is_replaced_by_edits(job.state, job.crawl) for job in jobs)
    context = {
        "job": None if output else jobs[0],
        "subject": subject,
        "output": output,
        "outputs": [output] if output else list(jobs[0].outputs.all()),
        "sources": len(jobs),
        "documents": documents,
        "has_grown": has_grown,
        "is_growing": any(job.is_indexing for job in jobs),
        "addresses": sum(n for job in jobs for _, n in job.census.get("depths", ())),
        "under_way": under_way,
        "at_rest": len(jobs) - under_way,
        "has_stopped": any(
            job.continuous and not control.is_replaced_by_edits(job.state, job.crawl)
            for job in jobs
        ),
        "typed": typed,
        "refused": is_refused,
        "start": request.method != "POST" or "start" in request.POST,
    }
    return render(request, f"reindex/{verb}.html", context)
