"""The sample site's two buttons."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from jobs import tasks
from jobs.engine.system import first_run
from jobs.sample.server import publish_next_edition, running_address
from jobs.store import db_clock
from jobs.views.editing import note


@require_POST
def sample_try(request: HttpRequest) -> HttpResponse:
    if (address := running_address(settings.HOME)) is None:
        messages.error(request, "The sample site is served only by `crawladmin serve`.")
        return redirect("sources")
    source = first_run.try_sample(address, db_clock.now())
    note(request, source, "Try it on a sample site")
    tasks.wake()
    return redirect(source)


@require_POST
def sample_change(request: HttpRequest) -> HttpResponse:
    changes = publish_next_edition(settings.HOME)
    told = [
        f"{verb} {' and '.join(f'“{title}”' for title in titles)}"
        for verb, titles in changes._asdict().items()
    ]
    messages.success(
        request, f"On the sample site: {'; '.join(told)}. Start an incremental crawl to find that."
    )
    if source := first_run.sample_source():
        note(request, source, "Change the sample site")
    return redirect(source or "sources")
