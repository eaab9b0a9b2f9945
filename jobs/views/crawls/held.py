"""The brake: removals that wait for an administrator."""

from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from jobs import tasks
from jobs.engine.documents import removals
from jobs.engine.lifecycle import control
from jobs.engine.moving import offer
from jobs.models import Document, Job
from jobs.models.document import State
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.store.documents import DocumentFilter
from jobs.store.removals import CAUSES, held_for
from jobs.views.access import visible_to
from jobs.views.documents.document_list import check_chosen
from jobs.views.editing import note
from jobs.views.shared import job_or_404, number_in, page_of, unknown_action

_SAMPLES = 5


def held_removals(request: HttpRequest, source_id: int) -> HttpResponse:
    job = job_or_404(source_id)
    if request.method == "POST":
        return _act(request, job)
    counts, chosen = job.census.get("held", {}), request.GET.get("cause", "")

    def held(cause: str) -> QuerySet[Document]:
        return visible_to(request).rows(held_for(job.pk, [cause]), job.pk)

    page = page_of(request, held(chosen)) if chosen in counts else None
    groups = [
        {
            "cause": cause,
            "label": CAUSES[cause].label,
            "count": count,
            "documents": page.rows if page else held(cause).order_by("id")[:_SAMPLES],
        }
        for cause, count in sorted(counts.items(), key=lambda item: -item[1])
        if page is None or cause == chosen
    ]
    context = {
        "job": job,
        "tab": "held",
        "groups": groups,
        "page": page,
        "moving": offer.state_of(job, visible_to(request)),
    }
    return render(request, "documents/held.html", context)


def _act(request: HttpRequest, job: Job) -> HttpResponse:
    causes = set(request.POST.get("remove", "").split())
    shown = number_in(request.POST.get("shown", ""))
    if "check" in request.POST and job.continuous:
        # What is held as unreachable comes back through the pages that used to link to it.
        by_links = job.census.get("held", {}).keys() & {"unreachable", "too_far"}
        check_chosen(request, job, DocumentFilter() if by_links else DocumentFilter(State.HELD))
    elif "check" in request.POST:
        try:
            control.start(job.pk, db_clock.now())
            note(request, job.source, "Check held removals again")
            messages.success(request, "A crawl is checking them. Those that return are released.")
        except NotNow:
            messages.error(request, "There is an unfinished crawl, which checks them as it goes.")
    elif causes and causes <= CAUSES.keys() and shown is not None:
        with transaction.atomic():
            removals.approve(job.pk, causes, shown, db_clock.now())
            note(request, job.source, "Approve held removals")
        messages.success(request, "Those that were shown are being removed.")
    else:
        return unknown_action()
    tasks.wake()
    return redirect(job.source)
