"""A kind's settings follow from its declaration alone, and its secrets stay secret."""

import pytest
from django import forms
from pydantic import TypeAdapter

from jobs import connectors
from jobs.config.source_schema import source_keys
from jobs.fields import Text
from jobs.models import ContentSource, HistoryEntry, Job, Login
from jobs.sealing import sealed
from tests.binder import Binder
from tests.commands.test_crawl import run
from tests.config.conftest import DOORS, Refused, described
from tests.installation import source_form

START, TOKEN = "binder://box.test/", "a-token-that-must-not-show"
VALUES = {
    "space": "hr",
    "gateway": "https://gate.test/v1",
    "page_size": 7,
    "patience": 1.5,
    "with_drafts": False,
    "edition": "old",
    "parts": ["pages", "files"],
}


def stored():
    return ContentSource.objects.get().connector.values


def with_settings(**more):
    return type("Later", (Binder,), {"settings": {**Binder.settings, **more}})


@pytest.mark.slow
@pytest.mark.parametrize("door", DOORS)
def test_each_type_of_setting_and_a_new_one_pass_each_door(doors, door, install):
    doors.add(START, space="a")
    install(binder=with_settings(shelf=Text("Shelf", initial="top")))
    assert described()["shelf"] == "top"
    edit = getattr(doors, door)
    with pytest.raises(Refused, match="Letters only"):
        edit(space="1")
    edit(**VALUES, shelf="low", token=TOKEN)
    assert stored() == VALUES | {"shelf": "low", "token": TOKEN}
    history = list(HistoryEntry.objects.values_list("differences", flat=True))
    assert ["shelf", "top", "low"] in (change for entry in history for change in entry)
    dumped = run("dump")
    assert TOKEN not in f"{history} {dumped} {ContentSource.objects.values().get()}"
    doors.apply(dumped)
    assert (run("dump"), stored()["token"]) == (dumped, TOKEN)


def test_the_schema_of_the_api_has_the_settings(install):
    keys = TypeAdapter(source_keys()).json_schema()["properties"]
    assert (keys["page_size"]["type"], keys["parts"]["type"]) == ("integer", "array")
    assert keys["priority"]["enum"] == ["low", "normal", "high"]


def test_a_new_setting_makes_no_full_crawl_due_while_it_has_its_default(doors, install):
    doors.add(START, space="a")
    Job.objects.update(full_crawl_cause="")
    install(binder=with_settings(shelf=Text("Shelf", required=False)))
    doors.screen(connections=2)
    assert Job.objects.get().full_crawl_cause == ""


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"delay": Text("Delay")}, "“delay” has a name that crawladmin uses itself"),
        ({"upload": Text("Upload")}, "“upload” has a name that crawladmin uses itself"),
        ({"since": forms.DateField()}, "“since” is not a text, number"),
        ({"price": forms.DecimalField()}, "“price” is not a text, number"),
    ],
)
def test_a_kind_with_a_setting_that_cannot_work_is_not_loaded(install, caplog, settings, cause):
    install(binder=with_settings(**settings))
    assert "binder" not in connectors.kinds()
    assert cause in caplog.text


def test_the_form_comes_back_with_required_fields_and_keeps_unseen_defaults(visit, install):
    opened = visit("/sources/new/?kind=binder")
    assert "Binder" in opened.text("#field-kind")
    assert "binder://box.example.com/" in opened.text("#field-addresses")
    page = visit("/sources/new/", **source_form(START, shown_kind="web", save_only=1))
    assert "required" in page.text("#id_space_errors")
    assert "Everyone can find" in page.text("#kind")
    assert (page.value("[name=shown_kind]"), page.value("#id_page_size")) == ("binder", "50")
    assert page.tree.css("#id_with_drafts[checked]")
    visit("/sources/new/", **source_form(START, shown_kind="web", space="a", save_only=1))
    assert (stored()["with_drafts"], stored()["page_size"]) == (True, 50)


def test_a_typed_address_brings_its_kinds_fields_and_traits(visit, install):
    page = visit("/sources/suggest/", addresses=START)
    assert page.tree.css_first("#kind").attrs["data-traits"].split() == [
        *("has_start_addresses", "has_subfolders", "is_paced", "lists_completely")
    ]
    assert page.tree.css("#kind #field-space") and not page.tree.css("#field-user_agent")
    assert visit("/sources/suggest/", addresses="a.test").tree.css("#kind-folded #field-user_agent")


def test_crawl_adds_a_source_of_the_kind_and_reads_a_secret_from_a_variable(doors, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    run("crawl", START, "--json", "--set", "space=hr", "--set", "token=${MY_TOKEN}")
    assert (stored()["space"], stored()["token"]) == ("hr", TOKEN)
    assert "token: ${MY_TOKEN}" in run("dump")


def test_another_kinds_key_has_no_effect_and_an_unknown_one_is_refused(doors):
    assert doors.add("a.test", open_as="", with_drafts=True)["follows"] == []
    (told,) = doors.api(open_as="https://files.test/")["follows"]
    assert told.startswith("open_as has no effect")
    assert "open_as" not in ContentSource.objects.get().settings
    with pytest.raises(Refused, match="Did you mean user_agent"):
        doors.api(user_agnt="Bot")
    with pytest.raises(Refused, match="theirs is web"):
        doors.api(kind="folder")


def test_a_change_of_kind_drops_the_old_settings_and_secrets(doors):
    doors.add(START, space="a", token=TOKEN)
    doors.api(start_addresses=["a.test"], login={"method": "bearer", "secret": TOKEN})
    source = ContentSource.objects.get()
    assert (source.kind, source.sealed_secrets, "space" in source.settings) == ("web", "", False)
    doors.api(start_addresses=[START], space="b")
    assert (stored()["token"], Login.objects.count()) == (None, 0)


@pytest.mark.parametrize("door", ["screen", "api"])
@pytest.mark.parametrize(
    "move", [{"start_addresses": [START, "binder://other.test/"]}, {"gateway": "https://b.test"}]
)
def test_a_secret_must_be_given_again_for_a_new_server(doors, door, move):
    doors.add(START, space="a", token=TOKEN)
    edit = getattr(doors, door)
    edit(start_addresses=[f"{START}more/"])
    with pytest.raises(Refused, match="stored for another server"):
        edit(**move)
    assert stored()["token"] == TOKEN
    edit(**move, token="another")
    assert stored()["token"] == "another"


def test_a_secret_is_kept_or_removed(doors):
    assert doors.add(START, space="a", token=TOKEN)["token"] == "(stored)"
    doors.api(token="(stored)", space="b")
    assert stored()["token"] == TOKEN
    doors.screen(forget="token")
    assert described()["token"] == ""
    doors.api(token=TOKEN)
    assert doors.api(token=None)["token"] == ""


def test_secrets_under_another_key_outlive_an_edit(doors):
    doors.add(START, space="a")
    ContentSource.objects.update(sealed_secrets=(text := sealed({"token": TOKEN}, "another key")))
    doors.screen(connections=2)
    assert ContentSource.objects.get().sealed_secrets == text


@pytest.mark.slow
def test_a_source_whose_kind_is_not_installed_loses_nothing(doors, install, api):
    added = doors.add(START, **VALUES, token=TOKEN)
    doors.api(start_addresses=[START, f"{START}more/"])
    before = stored()
    install()
    for number, door in enumerate(DOORS, 1):
        getattr(doors, door)(connections=number)
    doors.screen(start_addresses=[START])
    doors.apply(run("dump"))
    doors.api(**{k: v for k, v in described().items() if k != "uuid"})
    with pytest.raises(Refused, match="is not installed"):
        doors.api(space="other")
    assert (stored(), described()["kind"], described()["token"]) == (before, "binder", "(stored)")
    api("DELETE", f"/sources/{added['id']}", status=204)


@pytest.mark.parametrize("typed", ["\\\\files\\my share\\Bücher\\", "https://files.test/a%20b/"])
def test_a_setting_is_described_as_a_person_types_it(doors, tmp_path, settings, typed):
    (folder := tmp_path.resolve() / "share").mkdir()
    settings.FILE_ROOTS = [folder]
    assert doors.add(str(folder), open_as=typed)["open_as"] == typed
    assert typed in (dump := run("dump"))
    assert f"“{ContentSource.objects.get().name}”: unchanged" in doors.apply(dump)
