"""The buttons of one job."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from jobs import tasks
from jobs.engine.lifecycle import check_now, control
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.engine.manage import traps
from jobs.models import Job
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.views.access import visible_to
from jobs.views.documents.document_list import told_of_checks
from jobs.views.editing import note
from jobs.views.shared import job_or_404, number_in, unknown_action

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
    if "from_list" in request.POST:  # it holds the list's filters, order and page
        return redirect(reverse("sources", query=QueryDict(request.POST["from_list"])))
    return redirect(job.source)


def _group_to_accept(request: HttpRequest, job: Job) -> int:
    """Raises NotNow for one whose example is hidden, since nobody can judge an answer unseen."""
    pk = number_in(request.POST.get("group", "")) or 0
    example = list(job.failure_groups.filter(pk=pk).values_list("address", flat=True))
    if visible_to(request).hidden_among(job.pk, example):
        raise NotNow("The example of their answer is restricted. Ask an administrator.")
    return pk
