"""Deciding on the restricted documents that an output got before documents had permissions."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jobs import tasks
from jobs.config import outputs as settings_of
from jobs.config.values import Invalid
from jobs.engine.delivery import senders, withheld
from jobs.engine.manage import outputs
from jobs.models.output import Restricted
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.views.editing import recording
from jobs.views.shared import first_of, living_jobs, unknown_action

_MOST_SOURCES = 50


def output_decision(request: HttpRequest, output_id: int) -> HttpResponse:
    output = get_object_or_404(outputs.living(), pk=output_id)
    is_open = output.restricted == Restricted.UNDECIDED
    if request.method != "POST":
        counts = withheld.held_by_job(output) if is_open else {}
        jobs, more = first_of(living_jobs().filter(id__among=counts), _MOST_SOURCES)
        context = {
            "output": output,
            "held": sum(counts.values()),
            "sources": [(job, counts[job.pk], withheld.unread(job)) for job in jobs],
            "more": more,
            "field": senders.access_field(output),
        }
        return render(request, "output/decision.html", context)
    chosen = request.POST.get("restricted")
    if chosen not in (Restricted.WITHHELD, Restricted.FILTERED, Restricted.UNFILTERED):
        return unknown_action()
    if not is_open:
        raise NotNow("That has been decided since. Change it in the output’s settings.")
    try:
        with recording(request, output):
            follows = settings_of.save(output, {"restricted": chosen}, False, db_clock.now())
    except Invalid as error:
        messages.error(request, f"Change its settings first. {error.problems[0].message}")
        return redirect("output_edit", output.pk)
    tasks.wake()
    messages.success(request, " ".join(["Saved.", *follows]))
    return redirect(output)
