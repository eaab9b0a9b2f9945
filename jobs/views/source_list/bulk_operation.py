"""What every operation on many sources has: a role that it needs, a plan, and its steps."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django import forms
from django.http import HttpRequest, QueryDict

from jobs.models import Job
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges, TeamRole


class SourceStep(NamedTuple):
    """What is to happen to one source, or why it is `skipped`.

    `stamp` stands for what the person agrees to. If it has changed, the step is not taken.
    """

    job: Job
    told: str = ""
    skipped: str = ""
    stamp: str = ""
    value: Any = None


class BulkPlan(NamedTuple):
    """`remarks`: each a tone and a sentence about the whole."""

    steps: list[SourceStep]
    remarks: Sequence[tuple[str, str]] = ()


class Operation:
    label: str
    effect: str
    needs: Role | TeamRole = TeamRole.OPERATOR
    form_class: type[forms.Form] = forms.Form
    fields_template = "source_list/bulk_fields.html"
    # Its steps depend on its form, which must be filled in first.
    is_previewed = False

    def form(self, data: QueryDict | None, query: QueryDict, now: datetime) -> Any:
        return self.form_class(data)

    def narrow(self, jobs: list[Job], query: QueryDict, now: datetime) -> list[Job]:
        """Those of the chosen jobs that the link to the operation means."""
        return jobs

    def is_open_to(self, privileges: Privileges) -> bool:
        if isinstance(self.needs, Role):
            return privileges.role >= self.needs
        return privileges.allows_somewhere(self.needs)

    def refusal(self, privileges: Privileges, job: Job) -> str:
        """For a person to whom it is open: why they may not do it to this source, or ""."""
        if isinstance(self.needs, Role):
            return ""
        return privileges.refusal(self.needs, job.source.team_id)

    def plan(self, jobs: Sequence[Job], form: Any, now: datetime) -> BulkPlan:
        """It changes nothing."""
        return BulkPlan([self.step(job, form) for job in jobs])

    def step(self, job: Job, form: Any) -> SourceStep:
        raise NotImplementedError

    def apply(self, request: HttpRequest, step: SourceStep, form: Any, now: datetime) -> None:
        """Takes the step, and notes it in the history. Raises NotNow or PermissionDenied."""
        raise NotImplementedError
