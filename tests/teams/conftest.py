import socket
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from jobs.config import teams
from jobs.engine.people import accounts
from jobs.models import Team, Token
from jobs.policy.common.roles import Role
from tests.crawler import Crawler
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

    def refusal(self, source, **changes):
        """The key that the API names, having changed nothing."""
        before = self.api("GET", path := f"/sources/{source.pk}")
        problem = self.api("PATCH", path, changes, status=403)["problems"][0]
        assert self.api("GET", path) == before
        return problem["key"]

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


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """What each name under .test leads to. None is looked up."""
    found, real = {"public.test": "93.184.216.34", "inside.test": "10.0.0.7"}, socket.getaddrinfo

    def look_up(host, *arguments, **options):
        if str(host).endswith(".test") and host not in found:
            raise socket.gaierror
        return real(found.get(host, host), *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return found


@pytest.fixture
def share(db, settings, team, tmp_path):
    settings.FILE_ROOTS = [root := tmp_path.resolve() / "files"]
    for name in ("docs/sub", "docs-old", "hr"):
        (root / name).mkdir(parents=True)
    (root / "docs/link").symlink_to(root / "hr")
    return Crawler(SimpleNamespace(origin=(root / "docs").as_uri()), team=team), root
