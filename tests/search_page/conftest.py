import pytest
from django.contrib.auth.models import User
from django.test import Client

from jobs.config import history, installation
from jobs.config.yaml_file import File
from jobs.engine.people import accounts
from jobs.policy.common.roles import Role
from jobs.store import db_clock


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
