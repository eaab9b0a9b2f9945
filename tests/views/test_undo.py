"""Putting a source's settings back, from its history."""

import re
import zlib
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from jobs.config import history, sources
from jobs.engine.manage import outputs
from jobs.engine.people import accounts
from jobs.engine.system import retention
from jobs.models import (
    ContentSource,
    EarlierSettings,
    HistoryEntry,
    Login,
    Output,
    Retention,
    Team,
)
from jobs.policy.common.list_changes import splice, taken_back
from jobs.policy.common.roles import Role
from tests.outputs.places import save_output
from tests.readers import STRANGER, found_by
from tests.screen import Screen
from tests.site import fan, html
from tests.views.shop import QUERY, make_shop

pytestmark = pytest.mark.slow

LISTS = st.lists(st.sampled_from("abcdefgh"), unique=True)
ADA = {"method": "basic", "user": "ada", "secret": "first-secret"}


def rules(*patterns):
    return [{"action": "exclude", "pattern": pattern} for pattern in patterns]


def described(source):
    return sources.describe(ContentSource.objects.get(pk=source.pk))


def newest_undo(source):
    return f"/sources/{source.pk}/history/{history.version_of(source)}/undo/"


@pytest.fixture
def change(api):
    """Changes a source through the API, and gives the path of that change's undo."""

    def change(source, **values):
        api("PATCH", f"/sources/{source.pk}", values)
        return newest_undo(source)

    return change


@pytest.fixture
def undo(visit):
    """Confirms it, and gives the preview."""

    def undo(path, button="#confirm"):
        page = visit(path)
        assert "The settings are put back." in visit(path, confirmed=page.value(button)).text()
        return page

    return undo


@pytest.fixture
def source(crawler_of):
    return crawler_of({}).source


@given(st.lists(st.sampled_from("abc")), st.lists(st.sampled_from("abc")))
def test_a_splice_gives_the_list_back(wanted, other):
    assert splice(wanted, other).applied_to(other) == wanted


@given(LISTS, LISTS, LISTS)
def test_taking_a_change_back_keeps_what_was_done_since(before, after, now):
    added, removed = set(after) - set(before), set(before) - set(after)
    assert sorted(taken_back(before, after, now, str)) == sorted(set(now) - added | removed)
    assert taken_back(before, after, after, str) == before


def test_every_setting_comes_back_and_the_undo_can_be_undone(source, change, undo, visit):
    start = described(source)["start_addresses"][0]
    save_output(Output(kind="webhook"), name="hook", url=f"{start}hook", secret="sign")
    change(
        source,
        start_addresses=[f"{start}b", f"{start}a"],
        rules=rules("/2", "/1", "/3"),
        schedules=[{"kind": "full", "weekdays": ["mon"], "start": "03:30"}],
        properties=[{"name": "owner", "type": "text", "crawled": ["meta:owner"]}],
        outputs=["hook"],
        expiry="30 days",
        crawl_setting="custom",
        max_server_hops=2,
    )
    first = described(source)
    path = change(
        source,
        name="Renamed",
        start_addresses=[f"{start}a", f"{start}c"],
        rules=rules("/3", "/2", "/4"),
        schedules=[{"kind": "window", "start": "22:00", "end": "06:00"}],
        properties=[],
        outputs=[],
        expiry=None,
        crawl_setting="folder",
        priority="high",
        file_types=["html"],
        user_agent="Another/1.0",
    )
    second = described(source)
    for listing in (f"/sources/{source.pk}/history/", "/system/history/"):
        assert visit(listing).tree.css(f"a[href='{path}']")
    assert described(source) == second != first

    assert f"name Renamed {first['name']}" in undo(path).text("#undo")
    assert described(source) == first
    assert HistoryEntry.objects.latest("id").action == "Undid a change"
    undo(newest_undo(source))
    assert described(source) == second


def test_the_preview_counts_what_leaves_and_no_more_goes(crawled, change, undo):
    crawler = crawled(fan(3), rules=[("exclude", "/2")])
    path = change(crawler.source, rules=[])
    crawler.crawl()
    assert "1 of the 4 indexed documents would leave" in undo(path, "#remove-now").text("#leaving")
    crawler.settle()
    assert crawler.index() == {"/", "/1", "/3"}


def test_later_changes_are_undone_too_unless_it_is_undone_alone(source, change, undo, visit):
    change(source, rules=rules("/a", "/b"))
    before = described(source)
    path = change(source, rules=rules("/a", "/mistake"), connections=7)
    change(source, rules=rules("/a", "/mistake", "/later"), failure_days=3)
    assert "This also undoes the 1 later change." in visit(path).text("#later")

    undo(f"{path}?alone=1")
    now = described(source)
    assert [rule["pattern"] for rule in now["rules"]] == ["/a", "/later", "/b"]
    assert (now["connections"], now["failure_days"]) == (before["connections"], 3)
    undo(path)
    assert described(source) == before
    assert HistoryEntry.objects.latest("id").action == "Undid 3 changes"


def test_a_confirmation_holds_only_for_what_was_shown(source, change, visit):
    path = change(source, connections=7)
    confirmation = visit(path).value("#confirm")
    change(source, failure_days=3)
    page = visit(path, confirmed=confirmation)
    assert "Nothing was saved" in page.text("#conflict")
    assert (described(source)["connections"], described(source)["failure_days"]) == (7, 3)

    visit(path, confirmed=page.value("#confirm"))
    entries = HistoryEntry.objects.count()
    assert "nothing to put back" in visit(path, confirmed=page.value("#confirm")).text()
    assert HistoryEntry.objects.count() == entries


def test_one_more_among_many_start_addresses_stores_little(source, change, undo):
    many = [f"http://many.test/{zlib.crc32(bytes(n))}" for n in range(1500)]
    change(source, start_addresses=many)
    path = change(source, start_addresses=[*many[:700], "http://many.test/new", *many[701:]])
    assert len(EarlierSettings.objects.latest("entry").packed) < 300
    undo(path)
    assert described(source)["start_addresses"] == many


def test_a_renamed_output_comes_back_and_a_deleted_one_is_named(source, change, undo):
    hooks = {"url": "http://hooks.test/", "secret": "sign"}
    _, gone = (save_output(Output(kind="webhook"), name=name, **hooks) for name in ("kept", "gone"))
    change(source, outputs=["kept", "gone"])
    path = change(source, outputs=[])
    Output.objects.filter(name="kept").update(name="renamed")
    outputs.delete(gone, timezone.now())
    Output.objects.filter(pk=gone.pk).update(name="on its way out")
    save_output(Output(kind="webhook"), name="gone", **hooks)
    assert "The output “gone” has been deleted" in undo(path).text("#left-out")
    assert described(source)["outputs"] == ["renamed"]


def test_a_name_that_another_source_has_taken_stays(source, crawler_of, change, undo):
    change(source, name="Intranet")
    path = change(source, name="Old intranet", connections=7)
    change(crawler_of({}).source, name="Intranet")
    assert "Another source is called “Intranet”" in undo(path).text("#left-out")
    assert described(source)["name"] == "Old intranet"
    assert described(source)["connections"] != 7


def test_an_undo_that_widens_the_audience_says_so(crawled, change, undo):
    crawler = crawled(fan(1))
    path = change(crawler.source, audience="administrators")
    assert "Administrators only Afterwards Everyone" in re.sub(
        r"(?<=only)|(?<=Afterwards)", " ", undo(path).text("#widening")
    )
    crawler.settle()
    assert found_by(STRANGER, crawler) == {"/", "/1"}
    assert not undo(newest_undo(crawler.source)).text("#widening")


@pytest.mark.parametrize("audience", ["", "everyone"])
def test_what_was_read_with_a_login_stays_restricted_without_it(crawled, change, undo, audience):
    crawler = crawled(fan(1), audience=audience)
    path = change(crawler.source, login=ADA, audience="chosen", readers=["group:staff"])
    crawler.crawl({"/1": html("salaries")})
    page = undo(path)
    assert "The stored login.secret is deleted" in page.text()
    assert (page.text("#widening"), Login.objects.exists()) == ("", False)
    assert found_by(STRANGER, crawler) == set()


@pytest.mark.parametrize("audience", ["", "everyone"])
def test_a_login_that_came_and_went_later_keeps_it_restricted(crawled, change, visit, audience):
    crawler = crawled(fan(1), audience=audience)
    path = change(crawler.source, audience="administrators", connections=7) + "?alone=1"
    change(crawler.source, login=ADA)
    crawler.crawl({"/1": html("salaries")})
    change(crawler.source, login=None)
    visit(path, confirmed=visit(path).value("#confirm"))
    crawler.settle()
    assert described(crawler.source)["connections"] != 7
    assert found_by(STRANGER, crawler) == set()


def test_everyone_comes_back_while_the_login_is_the_same(source, change, undo):
    change(source, login=ADA, audience="everyone")
    assert undo(change(source, audience="administrators")).text("#widening")
    assert described(source)["audience"] == "everyone"


def test_a_removed_reader_does_not_come_back_as_a_namesake(source, change, undo):
    ann, bob = (User.objects.create(username=name) for name in ("ann", "bob"))
    change(source, audience="chosen", readers=["person:ann", "person:bob"])
    path = change(source, readers=["group:staff"])
    ann.delete()
    User.objects.filter(pk=bob.pk).update(username="robert")
    User.objects.create(username="ann")
    page = undo(path)
    assert "The person “ann” has been deleted" in page.text("#left-out")
    assert "Only robert" in page.text("#widening")
    assert described(source)["readers"] == [f"person:robert#{bob.pk}"]


def test_no_secret_is_stored_and_none_is_paired_with_an_earlier_user(source, change, undo):
    change(source, login=ADA | {"headers": {"X-Key": "header-secret"}})
    path = change(source, login={"user": "bob", "secret": "second-secret"}, connections=7)
    stored = b"".join(zlib.decompress(row.packed) for row in EarlierSettings.objects.all())
    assert b'"ada"' in stored
    assert b"-secret" not in stored
    assert "The login stays as it is." in undo(path).text("#left-out")
    credentials = Login.objects.get().access().credentials
    assert (credentials.user, credentials.secret) == ("bob", "second-secret")


def test_one_change_alone_pairs_no_earlier_user_with_a_later_password(source, change, undo):
    change(source, login=ADA)
    path = change(source, login={"user": "bob"}, connections=7)
    change(source, login={"user": "carol", "secret": "her-own"})
    assert "The login stays as it is." in undo(f"{path}?alone=1").text("#left-out")
    credentials = Login.objects.get().access().credentials
    assert (credentials.user, credentials.secret) == ("carol", "her-own")


def test_a_login_comes_back_while_its_secret_is_the_same(source, change, undo):
    change(source, login=ADA)
    undo(change(source, login={"user": "bob"}))
    credentials = Login.objects.get().access().credentials
    assert (credentials.user, credentials.secret) == ("ada", "first-secret")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"other_origins": ["http://other.test"]}, {"other_origins": []}),
        ({"proxy": "http://other.test"}, {"proxy": ""}),
        (
            {"method": "form", "login_page": "http://other.test/in"},
            {"method": "basic", "login_page": ""},
        ),
    ],
)
def test_a_login_s_secret_gets_no_new_destination(source, change, visit, earlier, later):
    change(source, login=ADA | earlier)
    page = visit(change(source, login=later))
    assert "Its stored secrets would go to http://other.test" in page.text("#left-out")
    assert not page.tree.css("#confirm")


def test_undoing_a_move_counts_what_leaves_and_sends_no_credentials(
    crawler_of, serve_site, change, undo
):
    crawler, new_site = crawler_of(fan(2)), serve_site(fan(2))
    change(crawler.source, login=ADA | {"headers": {"X-Key": "key"}})
    path = change(crawler.source, start_addresses=[new_site.origin], login={"user": "bob"})
    crawler.crawl()
    page = undo(path)
    assert "3 of the 3 indexed documents would leave" in page.text("#leaving")
    assert "moves no documents" in page.text("#move")
    assert f"The credentials are not sent to {crawler.site.origin}" in page.text()
    crawler.crawl()
    sent = {name.lower() for request in crawler.site.requests for name in request.headers}
    assert "host" in sent
    assert not sent & {"authorization", "x-key"}


def test_a_share_s_password_is_not_sent_to_the_earlier_server(api, change, visit):
    share = {"start_addresses": ["smb://old.test/files/"], "user": "ada", "password": "one"}
    source = ContentSource.objects.get(pk=api("POST", "/sources", share, status=201)["id"])
    path = change(source, start_addresses=["smb://new.test/files/"], password="two")
    page = visit(path)
    assert "password: It was stored for another server." in page.text("#undo")
    assert not page.tree.css("#confirm")

    page = visit(change(source, password="three", connections=1))
    assert "The earlier password does not come back" in page.text("#left-out")


def test_a_database_s_query_and_an_earlier_kind_come_back(source, change, undo, settings, tmp_path):
    settings.FILE_ROOTS, of_the_site = [tmp_path], described(source)
    to_the_site = change(source, start_addresses=[make_shop(tmp_path)], query=QUERY)
    of_the_shop = described(source)
    undo(change(source, query="SELECT id, title FROM products"))
    assert (described(source), of_the_shop["kind"]) == (of_the_shop, "database")
    undo(to_the_site)
    assert described(source) | {"audience": ""} == of_the_site
    undo(newest_undo(source))
    assert described(source) == of_the_shop


def test_a_change_without_stored_settings_says_so(source, change, visit):
    path = change(source, connections=7)
    EarlierSettings.objects.all().delete()
    listing = visit(f"/sources/{source.pk}/history/")
    assert "It cannot be undone" in listing.text()
    assert not listing.tree.css("a[href*=undo]")
    assert "made before the history stored" in visit(path).text("[role=alert]")


def test_stored_settings_go_with_their_entry_or_their_source(source, crawler_of, change, api):
    other = crawler_of({}).source
    for one in (source, other):
        change(one, connections=7)
    api("DELETE", f"/sources/{other.pk}", status=204)
    assert EarlierSettings.objects.get().entry.subject_id == source.pk
    retention.prune(5, timezone.now() + timedelta(Retention.current().history_days + 1))
    assert not EarlierSettings.objects.exists()


def test_an_editor_undoes_only_the_team_s_changes_and_sees_no_hidden_address(
    crawled, crawler_of, change
):
    crawler, team = crawled(fan(1) | {"/": html("home", "/1", "/layoffs")}), Team(name="Web")
    team.save()
    accounts.set_role(editor := User(username="eve"), Role.VIEWER)
    Team.objects.filter(pk=team.pk).update(editors=[f"person:{editor.pk}"])
    ContentSource.objects.filter(pk=crawler.source.pk).update(team=team)
    hidden = f"{crawler.address('/layoffs')}$"
    change(crawler.source, audience="administrators", rules=rules(hidden, "/1"))
    own, foreign = change(crawler.source, rules=[]), change(crawler_of({}).source, connections=7)
    (client := Client()).force_login(editor, "jobs.views.access.RoleBackend")

    links = Screen(client.get("/system/history/")).tree.css("a[href*=undo]")
    assert {own, foreign} & {link.attrs["href"] for link in links} == {own}
    assert client.get(foreign).status_code == 403
    assert (
        client.get(re.sub(r"/history/.*", foreign[foreign.index("/hi") :], own)).status_code == 404
    )
    page = Screen(client.get(own))
    assert "They are not counted here" in page.text("form.notice")
    assert "(not shown)" in page.text("#undo")
    assert not re.search(f"layoffs|{crawler.address('/1')}", page.tree.html)
    client.post(own, {"confirmed": page.value("#confirm")})
    assert crawler.source.rules.first().pattern == hidden


def test_a_team_and_tags_come_back_unless_the_team_is_deleted(source, change, undo):
    web, _ = (Team.objects.create(name=name) for name in ("Web", "HR"))
    first = change(source, team="Web", tags=["wiki"])
    path = change(source, team="HR", tags=["people"])
    Team.objects.filter(pk=web.pk).update(name="Online")
    undo(path)
    assert (described(source)["team"], described(source)["tags"]) == ("Online", ["wiki"])
    path = change(source, team="HR", tags=[])
    web.delete()
    assert "The team “Online” has been deleted" in undo(path).text("#left-out")
    assert (described(source)["team"], described(source)["tags"]) == ("HR", ["wiki"])
    undo(first)
    assert (described(source)["team"], described(source)["tags"]) == ("", [])
