"""Undoing a change of a source's settings, from the history."""

from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jobs import tasks
from jobs.config import editors, history, undo
from jobs.config.editors import NotForEditors
from jobs.config.sources import start_if_made_continuous
from jobs.config.values import Invalid, key_of
from jobs.engine.manage import sources
from jobs.models import ContentSource, EarlierSettings, HistoryEntry
from jobs.models.history import EditKind
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.teams import TeamRole
from jobs.store import db_clock
from jobs.views.access import privileges_of, visible_to
from jobs.views.editing import EditLock
from jobs.views.shared import job_or_404, text_parameter
from jobs.views.source_settings.previewing import confirmation_of, rehearsed_preview


def offered_among(request: HttpRequest, entries: Iterable[HistoryEntry]) -> dict[str, set[int]]:
    """The ids of the changes that the person may undo, and of those that are too old for that."""
    kind, privileges = history.kind_of(ContentSource), privileges_of(request)
    changes = {e.pk: e.subject_id for e in entries if (e.kind, e.edit) == (kind, EditKind.CHANGED)}
    # A list that is never empty keeps the number of queries the same.
    teams = sources.living().filter(pk__in=[0, *changes.values()]).values_list("pk", "team")
    editable = {pk for pk, team_id in teams if privileges.allows(TeamRole.EDITOR, team_id)}
    own = {pk for pk, source_id in changes.items() if source_id in editable}
    stored = set(EarlierSettings.objects.filter(pk__in=[0, *own]).values_list("pk", flat=True))
    return {"undoable": stored, "too_old": own - stored}


def undo_page(request: HttpRequest, source_id: int, entry_id: int) -> HttpResponse:
    """Shows the differences and the usual preview, and saves once that is confirmed."""
    job, now, visible = job_or_404(source_id), db_clock.now(), visible_to(request)
    entry = get_object_or_404(history.of(job.source), pk=entry_id, edit=EditKind.CHANGED)
    edition, later = EditLock(request, job.source), history.since(job.source, entry.pk)
    is_alone = bool(later and text_parameter(request, "alone"))
    context: dict[str, Any] = {"job": job, "tab": "history", "entry": entry, "is_alone": is_alone}
    context |= {"later": len(later), "change": history.trimmed(visible, job.pk, entry.differences)}
    try:
        planned = undo.plan(job.source, entry, is_alone)
        editors.rehearse(privileges_of(request), job.source, lambda _: planned.save(now, None))
        effect = planned.effect(now)
    except Invalid as error:
        told = (f"{key_of(path)}: {message}" for path, message in error.problems)
        context["problems"] = [visible.of_document(job.pk, text) for text in told]
        return render(request, "source_edit/undo.html", context)
    except (NotNow, NotForEditors) as error:
        return render(request, "source_edit/undo.html", context | {"refusal": str(error)})

    confirmation = confirmation_of(request, edition.version, effect)
    if not (effect.differences and confirmation.is_given):
        context |= {"effect": effect, "left_out": planned.left_out}
        if effect.differences:
            context["differences"] = history.trimmed(visible, job.pk, effect.differences)
            context |= rehearsed_preview(request, job, planned.write, confirmation)
        return render(request, "source_edit/undo.html", context)
    with edition.saving() as record:
        record.action = (
            f"Undid {planned.changes:,} changes" if planned.changes > 1 else "Undid a change"
        )
        saved = planned.save(now, confirmation.staying)
    has_started = start_if_made_continuous(saved, now)
    tasks.wake()
    started = ["The continuous crawl has started."] if has_started else []
    messages.success(request, " ".join(["The settings are put back.", *started]))
    if remarks := [*planned.left_out, *effect.remarks]:
        messages.info(request, " ".join(remarks))
    return redirect("source_history", source_id)
