"""One operation on the ticked sources, or on all that match: its preview, then its doing."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from jobs import tasks
from jobs.forms.source_filter import SourceFilter, in_order
from jobs.models import Job
from jobs.policy.addresses.identity import digest
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.text import amount
from jobs.store import db_clock
from jobs.views.access import privileges_of
from jobs.views.shared import living_jobs, number_in
from jobs.views.source_list.bulk_operation import BulkPlan, Operation, SourceStep
from jobs.views.source_list.source_operations import OPERATIONS

_MOST_NAMED, _STEPS_UNFOLDED = 10, 20


class SkippedSources(NamedTuple):
    reason: str
    number: int
    names: str


def bulk_page(request: HttpRequest, name: str) -> HttpResponse:
    if (operation := OPERATIONS.get(name)) is None:
        raise Http404("Unknown action.")
    privileges, now = privileges_of(request), db_clock.now()
    if not operation.is_open_to(privileges):
        raise PermissionDenied(f"Your role does not allow “{operation.label}” on any source.")
    jobs = operation.narrow(_chosen(request, now), request.GET, now)
    refusals = {job: operation.refusal(privileges, job) for job in jobs}
    allowed = [job for job in jobs if not refusals[job]]
    form = operation.form(request.POST if request.method == "POST" else None, request.GET, now)
    is_planned = form.is_valid() or not operation.is_previewed
    plan = operation.plan(allowed, form, now) if is_planned else BulkPlan([])
    steps = [step for step in plan.steps if not step.skipped]
    skipped = [step for step in plan.steps if step.skipped]
    skipped += [SourceStep(job, skipped=why) for job, why in refusals.items() if why]
    shown = _as_shown(operation, steps, form) if is_planned else ""
    is_confirmed = form.is_valid() and "preview" not in request.POST
    if is_confirmed and (not operation.is_previewed or request.POST.get("shown") == shown):
        _carry_out(request, operation, _still_as_shown(request, operation, steps), skipped, form)
        return redirect(_list_path(request))
    context = {
        "operation": operation,
        "form": form,
        "chosen": len(jobs),
        "allowed": len(allowed),
        "filter": SourceFilter(request.GET)
        if _means_all(request) and "overlap" not in request.GET
        else None,
        "is_planned": is_planned,
        "has_changed": is_confirmed and "shown" in request.POST,
        "steps": steps[:_STEPS_UNFOLDED],
        "more_steps": steps[_STEPS_UNFOLDED:],
        "count": len(steps),
        "indexed": sum(step.job.indexed for step in steps),
        "skipped": _by_reason(skipped),
        "remarks": plan.remarks,
        "shown": shown,
        "back": f"{_list_path(request)}#ticked={_ticks(request)}",
    }
    return render(request, "source_list/bulk.html", context)


def _means_all(request: HttpRequest) -> bool:
    """The list's form sends `ticked`, so that no tick at all never means every source."""
    return "all" in request.GET or request.GET.keys().isdisjoint(("ticked", "source"))


def _chosen(request: HttpRequest, now: datetime) -> list[Job]:
    jobs = living_jobs().select_related("source__team", "source__login")
    if _means_all(request):
        jobs = SourceFilter(request.GET).narrow(jobs, now)
    else:
        ids = map(number_in, request.GET.getlist("source"))
        jobs = jobs.filter(source__id__among=[pk for pk in ids if pk])
    return list(in_order(jobs, "name"))


def _list_path(request: HttpRequest) -> str:
    """The list as the person left it."""
    view = {key: request.GET[key] for key in ("sort", "size", "page") if request.GET.get(key)}
    return reverse("sources", query=SourceFilter(request.GET).given | view)


def _ticks(request: HttpRequest) -> str:
    """For source_list.js, which puts them back."""
    ids = filter(None, map(number_in, request.GET.getlist("source")))
    return "all" if "all" in request.GET else ",".join(map(str, ids))


def _token(step: SourceStep) -> str:
    return f"{step.job.pk}:{step.stamp}"


def _as_shown(operation: Operation, steps: list[SourceStep], form: Any) -> str:
    """A previewed plan is confirmed as a whole, and any other step by step."""
    if not operation.is_previewed:
        return " ".join(map(_token, steps))
    values = [form[name].data for name in form.fields]
    return str(digest(ascii((values, [_token(step) for step in steps]))))


def _still_as_shown(
    request: HttpRequest, operation: Operation, steps: list[SourceStep]
) -> list[SourceStep]:
    if operation.is_previewed or "shown" not in request.POST:
        return steps
    shown = set(request.POST["shown"].split())
    kept = [step for step in steps if _token(step) in shown]
    if others := len(steps) - len(kept):
        count = amount(others, "source was", "sources were")
        messages.info(request, f"{count} left alone, having changed since you opened the page.")
    return kept


def _carry_out(
    request: HttpRequest,
    operation: Operation,
    steps: list[SourceStep],
    skipped: list[SourceStep],
    form: Any,
) -> None:
    """Each source has a transaction of its own, so that one refusal holds up no other."""
    failed = []
    for step in steps:
        try:
            operation.apply(request, step, form, db_clock.now())
        except (NotNow, PermissionDenied) as error:
            failed.append(step._replace(skipped=str(error)))
        except Job.DoesNotExist:
            failed.append(step._replace(skipped="It has been deleted."))
    tasks.wake()
    done = len(steps) - len(failed)
    told = f"{operation.label}: done for {amount(done, 'source')}."
    (messages.success if done else messages.info)(request, told)
    for reason, number, names in _by_reason([*failed, *skipped]):
        messages.info(request, f"Skipped {number:,} ({names}): {reason}")


def _by_reason(steps: Iterable[SourceStep]) -> list[SkippedSources]:
    names = defaultdict(list)
    for step in steps:
        names[step.skipped].append(step.job.source.name)
    return [
        SkippedSources(
            reason,
            len(some),
            ", ".join(some[:_MOST_NAMED]) + (" and more" if some[_MOST_NAMED:] else ""),
        )
        for reason, some in names.items()
    ]
