import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from jobs.config import teams
from jobs.engine.people import accounts
from jobs.models import Team, Token
from jobs.policy.common.roles import Role
from tests.screen import Screen
from tests.site import fan


class Member:
    """A searcher, with a session and a token."""

    def __init__(self, name):
        accounts.set_role(user := User(username=name), Role.SEARCHER)
        self.user, self.client = user, Client()
        self.client.force_login(user, "jobs.views.access.RoleBackend")
        secret = accounts.issue(Token(user=user, read_only=False), timezone.now())
        self._program = Client(headers={"Authorization": f"Bearer {secret}"})

    def api(self, method, path, body=None, status=200):
        send = getattr(self._program, method.lower())
        response = send(f"/api/v1{path}", body, content_type="application/json")
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def visit(self, path, /, **fields):
        send = self.client.post if fields else self.client.get
        return Screen(send(path, fields, follow=True))


def team_of(name, **members):
    teams.save(team := Team(), {"name": name, **members})
    return team


@pytest.fixture
def editor(db):
    return Member("edda")


@pytest.fixture
def operator(db):
    return Member("otto")


@pytest.fixture
def team(editor, operator):
    return team_of("Docs", editors=["person:edda"], operators=["person:otto"])


@pytest.fixture
def ours(crawled, team):
    return crawled(fan(2), name="Ours", team=team)


@pytest.fixture
def theirs(crawled, team):
    return crawled(fan(2), name="Theirs", team=team_of("Sales"))
