"""People who are in a team, for the tests of the screens that show many sources."""

from django.contrib.auth.models import User
from django.test import Client

from jobs.engine.people import accounts
from jobs.models import Team
from jobs.policy.access import identities
from jobs.policy.common.roles import Role
from tests.screen import Screen


def team(name):
    return Team.objects.get_or_create(name=name)[0]


def client_of(role, team_name="Web"):
    """Signed in with a `Role` everywhere, or as a viewer who has this role in the team."""
    user = User(username=f"{role} of {team_name}")
    accounts.set_role(user, role if isinstance(role, Role) else Role.VIEWER)
    if not isinstance(role, Role):
        own = team(team_name)
        getattr(own, f"{role}s").append(identities.person(user.pk))
        own.save()
    (client := Client()).force_login(user, "jobs.views.access.RoleBackend")
    return client


def visitor(client):
    """Like the fixture `visit`."""

    def visit(path, /, **fields):
        return Screen(client.post(path, fields, follow=True) if fields else client.get(path))

    return visit
