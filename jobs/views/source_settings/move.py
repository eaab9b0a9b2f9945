"""“This site has moved”: the form, its preview, and the move."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from jobs import tasks
from jobs.config import moves
from jobs.config.moves import MovePlan, Mover
from jobs.config.values import Invalid
from jobs.forms.move import MoveForm
from jobs.models import Job
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.views.access import actor_of, privileges_of, visible_to
from jobs.views.editing import recording
from jobs.views.shared import job_or_404

_TOLD = "The source has its new addresses, and its documents follow. Update any YAML file of it."


def mover_of(request: HttpRequest) -> Mover:
    return Mover(privileges_of(request), visible_to(request))


def move_page(request: HttpRequest, source_id: int) -> HttpResponse:
    """The preview's address holds both prefixes, so it survives Back and a reload."""
    job, mover = job_or_404(source_id), mover_of(request)
    given = request.POST if request.method == "POST" else request.GET
    is_sent = request.method == "POST" or "new" in given
    form = MoveForm(given if is_sent else None, initial={"old": _likely_prefix(job)})
    found, is_outdated = None, False
    try:
        if form.is_valid():
            found = moves.plan(job.source, form.data["old"], form.data["new"], mover)
            is_outdated = request.method == "POST" and given.get("shown") != _digest_of(found)
        if found and request.method == "POST" and not is_outdated:
            sends = form.cleaned_data[moves.CONFIRMATION]
            with recording(request, job.source):
                moves.carry_out(found, mover, actor_of(request), sends, db_clock.now())
            tasks.wake()
            messages.success(request, _TOLD)
            return redirect(job.source)
    except Invalid as error:
        for path, told in error.problems:
            form.add_error(str(path[0]) if path else None, told)
    except NotNow as error:
        form.add_error(None, str(error))
    context = {
        "job": job,
        "tab": "settings",
        "form": form,
        "immovable": moves.why_immovable(job.source),
        "plan": found,
        "shown": found and _digest_of(found),
        "is_outdated": is_outdated,
        "refusal": found and moves.refusal_for(found, mover),
        "is_trimmed": not mover.visible.sees_all_of(job.pk),
    }
    return render(request, "job/move.html", context)


def _digest_of(found: MovePlan) -> str:
    """What a person agrees to. The counts may grow while they read."""
    agreed = found.move.stored, found.differences, found.asks_for, bool(found.warnings)
    return str(digest(repr(agreed)))


def _likely_prefix(job: Job) -> str:
    start = job.source.start_addresses.first()
    return readable(job.source.root or (f"{origin_of(start.address)}/" if start else ""))
