"""A new source made from an old one."""

import pytest

from jobs.config import sources
from jobs.models import ContentSource, Login
from tests.binder import Binder
from tests.site import fan
from tests.views.members import client_of, team, visitor
from tests.views.test_admin import as_shown

LOGIN = {"method": "basic", "user": "crawler", "secret": "hunter2-secret"}


def add(api, address="https://a.test/docs/", **values):
    added = api("POST", "/sources", {"name": "Old", "start_addresses": [address], **values}, 201)
    return ContentSource.objects.get(pk=added["id"])


def duplicate(visit, old, **changes):
    screen = visit(path := f"/sources/{old.pk}/duplicate/")
    assert "hunter2" not in screen.tree.html
    answer = visit(path, **as_shown(screen, "main") | {"save_only": 1} | changes)
    return ContentSource.objects.exclude(pk=old.pk).order_by("pk").last(), answer


def settings_of(source):
    return sources.describe(source) | {"name": None, "uuid": None}


def test_the_copy_has_every_setting_of_the_original(visit, api):
    team("Web")
    old = add(
        api,
        team="Web",
        tags=["a"],
        crawl_setting="custom",
        max_server_hops=2,
        priority="high",
        min_interval="5 min",
        outputs=[],
        user_agent="Bot",
        audience="chosen",
        readers=["group:hr"],
        obey_robots_tags=False,
        delay=2,
        rules=[{"action": "exclude", "pattern": "*/print/*", "match_case": True}],
        schedules=[{"kind": "full", "weekdays": ["sun"]}, {"kind": "window", "end": "06:00"}],
        properties=[{"name": "price", "type": "number", "crawled": ["css:price"]}],
        property_selectors="price = .price",
    )
    before = sources.describe(old)
    copy, _ = duplicate(visit, old)
    assert (copy.name, settings_of(copy)) == ("Old (copy)", settings_of(old))
    assert copy.job.clock_due_at
    assert sources.describe(ContentSource.objects.get(pk=old.pk)) == before


@pytest.mark.parametrize(
    ("changes", "is_copied"),
    [
        ({"addresses": "https://a.test/other/"}, True),
        ({"addresses": "https://a.test/\nhttps://b.test/"}, False),
        ({"addresses": "http://a.test/docs/"}, False),
        ({"copy-login": []}, False),
    ],
)
def test_a_login_stays_with_its_servers_and_the_audience_stays_narrow(
    visit, api, changes, is_copied
):
    copy, _ = duplicate(visit, old := add(api, login=LOGIN), **changes)
    assert sources.describe(copy)["login"] == (
        sources.describe(old)["login"] if is_copied else None
    )
    assert copy.audience_in_force.kind == "administrators"


def test_a_kinds_secret_must_be_typed_again(visit, api, install):
    install(binder=Binder)
    old = add(api, "binder://box.test/", space="hr", token="hunter2-token", page_size=7)
    assert "Type again: Token" in visit(f"/sources/{old.pk}/duplicate/").text("#original")
    copy, _ = duplicate(visit, old)
    assert (copy.settings, copy.sealed_secrets) == (old.settings, "")
    assert copy.audience_in_force.kind == "administrators"


def test_a_database_source_is_duplicated_with_its_query(visit, api):
    given = {"name": "Old", "kind": "database", "url": "postgresql://me@db.test/shop"}
    api("POST", "/sources", given | {"query": "SELECT id, title FROM t"}, 201)
    copy, answer = duplicate(visit, old := ContentSource.objects.get())
    assert copy, answer.text(".errorlist")
    assert settings_of(copy) == settings_of(old)


def test_an_editor_duplicates_only_the_teams_sources_and_never_a_login(api):
    team("Web")
    old, editor = add(api, team="Web", login=LOGIN), client_of("editor")
    for client in (client_of("editor", "Sales"), client_of("operator")):
        assert client.get(f"/sources/{old.pk}/duplicate/").status_code == 403
    copy, _ = duplicate(visitor(editor), old, **{"copy-login": 1})
    assert (copy.team_name, copy.audience, Login.objects.count()) == ("Web", "administrators", 1)


def test_rules_that_name_restricted_documents_are_not_shown_through_a_copy(crawled):
    crawler = crawled(fan(1), audience="administrators", team=team("Web"))
    crawler.edit(rules=[("exclude", crawler.address("/salaries$"))])
    response = client_of("editor").get(f"/sources/{crawler.source.pk}/duplicate/")
    assert (response.status_code, "salaries" in response.text) == (403, False)
