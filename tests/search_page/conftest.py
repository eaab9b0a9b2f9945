import pytest
from django.contrib.auth.models import User
from django.test import Client

from jobs.config import history, installation
from jobs.config.yaml_file import File
from jobs.engine.people import accounts
from jobs.engine.search import query_log
from jobs.policy.common.roles import Role
from jobs.store import db_clock
from tests.screen import Screen


@pytest.fixture
def apply(db):
    return lambda text: installation.apply(File(text), history.shell("t"), False, db_clock.now())


def person(role=Role.SEARCHER):
    accounts.set_role(user := User(username=role.label), role)
    (client := Client()).force_login(user, "jobs.views.access.RoleBackend")
    return client


@pytest.fixture
def employee(db):
    return person()


def report(kind="commonest"):
    """The searches of each query: all, those without a hit, and those without a complete one."""
    rows = query_log.report(query_log.QueryReport(kind), 1, db_clock.now())
    return {row["query"]: (row["total"], row["nothing"], row["partly"]) for row in rows}


def titles(client, query):
    tree = Screen(client.get(f"/search/?{query}")).tree
    return [" ".join(node.text().split()) for node in tree.css("article h2")]
