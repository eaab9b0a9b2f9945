"""Accepting the crawl rule that is offered for a suspected trap."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from jobs import tasks
from jobs.engine.manage import scope_preview, sources, traps
from jobs.engine.manage.edit_preview import preview
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.views.access import visible_to
from jobs.views.editing import recording
from jobs.views.shared import job_or_404, number_in


def accept_rule(request: HttpRequest, source_id: int, trap_id: int) -> HttpResponse:
    """Shows what the rule would do, as for any edit of the source, and saves it once confirmed."""
    job, now = job_or_404(source_id), db_clock.now()
    confirmed, _, shown = request.POST.get("confirmed", "").partition(":")
    try:
        row = traps.one(job, trap_id, visible_to(request))
        edit = partial(traps.add_rule, job.source, row)
        if confirmed != str(trap_id):
            found = preview(job.source, edit, now)
            tasks.wake()
            context = {
                "job": job,
                "tab": "job",
                "trap": traps.described(job, row),
                "preview": found,
                "forecast": found.forecast,
                "outlook": found.forecast and scope_preview.outlook_of(found.forecast),
                "confirmation": trap_id,
            }
            return render(request, "job/trap_rule.html", context)
        with recording(request, job.source), sources.editing(job.source, now, number_in(shown)):
            edit()
        messages.success(request, "Saved. The rule now stands first among the crawl rules.")
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()
    return redirect(job.source)
