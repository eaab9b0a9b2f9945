"""A source's crawled properties, and the managed ones that they are mapped to."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from jobs import tasks
from jobs.engine.manage import sources
from jobs.forms.properties import PropertiesEditor
from jobs.models import ContentSource
from jobs.store import db_clock
from jobs.views.access import visible_to
from jobs.views.editing import EditLock
from jobs.views.shared import job_or_404


def source_properties(request: HttpRequest, source_id: int) -> HttpResponse:
    job = job_or_404(source_id)
    edition = EditLock(request, job.source, ["properties", "property_selectors"])
    editor = PropertiesEditor(request.POST or None, ContentSource.objects.get(pk=source_id))
    if editor.is_valid() and not edition.conflicts:
        with edition.saving() as record, sources.editing(job.source, db_clock.now()) as work:
            editor.apply()
        tasks.wake()
        due = " A full crawl is due, to apply it." if work.job.generation != job.generation else ""
        messages.success(request, f"Saved.{due}" if record.differences else "Nothing changed.")
        return redirect(request.path)
    crawled = [
        (found, [mapping.name for mapping in editor.saved if found.name in mapping.crawled])
        for found in visible_to(request).rows(job.crawled_properties.all(), job.pk)
    ]
    context = {"job": job, "tab": "properties", "editor": editor, "crawled": crawled}
    context["edition"] = edition
    return render(request, "properties/page.html", context)
