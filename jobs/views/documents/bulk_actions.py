"""Bulk actions, Retry and Exclude, on the ticked rows of a list of documents or log entries."""

from collections import defaultdict

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from jobs import tasks
from jobs.engine.lifecycle import check_now
from jobs.engine.manage import exclusion
from jobs.models import Document, Job, LogEntry
from jobs.policy.common.job_states import JobState
from jobs.policy.common.teams import TeamRole
from jobs.store import db_clock
from jobs.views.access import refusal_about, visible_to
from jobs.views.documents.document_list import told_of_checks
from jobs.views.editing import note_checks, recording
from jobs.views.shared import number_in

_NONE = "Tick at least one row. An address that its job has forgotten cannot be chosen."


@require_POST
def retry(request: HttpRequest) -> HttpResponse:
    chosen = _chosen(request, TeamRole.OPERATOR)
    for job, found in chosen.items():
        if ids := [document.pk for document in found if document.in_scope]:
            state = check_now.check_documents(job.pk, ids, db_clock.now())
            note_checks(request, job.source, "Retry", [d.address for d in found if d.in_scope])
            subject = f"{len(ids):,} of “{job}” {'is' if len(ids) == 1 else 'are'}"
            messages.success(request, told_of_checks(subject, state))
        if left := len(found) - len(ids):
            messages.error(request, f"Out of the scope of “{job}”, and so not fetched: {left:,}.")
    return _done(request, bool(chosen))


@require_POST
def exclude(request: HttpRequest) -> HttpResponse:
    chosen = _chosen(request, TeamRole.EDITOR)
    indexed = sum(document.indexed for found in chosen.values() for document in found)
    if chosen and "confirmed" not in request.POST:
        context = {"chosen": list(chosen.items()), "indexed": indexed, "back": _back(request)}
        return render(request, "documents/exclude.html", context)
    with transaction.atomic():
        for job, found in chosen.items():
            with recording(request, job.source):
                exclusion.exclude(job.source, [document.pk for document in found], db_clock.now())
    if chosen:
        messages.success(request, f"Excluded by crawl rules. Removed from search: {indexed:,}.")
    return _done(request, bool(chosen))


def _chosen(request: HttpRequest, needed: TeamRole) -> dict[Job, list[Document]]:
    """Raises PermissionDenied unless the person has that role for all their sources."""
    ids, entries = (
        set(filter(None, map(number_in, request.POST.getlist(n)))) for n in ("document", "entry")
    )
    keys, visible = defaultdict(set), visible_to(request)
    logged = visible.rows(LogEntry.objects.filter(id__among=entries))
    for entry in logged.select_related("job__source"):
        keys[entry.job_id].add(entry.job.source.identity.key(entry.address))
    for job_id, of_job in keys.items():
        ids.update(
            Document.objects.filter(job=job_id, key__among=of_job).values_list("id", flat=True)
        )
    found = Document.objects.filter(id__among=ids).exclude(job__state=JobState.DELETING)
    chosen = defaultdict(list)
    for document in visible.rows(found).select_related("job__source").order_by("job_id", "id"):
        chosen[document.job].append(document)
    for job in chosen:
        if told := refusal_about(request, job.source, needed):
            raise PermissionDenied(f"Nothing was done, since a ticked row is of “{job}”. {told}")
    return chosen


def _back(request: HttpRequest) -> str:
    back = request.POST.get("back", "")
    is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return back if is_ours else reverse("dashboard")


def _done(request: HttpRequest, has_any: bool) -> HttpResponse:
    if not has_any:
        messages.error(request, _NONE)
    tasks.wake()
    return redirect(_back(request))
