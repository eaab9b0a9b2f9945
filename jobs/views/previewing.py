"""An edit of a source that is made whole for a person, who sees its preview and confirms it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.http import HttpRequest

from jobs import tasks
from jobs.engine.manage import scope_preview
from jobs.engine.manage.edit_preview import preview
from jobs.models import Job
from jobs.policy.addresses.identity import digest
from jobs.store import db_clock
from jobs.views.access import visible_to
from jobs.views.shared import number_in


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
    """For source_edit/forecast.html."""
    found = preview(job.source, edit, db_clock.now())
    tasks.wake()
    if outlook := found.forecast and scope_preview.outlook_of(found.forecast):
        samples = outlook.leaving_samples, outlook.entering_samples
        hidden = visible_to(request).hidden_among(job.pk, [*samples[0], *samples[1]])
        leaving, entering = ([one for one in some if one not in hidden] for some in samples)
        outlook = outlook._replace(leaving_samples=leaving, entering_samples=entering)
    return {
        "preview": found,
        "forecast": found.forecast,
        "outlook": outlook,
        "confirmation": confirmation.token,
        "is_stale": confirmation.is_stale,
    }
