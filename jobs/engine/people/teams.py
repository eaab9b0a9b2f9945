"""The teams that a person is in, by name or through a group, and the rights that follow."""

from datetime import datetime

from django.contrib.auth.models import User

from jobs.engine.people import accounts, readers
from jobs.models import Team, TeamMember, Token
from jobs.policy.access import identities
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges, TeamRole


def roles_of(user: User, now: datetime) -> dict[int, TeamRole]:
    """By the team's id. Groups that cannot be confirmed now give no role."""
    found = [(row.team_id, TeamRole(row.role)) for row in TeamMember.objects.filter(user=user)]
    if teams := list(Team.objects.exclude(operator_groups=[], editor_groups=[])):
        held = readers.own_identities(user, now).identities
        found += [
            (team.pk, role)
            for team in teams
            for role in TeamRole
            if not held.isdisjoint(map(identities.group, getattr(team, f"{role}_groups")))
        ]
    return dict(sorted(found, key=lambda pair: pair[1].everywhere))


def privileges_of(user: User, now: datetime) -> Privileges:
    """Whoever is in a team is at least a viewer, or they would have no console to work in."""
    role = accounts.role_of(user)
    teams = {} if role == Role.ADMINISTRATOR else roles_of(user, now)
    return Privileges(max(role, Role.VIEWER) if teams else role, teams)


def privileges_of_token(token: Token, now: datetime) -> Privileges:
    makers = privileges_of(token.user, now) if token.user else Privileges(Role.ADMINISTRATOR)
    return Privileges(min(makers.role, Role.VIEWER)) if token.read_only else makers
