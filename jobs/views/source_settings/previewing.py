"""Previewing an edit of a source, and reading the confirmation that the preview asks for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.http import HttpRequest

from jobs import tasks
from jobs.config import editors
from jobs.engine.manage import scope_preview, sources
from jobs.engine.manage.edit_preview import Preview, preview
from jobs.models import Forecast, Job
from jobs.policy.addresses.identity import digest
from jobs.store import db_clock
from jobs.views.access import privileges_of, sees_what_is_read
from jobs.views.editing import recording
from jobs.views.shared import number_in

# Counts for patterns of one's own choice would spell out the addresses of hidden documents.
_NOT_COUNTED = (
    "Documents may leave or enter with the next crawl, where the brake applies. They are not "
    "counted here, since you may not be allowed to open them all."
)


class Confirmation(NamedTuple):
    """`is_stale`: it was given for another edit than the one that would now be made.

    `staying` is that of `engine.manage.sources.editing`.
    """

    token: str
    is_given: bool
    is_stale: bool
    staying: int | None


def confirmation_of(request: HttpRequest, *edit: object) -> Confirmation:
    """Reads what a button of source_edit/forecast.html sent. `edit`: all that the page shows."""
    token = str(digest(repr(edit)))
    confirmed, _, shown = request.POST.get("confirmed", "").partition(":")
    return Confirmation(token, confirmed == token, confirmed not in ("", token), number_in(shown))


def preview_context(
    request: HttpRequest, job: Job, edit: Callable[[], object], confirmation: Confirmation
) -> dict[str, Any]:
    """For source_edit/forecast.html. Raises NotForEditors if the edit would."""
    editors.rehearse(privileges_of(request), job.source, lambda _: _make(job, edit))
    return rehearsed_preview(request, job, edit, confirmation)


def rehearsed_preview(
    request: HttpRequest, job: Job, edit: Callable[[], object], confirmation: Confirmation
) -> dict[str, Any]:
    """The same, for an edit that has already been held to an editor's limits."""
    found = preview(job.source, edit, db_clock.now())
    if found.forecast:
        tasks.wake()
    if found.forecast and not sees_what_is_read(request, job.source.audience_in_force):
        found = Preview([*found.costs, _NOT_COUNTED], None)
    shown = {"job": job, "preview": found, "is_stale": confirmation.is_stale}
    return shown | forecast_context(found.forecast, confirmation.token)


def forecast_context(forecast: Forecast | None, token: str) -> dict[str, Any]:
    outlook = forecast and scope_preview.outlook_of(forecast)
    return {"forecast": forecast, "outlook": outlook, "confirmation": token}


def preview_or_save(
    request: HttpRequest, job: Job, edit: Callable[[], object], *shown: object
) -> dict[str, Any] | None:
    """Saves the edit if the request confirms it, or else gives its preview. Raises NotNow."""
    if not (confirmation := confirmation_of(request, *shown)).is_given:
        return preview_context(request, job, edit, confirmation)
    with recording(request, job.source):
        _make(job, edit, confirmation.staying)
    tasks.wake()
    return None


def _make(job: Job, edit: Callable[[], object], staying: int | None = None) -> None:
    with sources.editing(job.source, db_clock.now(), staying):
        edit()
