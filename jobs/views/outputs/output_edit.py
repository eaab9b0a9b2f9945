"""Adding, editing and deleting an output."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from jobs import tasks
from jobs.engine.delivery import output_status
from jobs.engine.manage import outputs, sources
from jobs.forms.output import OutputForm
from jobs.models import Job, Output
from jobs.models.output import BUILT_IN
from jobs.outputs import kinds
from jobs.outputs.fields import SigningSecret
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.views.editing import EditLock, note, recording
from jobs.views.shared import is_htmx, living_jobs, number_in


def output_add(request: HttpRequest, kind: str) -> HttpResponse:
    if kind not in kinds() or kind == BUILT_IN:
        raise Http404("Unknown kind of output.")
    is_free = not Output.objects.filter(name=kind).exists()
    return _editor(
        request,
        Output(kind=kind, name=kind if is_free else "", passages=kinds()[kind].prefers_passages),
    )


def output_edit(request: HttpRequest, output_id: int) -> HttpResponse:
    return _editor(request, get_object_or_404(outputs.living(), pk=output_id))


@never_cache
@sensitive_post_parameters()
def _editor(request: HttpRequest, output: Output) -> HttpResponse:
    saved = Output.objects.filter(pk=output.pk).first()
    form = OutputForm(request.POST or None, output)
    if form.is_bound:
        form.offer_secret(request.POST.get("offered", ""))
    elif not saved or "generate" in request.GET:
        form.offer_secret(SigningSecret.generate())
    context: dict[str, object] = {"form": form, "output": saved}
    context["edition"] = edition = EditLock(request, output)
    if not saved:
        ticked = set(map(number_in, request.POST.getlist("sources")))
        jobs = list(living_jobs())
        context["sources"] = [(job, job.pk in ticked or not form.is_bound) for job in jobs]
    if "test" in request.POST:
        context["test"] = form.is_valid() and outputs.try_connection(output)
        if saved and context["test"]:
            note(request, saved, "Test connection")
    elif form.is_valid() and not edition.conflicts:
        with edition.saving():
            follows = outputs.save(output, db_clock.now())
            if not saved:
                _join(request, output, [job for job in jobs if job.pk in ticked])
        tasks.wake()
        messages.success(request, " ".join(["Saved.", *follows]))
        return redirect(output)
    page = "tested" if is_htmx(request) and form.is_bound else "edit"
    return render(request, f"output/{page}.html", context)


def _join(request: HttpRequest, output: Output, jobs: list[Job]) -> None:
    for job in sorted(jobs, key=lambda job: job.pk):
        with recording(request, job.source), sources.editing(job.source, db_clock.now()):
            job.outputs.add(output)


def output_delete(request: HttpRequest, output_id: int) -> HttpResponse:
    output = get_object_or_404(outputs.living(), pk=output_id)
    if request.method != "POST":
        jobs = list(outputs.jobs_of(output))
        context = {"output": output, "subject": output, "sources": len(jobs)}
        absent = output_status.status_of(output, db_clock.now()).withheld
        context["documents"] = max(sum(job.indexed for job in jobs) - absent, 0)
        return render(request, "output/delete.html", context)
    try:
        with recording(request, output):
            outputs.delete(output, db_clock.now())
        messages.success(request, f"“{output}” is deleted. What it held stays where it is.")
    except NotNow as error:
        messages.error(request, str(error))
    tasks.wake()
    return redirect("outputs")
