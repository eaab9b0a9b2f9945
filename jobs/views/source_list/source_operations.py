"""What can be done to many sources at once. `bulk_sources` is the screen of all of them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import prefetch_related_objects
from django.http import HttpRequest

from jobs.engine.delivery import withheld
from jobs.engine.lifecycle import control, reindex
from jobs.engine.lifecycle.actions import ACTIONS
from jobs.engine.manage import outputs, sources
from jobs.forms.source_filter import tags_in_use
from jobs.forms.tags import MOST_TAGS, TagsField
from jobs.models import ContentSource, Job, Output, Team
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges, TeamRole
from jobs.views.editing import note, recording
from jobs.views.source_list.bulk_operation import BulkPlan, Operation, SourceStep
from jobs.views.source_list.bulk_schedule import Scheduling

_EFFECTS = {
    "incremental": "Each runs within its run windows. A job that needs a full crawl gets one, and "
    "a continuous job keeps running.",
    "full": "Each downloads everything again, within its run windows. Search keeps working "
    "meanwhile.",
    "pause": "Each keeps its crawl until it is resumed. Schedules can still start the jobs that "
    "are idle.",
    "resume": "Each continues where it was.",
    "stop": "Each ends its crawl without removing anything. Schedules still start later crawls.",
}


class JobControl(Operation):
    def __init__(self, name: str) -> None:
        self._action = ACTIONS[name]
        self.label, self.effect = self._action.label, _EFFECTS[name]

    def step(self, job: Job, form: Any) -> SourceStep:
        if not self._action.applies_to(job):
            return SourceStep(job, skipped=f"The job is {job.state}.")
        return SourceStep(job, stamp=str(job.crawl_id))

    def apply(self, request: HttpRequest, step: SourceStep, form: Any, now: datetime) -> None:
        self._action.run(step.job.pk, now, step.job.crawl_id)
        note(request, step.job.source, self.label)


class ReindexForm(forms.Form):
    start = forms.BooleanField(label="Start the full crawls now", required=False, initial=True)


class Reindexing(Operation):
    label, form_class = "Reindex", ReindexForm
    effect = (
        "The next crawl of each is full, and sends every document to its outputs again. Every "
        "change history starts anew. Search keeps every document meanwhile."
    )

    def step(self, job: Job, form: Any) -> SourceStep:
        starts_over = control.is_replaced_by_edits(job.state, job.crawl)
        return SourceStep(job, "Its unfinished crawl starts over." if starts_over else "")

    def apply(self, request: HttpRequest, step: SourceStep, form: Any, now: datetime) -> None:
        reindex.reindex(step.job.pk, now, form.cleaned_data["start"])
        note(request, step.job.source, self.label)


class SourceEdit(Operation):
    """An edit of one setting."""

    needs: Role | TeamRole = TeamRole.EDITOR
    is_previewed = True

    def apply(self, request: HttpRequest, step: SourceStep, form: Any, now: datetime) -> None:
        with recording(request, step.job.source), sources.editing(step.job.source, now):
            self.edit(ContentSource.objects.get(pk=step.job.source_id), form.cleaned_data)

    def edit(self, source: ContentSource, values: dict[str, Any]) -> None:
        """`source` has been read under its lock. Raises NotNow."""
        raise NotImplementedError


class TagsForm(forms.Form):
    tags = TagsField(help_text="With commas between them.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["tags"].widget.attrs["list"] = "suggested-tags"
        self.suggestions = tags_in_use()


class Tagging(SourceEdit):
    label, form_class = "Add tags", TagsForm
    effect = "Each keeps the tags that it has."
    _TOO_MANY = f"It would have more than {MOST_TAGS} tags."

    def step(self, job: Job, form: Any) -> SourceStep:
        new = [tag for tag in form.cleaned_data["tags"] if tag not in job.source.tags]
        if len(new) + len(job.source.tags) > MOST_TAGS:
            return SourceStep(job, skipped=self._TOO_MANY)
        return SourceStep(job, f"It gets: {', '.join(new)}", "" if new else "It has them already.")

    def edit(self, source: ContentSource, values: dict[str, Any]) -> None:
        source.tags = sorted({*source.tags, *values["tags"]})
        if len(source.tags) > MOST_TAGS:
            raise NotNow(self._TOO_MANY)
        source.save(update_fields=["tags"])


class Untagging(SourceEdit):
    label, form_class = "Remove tags", TagsForm
    effect = "Each keeps its other tags."

    def step(self, job: Job, form: Any) -> SourceStep:
        lost = [tag for tag in form.cleaned_data["tags"] if tag in job.source.tags]
        return SourceStep(
            job, f"It loses: {', '.join(lost)}", "" if lost else "It has none of them."
        )

    def edit(self, source: ContentSource, values: dict[str, Any]) -> None:
        source.tags = [tag for tag in source.tags if tag not in values["tags"]]
        source.save(update_fields=["tags"])


class TeamChoiceForm(forms.Form):
    team = forms.ModelChoiceField(Team.objects.all(), required=False, empty_label="No team")


class TeamSetting(SourceEdit):
    label, needs, form_class = "Set the team", Role.ADMINISTRATOR, TeamChoiceForm
    effect = (
        "The team’s operators may then run their crawls, and its editors change their settings."
    )

    def step(self, job: Job, form: Any) -> SourceStep:
        old, new = job.source.team, form.cleaned_data["team"]
        if old == new:
            return SourceStep(job, skipped=f"It belongs to {new or 'no team'} already.")
        return SourceStep(job, f"From {old or 'no team'} to {new or 'no team'}", stamp=str(old))

    def edit(self, source: ContentSource, values: dict[str, Any]) -> None:
        source.team = values["team"]
        source.save(update_fields=["team"])


class OutputChoiceForm(forms.Form):
    output = forms.ModelChoiceField(outputs.living(), empty_label="Choose one")


class OutputAdding(SourceEdit):
    label, needs, form_class = "Add an output", Role.ADMINISTRATOR, OutputChoiceForm
    effect = "Their stored text is sent to it, with no new crawl. Each keeps its other outputs."

    def plan(self, jobs: Sequence[Job], form: Any, now: datetime) -> BulkPlan:
        prefetch_related_objects(list(jobs), "outputs")
        return super().plan(jobs, form, now)

    def step(self, job: Job, form: Any) -> SourceStep:
        output: Output = form.cleaned_data["output"]
        if output in job.outputs.all():
            return SourceStep(job, skipped="It has this output already.")
        count, cause = withheld.restricted(job.source.audience_in_force, withheld.counted(job))
        if not count or output.is_built_in:
            told = f"Documents to send: {job.indexed:,}."
        elif output.gets_restricted:
            told = f"Documents to send: {job.indexed:,}, with {count:,} that are restricted. "
            told += f"The output’s setting for those is “{output.get_restricted_display()}”."
        else:
            told = f"Documents to send: {max(job.indexed - count, 0):,}. "
            told += f"Withheld: {count:,}, because {cause}."
        return SourceStep(job, told, stamp=output.restricted)

    def edit(self, source: ContentSource, values: dict[str, Any]) -> None:
        source.job.outputs.add(values["output"])


OPERATIONS: dict[str, Operation] = {
    **{name: JobControl(name) for name in ACTIONS},
    "reindex": Reindexing(),
    "tag": Tagging(),
    "untag": Untagging(),
    "schedule": Scheduling(),
    "output": OutputAdding(),
    "team": TeamSetting(),
}


def offered_to(privileges: Privileges) -> dict[str, Operation]:
    return {name: one for name, one in OPERATIONS.items() if one.is_open_to(privileges)}
