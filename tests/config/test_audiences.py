"""Choosing who may find a source's documents, and that no other edit opens a source."""

import io
import json

import pytest
import yaml
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from jobs.engine.people import accounts
from jobs.engine.system import first_run, restoring
from jobs.models import ContentSource, HistoryEntry, Job, Token
from jobs.policy.common.roles import Role
from tests.binder import Binder
from tests.commands.test_crawl import run
from tests.config.conftest import DOORS, Refused, described
from tests.views.test_admin import as_shown
from tests.views.test_identities import signed_in

pytestmark = pytest.mark.slow

LOGIN = {"method": "basic", "user": "crawler", "secret": "a password"}
BINDER = {"start_addresses": ["binder://box.test/"], "space": "docs", "token": "a token"}
UNTIL_CHOSEN = "until one of them chooses"


def stored():
    """The audience that was chosen, and the one in force."""
    source = ContentSource.objects.get()
    return source.audience, source.audience_in_force.kind


def as_if_crawled():
    Job.objects.update(indexed=1)


@pytest.fixture
def ada(db):
    return User.objects.create(username="ada")


@pytest.fixture
def save_login(visit):
    def save(**fields):
        path = f"/sources/{ContentSource.objects.get().pk}/login/"
        return visit(path, **as_shown(visit(path), "form.login") | {"action": "save"} | fields)

    return save


@pytest.mark.parametrize("door", DOORS)
def test_each_door_takes_and_refuses_the_same_audiences(doors, door, ada):
    doors.add("a.test")
    edit = getattr(doors, door)
    for values, cause in [
        ({"audience": "permissions"}, "no permissions of its own|valid choice"),
        ({"audience": "chosen"}, "Name a group or a person"),
        ({"audience": "chosen", "readers": ["person:eve"]}, "Nobody has the user name “eve”"),
        ({"audience": "chosen", "readers": ["ada"]}, "Write person:ada or group:ada"),
        ({"audience": "chosen", "readers": ["group:"]}, "lacks the group’s name"),
        ({"audience": "chosen", "readers": ["uid:0"]}, "neither group:NAME nor person:NAME"),
    ]:
        with pytest.raises(Refused, match=cause):
            edit(**values)
    edit(connections=3)
    assert stored() == ("", "everyone")
    edit(audience="chosen", readers=["Sales Team", "person:ada", "GROUP: sales team"])
    edit(connections=2)
    assert ContentSource.objects.get().readers == ["group:sales team", f"person:{ada.pk}"]
    edit(audience="administrators")
    assert (stored()[1], described()["readers"]) == ("administrators", [])
    last = HistoryEntry.objects.filter(edit="changed").latest("id").differences
    assert ["readers", f"group:sales team; person:ada#{ada.pk}", ""] in last


def test_an_operator_can_widen_no_audience_and_assign_no_group(doors, ada):
    pk = doors.add("a.test", audience="administrators")["id"]
    accounts.set_role(ada, Role.OPERATOR)
    operator, wider = signed_in(ada), {"audience": "everyone", "groups": "hr", "action": "save"}
    for path in (
        f"/sources/{pk}/edit/",
        f"/sources/{pk}/login/",
        f"/admin/jobs/contentsource/{pk}/change/",
        f"/system/people/{ada.pk}/identities/",
    ):
        assert operator.post(path, wider).status_code == 403, path
    secret = accounts.issue(Token(name="mine", user=ada), timezone.now())
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    answer = script.patch(f"/api/v1/sources/{pk}", {"audience": "everyone"}, "application/json")
    assert (answer.status_code, stored()[1]) == (403, "administrators")


def test_readers_need_the_audience_that_counts_them(doors):
    doors.add("a.test")
    with pytest.raises(Refused, match="count only with"):
        doors.api(readers=["sales"])
    doors.crawl(readers=["sales"])
    assert stored() == ("chosen", "chosen")
    doors.crawl(audience="everyone")
    doors.crawl(audience="default")
    assert stored() == ("", "everyone")


def test_a_removed_persons_place_goes_to_nobody(doors, ada, visit):
    pk = doors.add("a.test", audience="chosen", readers=["person:ada"])["id"]
    old_dump, identity = run("dump"), f"person:{ada.pk}"
    ada.delete()
    User.objects.create(username="ada")
    assert yaml.safe_load(run("dump"))["sources"][0]["readers"] == []
    for dump in (old_dump, run("dump")):
        assert "changed" not in doors.apply(dump).replace("unchanged", "")
    doors.screen(connections=2)
    assert ContentSource.objects.get().readers == [identity]
    assert visit(f"/sources/{pk}/").text("#audience") == "Only a removed person"
    doors.api(readers=["sales"])
    with pytest.raises(Refused, match="is not the ada who is here now"):
        doors.apply(old_dump)


def test_a_restore_forgets_a_removed_person_whose_id_could_be_given_again(doors, ada):
    doors.add("a.test", audience="chosen", readers=["person:ada", "person:admin", "sales"])
    ada_or_admin = User.objects.latest("pk")
    ada_or_admin.delete()
    restoring.after_restoring(timezone.now())
    assert ContentSource.objects.get().readers == ["group:sales", f"person:{User.objects.get().pk}"]


def test_credentials_restrict_a_source_and_every_door_says_so(doors):
    assert UNTIL_CHOSEN in doors.add("a.test", login=LOGIN)["follows"][0]
    assert stored() == ("", "administrators")
    call_command("crawl", "a.test", stdout=io.StringIO(), stderr=(told := io.StringIO()))
    assert told.getvalue().count(UNTIL_CHOSEN) == 1
    assert UNTIL_CHOSEN in doors.apply(json.dumps({"sources": [{"name": "Binder", **BINDER}]}))


def test_a_choice_of_everyone_does_not_cover_a_later_login(doors):
    doors.add("a.test", audience="everyone")
    doors.api(login={"proxy": "http://proxy.test:3128"})
    assert stored() == ("everyone", "everyone")
    assert UNTIL_CHOSEN in doors.yaml(login={"headers": {"X-Key": "1"}})
    assert stored() == ("", "administrators")
    doors.api(login=None)
    assert "finds all that its credentials" in doors.yaml(login=LOGIN, audience="everyone")
    doors.api(login={"secret": "a new password"})
    assert stored() == ("everyone", "everyone")


def test_the_login_tab_asks_even_if_everyone_was_chosen(doors, save_login):
    doors.add("a.test", audience="everyone")
    assert "Adding a login ends that" in save_login(proxy="proxy.test:3128").text("#audience")
    assert stored() == ("everyone", "everyone")
    assert "Name a group" in save_login(**LOGIN, audience="chosen").text(".errorlist")
    assert not ContentSource.objects.get().has_credentials
    assert UNTIL_CHOSEN in save_login(**LOGIN).text()
    assert stored() == ("", "administrators")
    save_login(audience="chosen", readers="sales")
    save_login(user="another")
    assert described()["readers"] == ["group:sales"]


@pytest.mark.parametrize("further", [{"user": "director", "secret": "2"}, {"headers": "X-Key: 1"}])
def test_the_login_tab_asks_again_for_further_credentials(doors, save_login, further):
    doors.add("a.test", login=LOGIN, audience="everyone")
    save_login(secret="a new password")
    assert stored() == ("everyone", "everyone")
    assert save_login(**further).value("[name=audience][checked]") != "everyone"
    assert stored() == ("", "administrators")
    save_login(audience="everyone")
    assert stored() == ("everyone", "everyone")


def test_the_login_tab_takes_everyone_as_an_answer(doors, save_login):
    doors.add("a.test", audience="everyone")
    save_login(**LOGIN, audience="everyone")
    assert (stored()[1], ContentSource.objects.get().has_credentials) == ("everyone", True)


@pytest.mark.parametrize("door", ["screen", "admin"])
def test_the_form_asks_once_when_an_open_source_gets_secrets(doors, door):
    doors.add("a.test", audience="everyone")
    edit, values = getattr(doors, door), BINDER | {"shown_kind": "binder"}
    values |= {"page_size": 50, "edition": "new"}
    with pytest.raises(Refused, match="Choose again"):
        edit(**values)
    edit(**values, audience_is_asked="True")
    assert (described()["kind"], stored()[1]) == ("binder", "everyone")


def test_removing_a_login_never_opens_a_source(doors, save_login):
    doors.add("a.test", login=LOGIN)
    as_if_crawled()
    assert "restricted before" in save_login(method="none").text()
    for _ in range(2):
        assert "restricted before" in doors.yaml(audience="", login=None)
        assert stored() == ("administrators", "administrators")
    doors.screen(audience="")
    assert stored() == ("administrators", "administrators")
    doors.screen(audience="everyone")
    assert stored() == ("everyone", "everyone")


def test_a_crawl_that_has_indexed_nothing_yet_counts_too(doors):
    doors.add("a.test", login=LOGIN)
    doors.crawl()
    doors.api(login=None)
    assert stored()[1] == "administrators"


@pytest.mark.parametrize(
    ("before", "audience", "after", "in_force"),
    [
        ("folder", "", "web", "administrators"),
        ("folder", "permissions", "web", "administrators"),
        ("web", "everyone", "folder", "permissions"),
    ],
)
def test_another_kind_never_opens_a_source(doors, tmp_path, before, audience, after, in_force):
    starts = {"web": ["a.test"], "folder": [str(tmp_path)]}
    entry = {"name": "Moving", "start_addresses": starts[before], "audience": audience}
    doors.apply(json.dumps({"sources": [entry]}))
    as_if_crawled()
    doors.yaml(start_addresses=starts[after])
    assert stored()[1] == in_force


def test_the_form_says_what_the_default_means_for_the_typed_address(db, visit, monkeypatch):
    monkeypatch.setattr(Binder.settings["token"], "required", True)
    for address, meaning in [
        ("a.test", "everyone who may search"),
        ("/srv/share", "whoever can open"),
        ("binder://box.test/", "administrators only"),
    ]:
        assert meaning in visit("/sources/suggest/", addresses=address).text("#default-audience")


@pytest.mark.parametrize("audience", ["", "permissions"])
def test_a_folders_own_permissions_are_one_choice(doors, tmp_path, visit, settings, audience):
    settings.FILE_ROOTS = [tmp_path.resolve()]
    pk = doors.add(str(tmp_path), audience=audience)["id"]
    offered = [
        one.attrs["value"] or ""
        for one in visit(f"/sources/{pk}/edit/").tree.css("[name=audience]")
    ]
    assert offered == ["", "everyone", "chosen", "administrators"]
    for edit in (doors.screen, doors.admin):
        edit()
        assert stored() == (audience, "permissions")
    doors.screen(audience="everyone")
    doors.screen(audience="")
    assert stored() == ("", "permissions")


def test_the_sample_is_for_everyone_in_spite_of_its_login(db):
    first_run.try_sample("http://127.0.0.1:1/", timezone.now())
    assert stored() == ("everyone", "everyone")


@pytest.mark.parametrize(
    ("first", "then", "audience"),
    [
        ({"headers": {"Accept-Language": "de"}}, LOGIN, ""),
        ({"cookies": {"consent": "yes"}}, {"headers": {"X-Key": "1"}}, ""),
        (LOGIN, {"user": "director"}, ""),
        ({"headers": {"X-Key": "1", "X-Old": "1"}}, {"headers": {"X-Key": "2"}}, "everyone"),
    ],
)
def test_a_choice_of_everyone_does_not_cover_further_credentials(doors, first, then, audience):
    doors.add("a.test", login=first, audience="everyone")
    doors.api(login=then)
    assert stored()[0] == audience
