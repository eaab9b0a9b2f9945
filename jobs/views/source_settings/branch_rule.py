"""Excluding or including a branch of the map with a crawl rule."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from jobs.engine.core.profiles import profile_of
from jobs.engine.manage import branch_rules
from jobs.models import Job
from jobs.policy.addresses.readable import readable
from jobs.policy.common.job_states import NotNow
from jobs.policy.scope.crawl_rules import Action
from jobs.store.folder_tree import FolderTree
from jobs.views.access import visible_to
from jobs.views.shared import job_or_404, text_parameter
from jobs.views.source_settings.previewing import preview_or_save


def branch_rule(request: HttpRequest, source_id: int) -> HttpResponse:
    """Shows what the rule would do, as for any edit of the source, and saves it once confirmed."""
    job, folder = job_or_404(source_id), text_parameter(request, "folder")
    back = reverse("source_map", args=[source_id], query={"folder": folder} if folder else None)
    try:
        rule = _asked_for(request, job, folder)
        before = list(job.source.rules.values_list("action", "pattern"))
        after: list[tuple[str, str]] = []
        edit = partial(_add, job, rule, after)
        if context := preview_or_save(request, job, edit, folder, rule.action):
            context |= {"tab": "map", "folder": folder, "rule": rule, "back": back}
            context["added"] = [(n, *one) for n, one in enumerate(after, 1) if one not in before]
            context["deleted"] = [one for one in before if one not in after]
            starts = profile_of(job).start_addresses if rule.action == Action.EXCLUDE else ()
            context["holds_a_start"] = any(start.startswith(folder) for start in starts)
            return render(request, "map/rule.html", context)
        told = "leave out" if rule.action == Action.EXCLUDE else "from now on include"
        messages.success(request, f"Saved. Crawls {told} {readable(folder)}")
    except NotNow as error:
        messages.error(request, str(error))
    return redirect(back)


def _add(job: Job, rule: branch_rules.BranchRule, after: list[tuple[str, str]]) -> None:
    """Puts the resulting rules into `after`, since a preview rolls them back."""
    branch_rules.add(job.source, rule)
    after[:] = job.source.rules.values_list("action", "pattern")


def _asked_for(request: HttpRequest, job: Job, folder: str) -> branch_rules.BranchRule:
    visible, action = visible_to(request), text_parameter(request, "action")
    if not visible.sees_all_of(job.pk):
        raise NotNow(
            "Only someone who may open all of this source’s documents can add a rule from the "
            "map, since its preview names and counts them."
        )
    if action not in (Action.EXCLUDE, Action.INCLUDE):
        raise NotNow("Choose Exclude or Include beside a folder.")
    if FolderTree(job.pk, visible).branch(folder) is None:
        raise NotNow("That folder is not on the map any more.")
    return branch_rules.rule_for(job, folder, Action(action))
