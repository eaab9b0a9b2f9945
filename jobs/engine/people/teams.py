"""The teams that a person is in, by name or through a group, and the privileges that follow."""

from datetime import datetime

from django.contrib.auth.models import User

from jobs.engine.people import accounts, readers
from jobs.models import Team, Token
from jobs.policy.access import identities
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges, TeamRole

_RIGHTS = {
    Role.SEARCHER: "Search",
    Role.VIEWER: "Read",
    Role.OPERATOR: "Read and operate",
    Role.ADMINISTRATOR: "Read and change",
}


def roles_of(user: User, now: datetime) -> dict[Team, TeamRole]:
    """Groups that cannot be confirmed at the moment give no role."""
    teams, held = list(Team.objects.all()), frozenset({identities.person(user.pk)})
    if any(team.groups for team in teams):
        held |= readers.own_identities(user, now).identities
    return {team: role for team in teams if (role := team.role_of(held))}


def privileges_of(user: User, now: datetime) -> Privileges:
    """Whoever is in a team is at least a viewer, or they would have no console to work in."""
    if (role := accounts.role_of(user)) == Role.ADMINISTRATOR:
        return Privileges(role)
    teams = {team.pk: held for team, held in roles_of(user, now).items()}
    return Privileges(max(role, Role.VIEWER) if teams else role, teams)


def privileges_of_maker(token: Token, now: datetime) -> Privileges:
    return privileges_of(token.user, now) if token.user else Privileges(Role.ADMINISTRATOR)


def privileges_of_token(token: Token, now: datetime) -> Privileges:
    return _capped(token, privileges_of_maker(token, now))


def _capped(token: Token, makers: Privileges) -> Privileges:
    return Privileges(min(makers.role, Role.VIEWER)) if token.read_only else makers


def rights_in_words(token: Token, makers: Privileges) -> str:
    """What the token can do at this moment."""
    if token.revoked_at or (token.user and not token.user.is_active):
        return "Nothing"
    if token.read_only:
        searches = ", and search as others" if accounts.may_search_as_others(token) else ""
        return _RIGHTS[_capped(token, makers).role] + searches
    if makers.teams_with(TeamRole.EDITOR):
        return f"{_RIGHTS[makers.role]}, and change the sources of its maker’s teams"
    operates = makers.teams and makers.role < Role.OPERATOR
    return _RIGHTS[makers.role] + (
        ", and operate the sources of its maker’s teams" if operates else ""
    )
