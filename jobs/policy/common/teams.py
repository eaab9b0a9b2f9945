"""What a person may do with a source: by their role, or as a member of the source's team."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from jobs.policy.common import roles
from jobs.policy.common.roles import Role


class TeamRole(StrEnum):
    """An editor may do all that an operator may."""

    OPERATOR = "operator"
    EDITOR = "editor"

    @property
    def everywhere(self) -> Role:
        """The role that may do as much with every source."""
        return Role.OPERATOR if self == TeamRole.OPERATOR else Role.ADMINISTRATOR

    def includes(self, other: "TeamRole") -> bool:
        return self.everywhere >= other.everywhere


@dataclass(frozen=True)
class Privileges:
    """`teams`: the person's role in each team that they are in, by the team's id."""

    role: Role
    teams: Mapping[int, TeamRole] = field(default_factory=dict)

    def teams_with(self, needed: TeamRole) -> list[int]:
        return [team_id for team_id, held in self.teams.items() if held.includes(needed)]

    def allows(self, needed: TeamRole, team_id: int | None) -> bool:
        """For a source of that team, or of none."""
        return self.role >= needed.everywhere or team_id in self.teams_with(needed)

    def allows_somewhere(self, needed: TeamRole) -> bool:
        return self.role >= needed.everywhere or bool(self.teams_with(needed))

    def label(self, team_ids: Iterable[int | None] = ()) -> str:
        """The name of the highest role that the person has, counting those in these teams."""
        asked = set(team_ids)
        held = (role for role in reversed(TeamRole) if asked.intersection(self.teams_with(role)))
        return next((role.value for role in held), self.role.label)

    def refusal(self, needed: TeamRole, team_id: int | None) -> str:
        if self.allows(needed, team_id):
            return ""
        if not self.teams:
            return roles.refusal(self.role, needed.everywhere)
        if team_id is None:
            return (
                f"This source belongs to no team, so that needs the role {needed.everywhere.label}."
            )
        if team_id in self.teams:
            return "This needs an editor of the source’s team, and you are one of its operators."
        return "This source belongs to a team that you are not in."
