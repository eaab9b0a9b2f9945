"""Previewing and saving a crawl rule that a screen offers."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest

from jobs import tasks
from jobs.engine.manage import scope_preview, sources
from jobs.engine.manage.edit_preview import preview
from jobs.models import Job
from jobs.store import db_clock
from jobs.views.editing import recording
from jobs.views.shared import number_in


def preview_or_save(
    request: HttpRequest, job: Job, edit: Callable[[], object], confirmation: str
) -> dict[str, Any] | None:
    """Saves the edit if the request confirms it. Otherwise gives the context for its preview.

    Raises NotNow.
    """
    confirmed, _, shown = request.POST.get("confirmed", "").partition(":")
    now, context = db_clock.now(), None
    if confirmed == confirmation:
        with recording(request, job.source), sources.editing(job.source, now, number_in(shown)):
            edit()
    else:
        found = preview(job.source, edit, now)
        context = {
            "job": job,
            "preview": found,
            "forecast": found.forecast,
            "outlook": found.forecast and scope_preview.outlook_of(found.forecast),
            "confirmation": confirmation,
        }
    tasks.wake()
    return context
