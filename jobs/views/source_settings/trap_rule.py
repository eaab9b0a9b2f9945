"""Accepting the crawl rule that is offered for a suspected trap."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from jobs.engine.manage import traps
from jobs.policy.common.job_states import NotNow
from jobs.views.access import visible_to
from jobs.views.shared import job_or_404
from jobs.views.source_settings.previewing import preview_or_save


def accept_rule(request: HttpRequest, source_id: int, trap_id: int) -> HttpResponse:
    """Shows what the rule would do, as for any edit of the source, and saves it once confirmed."""
    job = job_or_404(source_id)
    try:
        row = traps.one(job, trap_id, visible_to(request))
        edit = partial(traps.add_rule, job.source, row)
        if context := preview_or_save(request, job, edit, trap_id):
            context |= {"tab": "job", "trap": traps.described(job, row)}
            return render(request, "job/trap_rule.html", context)
        messages.success(request, "Saved. The rule now stands first among the crawl rules.")
    except NotNow as error:
        messages.error(request, str(error))
    return redirect(job.source)
