"""Identities that an administrator assigns, and searching as someone."""

import pwd

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from jobs.engine.people import accounts, readers
from jobs.models import Assignment, HistoryEntry, Token
from jobs.policy.common.roles import Role
from tests.commands.test_crawl import run
from tests.screen import Screen
from tests.site import html

pytestmark = pytest.mark.django_db


@pytest.fixture
def ada(db):
    return User.objects.create(username="ada")


@pytest.fixture
def for_finance(crawled):
    return crawled({"/": html("salaries")}, audience="chosen", readers=["group:finance"])


def signed_in(user):
    (client := Client()).force_login(user, "jobs.views.access.RoleBackend")
    return client


def search(secret, **parameters):
    headers = {"Authorization": f"Bearer {secret.strip()}"}
    return Client(headers=headers).get("/api/v1/search", {"q": "salaries", **parameters})


def test_an_assigned_group_opens_a_source_and_is_in_the_history(for_finance, ada, visit):
    def hits():
        return Screen(signed_in(ada).get("/search/?q=salaries")).text(".hit h2")

    assert not hits()
    page = visit(f"/system/people/{ada.pk}/identities/", groups=" Finance \n\ngroup:Sales team")
    assert page.text("#identities li") == "ada the group finance the group sales team"
    assert hits() == "salaries"
    assert HistoryEntry.objects.get(subject="ada").differences == [
        ["groups", "", "finance; sales team"]
    ]


def test_a_user_name_gives_no_identity(db):
    impostor = User.objects.create(username="root")
    assert readers.of_user(impostor, timezone.now()).identities == {f"person:{impostor.pk}"}


def test_a_unix_account_must_exist_and_brings_its_groups(ada, visit):
    path, nobody = f"/system/people/{ada.pk}/identities/", pwd.getpwnam("nobody")
    assert "no Unix account" in visit(path, unix_account="no such one").text(".errorlist")
    assert "the Unix account nobody" in visit(path, unix_account="nobody").text("#identities")
    held = readers.of_user(ada, timezone.now()).identities
    assert held >= {f"uid:{nobody.pw_uid}", f"gid:{nobody.pw_gid}", "unix:*"}


def test_one_missing_identity_takes_all_away_and_the_search_says_why(for_finance, ada):
    Assignment.objects.create(user=ada, groups=["finance"], unix_account="has-left")
    page = Screen(signed_in(ada).get("/search/?q=salaries"))
    assert ("has-left" in page.text("#doubt"), page.text(".hit")) == (True, "")
    answer = search(run("token", "script"), **{"as": "ada"}).json()
    assert ("has-left" in answer["doubt"], answer["total"]) == (True, 0)


def test_only_an_administrator_has_the_box_to_search_as_someone(for_finance, ada, visit):
    Assignment.objects.create(user=User.objects.create(username="bob"), groups=["finance"])
    found = [visit(f"/search/?q=salaries&as={name}").text(".hit h2") for name in ("", "bob", "ada")]
    assert found == ["salaries", "salaries", ""]
    unknown = visit("/search/?q=salaries&as=eve")
    assert ("Nobody has the name" in unknown.text(), unknown.text(".hit")) == (True, "")
    assert unknown.value("[name=as]") == "eve"
    assert not Screen(signed_in(ada).get("/search/")).tree.css("[name=as]")
    assert signed_in(ada).get("/search/?q=salaries&as=bob").status_code == 403


def test_a_name_that_is_unknown_empty_or_deactivated_is_an_error(ada):
    User.objects.create(username="gone", is_active=False)
    secret = run("token", "front end", "--search-as-others")
    for name in ("", " ", "eve", "ADA", "gone", "unix:", "unix:no such one", "person:", "\x00"):
        assert search(secret, **{"as": name}).status_code == 422, name
    for name in ("ada", "person:ada", "unix:nobody"):
        assert search(secret, **{"as": name}).status_code == 200, name


def test_a_front_ends_token_searches_as_others_while_its_maker_administers(
    for_finance, ada, visit, admin_user
):
    for user in (ada, admin_user):
        Assignment.objects.create(user=user, groups=["finance"])
    plain = visit("/system/tokens/", name="plain", read_only="on").text("#secret")
    page = visit("/system/tokens/", name="portal", searches_as_others="on")
    assert "Read, and search as others" in page.text("#tokens")
    assert Token.objects.get(name="portal").read_only
    secret, as_ada = page.text("#secret"), {"as": "ada"}
    assert [search(secret, **name).json()["total"] for name in (as_ada, {})] == [1, 0]
    assert search(plain, **as_ada).status_code == 403
    User.objects.create(username="another", is_superuser=True)
    accounts.set_role(admin_user, Role.OPERATOR)
    assert search(secret, **as_ada).status_code == 403


def test_only_an_administrator_can_make_such_a_token(ada):
    signed_in(ada).post("/system/tokens/", {"name": "mine", "searches_as_others": "on"})
    assert not Token.objects.get().searches_as_others
