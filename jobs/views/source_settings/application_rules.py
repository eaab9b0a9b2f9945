"""Accepting or dismissing the rules that are offered for a known application."""

from functools import partial
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jobs import tasks
from jobs.engine.core.profiles import profile_of
from jobs.engine.manage import applications, sources
from jobs.engine.manage.applications import Offers
from jobs.models import Job, RecognisedApplication
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.teams import TeamRole
from jobs.store import applications as recognised
from jobs.store import db_clock
from jobs.views.access import privileges_of, visible_to
from jobs.views.editing import EditLock, note
from jobs.views.shared import job_or_404, text_parameter
from jobs.views.source_settings.previewing import confirmation_of, preview_context

# The job's page is polled, and says only that there are rules. Their preview is exact.
_MOST_STARTS = 100


def _may_see(request: HttpRequest, job: Job) -> bool:
    """An application's folder may be that of hidden documents alone."""
    is_editor = privileges_of(request).allows(TeamRole.EDITOR, job.source.team_id)
    return is_editor and visible_to(request).sees_all_of(job.pk)


def recognised_in(request: HttpRequest, job: Job) -> list[RecognisedApplication]:
    """For the settings, which lead to their rules even after they were dismissed."""
    rows = recognised.of_job(job.pk).filter(is_current=True)  # type: ignore[misc]
    return list(rows) if _may_see(request, job) else []


def offered_on(request: HttpRequest, job: Job) -> list[tuple[RecognisedApplication, Offers]]:
    """For the job's page."""
    rows = (row for row in recognised_in(request, job) if row.is_offered)
    offers_for = partial(applications.offers_for, most_starts=_MOST_STARTS)
    found = ((row, offers_for(row.sighting, profile_of(job))) for row in rows)
    return [(row, offers) for row, offers in found if offers.are_new]


def offer_page(request: HttpRequest, source_id: int, application_id: int) -> HttpResponse:
    """Shows what the rules would do, as for any edit of the source, and saves once confirmed."""
    job = job_or_404(source_id)
    if not _may_see(request, job):
        raise Http404
    row = get_object_or_404(recognised.of_job(job.pk), pk=application_id)
    answered = RecognisedApplication.objects.filter(pk=row.pk, is_offered=True)
    edition = EditLock(request, job.source)
    offers = applications.offers_for(row.sighting, profile_of(job), recognised.folder_titles(row))
    if "dismiss" in request.POST:
        if answered.update(is_offered=False):
            note(request, job.source, f"Dismissed the rules for {offers.application.name}")
        messages.info(request, "Dismissed. The source’s settings lead to them, under Crawl rules.")
        return redirect(job.source)

    is_all_there_is = not (offers.usual or offers.usual.is_taken)
    has_option = bool(offers.with_option and (is_all_there_is or text_parameter(request, "option")))
    offer = offers.with_option if offers.with_option and has_option else offers.usual
    edit = partial(applications.accept, source_id, offer)
    confirmation = confirmation_of(request, edition.version, offer)
    if not (offer and confirmation.is_given):
        context: dict[str, Any] = {"job": job, "tab": "job", "offers": offers, "offer": offer}
        try:
            context |= preview_context(request, job, edit, confirmation) if offer else {}
        except NotNow as error:
            context["refusal"] = str(error)
        return render(request, "job/application_rules.html", context | {"has_option": has_option})
    with edition.saving() as record:
        record.action = f"Added the rules for {offers.application.name}"
        with sources.editing(job.source, db_clock.now(), confirmation.staying):
            edit()
        answered.update(is_offered=False)
    tasks.wake()
    messages.success(request, "Saved. You can edit the rules and selectors under Settings.")
    return redirect(job.source)
