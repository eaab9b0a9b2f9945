"""The buttons of one job, and those for all jobs at once."""

import contextlib

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from jobs import tasks
from jobs.engine.lifecycle import check_now, control
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.engine.manage import traps
from jobs.models import Job
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.views.access import visible_to
from jobs.views.document_list import told_of_checks
from jobs.views.editing import note
from jobs.views.shared import job_or_404, living_jobs, number_in, unknown_action

_MOST_NAMED = 20
_LABELS = {
    "ignore_windows": "Ignore the run windows",
    "accept": "Accept an answer as real",
    "lift": traps.LIFT,
}


@require_POST
def job_action(request: HttpRequest, source_id: int) -> HttpResponse:
    job, name, now = job_or_404(source_id), request.POST.get("action", ""), db_clock.now()
    try:
        if name in ACTIONS:
            ACTIONS[name].run(job.pk, now, number_in(request.POST.get("crawl", "")))
        elif name == "ignore_windows":
            control.ignore_windows(job.pk, now)
        elif name == "accept":
            state = check_now.accept_group(job.pk, _group_to_accept(request, job), now)
            messages.success(request, told_of_checks("The answer counts as real. They are", state))
        elif name == "lift":
            trap_id = number_in(request.POST.get("trap", "")) or 0
            traps.lift(job.source, traps.one(job, trap_id, visible_to(request)), now)
            messages.success(request, "Lifted. From now on, crawls follow these addresses.")
        else:
            return unknown_action()
        note(request, job.source, ACTIONS[name].label if name in ACTIONS else _LABELS[name])
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()
    return redirect("sources" if "from_list" in request.POST else job.source)


def _group_to_accept(request: HttpRequest, job: Job) -> int:
    """Raises NotNow for one whose example is hidden, since nobody can judge an answer unseen."""
    pk = number_in(request.POST.get("group", "")) or 0
    example = list(job.failure_groups.filter(pk=pk).values_list("address", flat=True))
    if visible_to(request).hidden_among(job.pk, example):
        raise NotNow("The example of their answer is restricted. Ask an administrator.")
    return pk


def all_jobs(request: HttpRequest, name: str) -> HttpResponse:
    if (action := ACTIONS.get(name)) is None:
        raise Http404("Unknown action.")
    everyone = list(living_jobs())
    jobs = [job for job in everyone if action.applies_to(job)]
    if request.method != "POST":
        context = {
            "name": name,
            "label": action.label,
            "jobs": jobs,
            "named": jobs[:_MOST_NAMED],
            "shown": " ".join(map(_as_shown, jobs)),
            "others": len(everyone) - len(jobs),
            "indexed": sum(job.indexed for job in jobs),
        }
        return render(request, "source_list/all_jobs.html", context)
    done, shown = 0, request.POST.get("shown", "").split()
    if others := {job for job in jobs if shown and _as_shown(job) not in shown}:
        jobs = [job for job in jobs if job not in others]
        count = f"{len(others):,} job{pluralize(len(others), ' was,s were')}"
        messages.info(request, f"{count} left alone, having changed since you opened the page.")
    for job in jobs:
        with contextlib.suppress(NotNow, Job.DoesNotExist):
            action.run(job.pk, db_clock.now(), job.crawl_id)
            note(request, job.source, action.label)
            done += 1
    tasks.wake()
    messages.success(request, f"{action.label}: done for {done:,} job{pluralize(done)}.")
    return redirect("sources")


def _as_shown(job: Job) -> str:
    return f"{job.pk}:{job.crawl_id}"
