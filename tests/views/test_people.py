import io

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from jobs.engine.people import accounts
from jobs.models import Token
from jobs.policy.common.roles import Role
from tests.commands.test_crawl import run
from tests.installation import PASSWORD, source_form
from tests.screen import Screen

pytestmark = pytest.mark.django_db


def accept(link, name):
    Client().post(link, {"username": name, "password1": PASSWORD, "password2": PASSWORD})
    return User.objects.filter(username=name).first()


def sign_in(name, password, address="127.0.0.1"):
    fields = {"username": name, "password": password}
    return Client(REMOTE_ADDR=address).post("/login/", fields).status_code


def test_an_invitation_works_once_and_for_a_week(visit, clock):
    first, second = (visit("/system/people/", name="Ada", role=2).text("#link") for _ in range(2))
    assert accounts.role_of(accept(first, "ada")) == Role.OPERATOR
    assert accept(first, "again") is None
    clock.skip(days=8)
    assert accept(second, "late") is None


@pytest.mark.parametrize("fields", [{"role": 1}, {"remove": 1}])
def test_the_last_administrator_stays(visit, admin_user, fields):
    assert "only local administrator" in visit(f"/system/people/{admin_user.pk}/", **fields).text()


def test_guessing_locks_one_name_at_one_address_until_the_password_is_reset(monkeypatch):
    for name in ("ada", "bob"):
        User.objects.create_user(name, password=PASSWORD)
    assert [sign_in("ada", "guess") for _ in range(5)] == [200] * 4 + [429]
    assert sign_in("ada", PASSWORD) == 429
    assert (sign_in("bob", PASSWORD), sign_in("ada", PASSWORD, "127.0.0.2")) == (302, 302)
    monkeypatch.setattr("sys.stdin", io.StringIO("another-long-one\n"))
    run("reset_password", "ada")
    assert sign_in("ada", "another-long-one") == 302


def test_a_token_is_stored_as_a_hash_and_can_be_revoked(visit, client):
    secret = visit("/system/tokens/", name="CMS").text("#secret")
    headers = {"Authorization": f"Bearer {secret}"}
    assert secret[:-4] not in str(Token.objects.values().get()) + visit("/system/tokens/").text()
    assert client.get("/api/v1/jobs", headers=headers).status_code == 200
    visit("/system/tokens/", revoke=Token.objects.get().pk)
    assert client.get("/api/v1/jobs", headers=headers).status_code == 401


def test_the_second_of_two_editors_is_shown_what_the_first_did(visit, crawler_of):
    crawler = crawler_of({})
    path = f"/sources/{crawler.source.pk}/edit/"
    form = source_form(crawler.address("/"), version=visit(path).value("[name=version]"))
    visit(path, **form | {"connections": 7})
    refused = visit(path, **form | {"contact": "a@b.test"})
    assert refused.text(".differences") == "connections 4 7"
    assert (crawler.job.source.connector.values["contact"], refused.value("[name=contact]")) == (
        "",
        "a@b.test",
    )
    visit(path, **form | {"contact": "a@b.test", "version": refused.value("[name=version]")})
    assert crawler.job.source.settings["contact"] == "a@b.test"
    history = visit(f"/sources/{crawler.source.pk}/history/")
    assert history.text("tbody tr:first-child").endswith(
        "admin screen Changed connections 7 4 contact a@b.test Undo"
    )


@pytest.fixture
def bob():
    """A second administrator, signed in."""
    accounts.set_role(user := User(username="bob"), Role.ADMINISTRATOR)
    user.client = Client()
    user.client.force_login(user, "jobs.views.access.RoleBackend")
    return user


def invitation_by(user):
    return Screen(
        user.client.post("/system/people/", {"name": "Eve", "role": 3}, follow=True)
    ).text("#link")


def _deactivate(user, visit):
    user.is_active = False
    user.save()


LOSSES = {
    "removed": lambda user, visit: visit(f"/system/people/{user.pk}/", remove=1),
    "demoted": lambda user, visit: visit(f"/system/people/{user.pk}/", role=2),
    "deactivated": _deactivate,
    "demoted in SQL": lambda user, _: User.objects.filter(pk=user.pk).update(is_superuser=False),
    "deactivated in SQL": lambda user, _: User.objects.filter(pk=user.pk).update(is_active=False),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_an_invitation_ends_for_good_with_its_makers_right(visit, bob, loss, monkeypatch):
    link, others = invitation_by(bob), visit("/system/people/", name="Ada", role=1).text("#link")
    token = Screen(bob.client.post("/system/tokens/", {"name": "his"}, follow=True)).text("#secret")
    assert "Eve invited by bob" in visit("/system/people/").text("#people")
    LOSSES[loss](bob, visit)
    assert "Eve" not in visit("/system/people/").text("#people")
    assert accept(link, "eve") is None
    assert bob.client.get("/system/people/").status_code in (302, 403)
    program = Client(headers={"Authorization": f"Bearer {token}"})
    assert program.delete("/api/v1/quotas/1").status_code in (401, 403)
    if loss != "removed":
        monkeypatch.setattr("sys.stdin", io.StringIO("another-long-one\n"))
        run("reset_password", "bob")
        visit(f"/system/people/{bob.pk}/", role=3)
        assert accept(link, "eve") is None
    assert accept(others, "ada")


def test_the_history_tells_which_invitations_ended_and_whose_was_accepted(visit, bob):
    accept(invitation_by(bob), "eve")
    invitation_by(bob)
    visit(f"/system/people/{bob.pk}/", role=1)
    history = visit("/system/history/")
    assert history.text("tbody tr:first-child dl") == "role administrator viewer invitations Eve"
    assert "Accepted an invitation by bob" in history.text()


@pytest.mark.parametrize(
    ("role", "read_only", "may"),
    [
        (Role.VIEWER, False, "Read"),
        (Role.OPERATOR, False, "Read and operate"),
        (Role.ADMINISTRATOR, False, "Read and change"),
        (Role.ADMINISTRATOR, True, "Read"),
    ],
)
def test_a_token_is_listed_with_what_it_can_do_now(visit, bob, role, read_only, may):
    accounts.issue(Token(name="his", user=bob, read_only=read_only), timezone.now())
    accounts.set_role(bob, role)
    assert visit("/system/tokens/").text("[data-label=May]") == may
    _deactivate(bob, visit)
    assert visit("/system/tokens/").text("[data-label=May]") == "Nothing"
