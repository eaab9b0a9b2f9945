"""What the members of a team may do here: the same as on the screens."""

from typing import Any

from django.contrib.admin.options import BaseModelAdmin
from django.http import HttpRequest

from jobs.policy.common.teams import TeamRole
from jobs.views.access import privileges_of


class OperatedByTeams:
    """For a list whose actions ask about each row's source."""

    def has_operate_permission(self, request: HttpRequest) -> bool:
        return privileges_of(request).allows_somewhere(TeamRole.OPERATOR)


class EditedByTeams(BaseModelAdmin):  # type: ignore[type-arg]
    """For sources, jobs and their inlines. `editing.recording` holds an edit to its limits."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        privileges, source = privileges_of(request), getattr(obj, "source", obj)
        if source is None or source.pk is None:
            return privileges.allows_somewhere(TeamRole.EDITOR)
        return privileges.allows(TeamRole.EDITOR, source.team_id)


class AddedByTeams(EditedByTeams):
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)
