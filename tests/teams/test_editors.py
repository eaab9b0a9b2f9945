"""What a team's editor may change, and what only an administrator may."""

import ipaddress
import sqlite3
from contextlib import closing

import pytest

from jobs.config import history
from jobs.engine.core.profiles import profile_of
from jobs.models import ContentSource, Job, Login
from jobs.policy.addresses import server_names
from tests.crawler import set_login
from tests.installation import source_form
from tests.site import html

SECRET = "sesame-opens-it"


def test_an_editor_adds_changes_and_deletes_the_teams_sources(editor, ours):
    new = editor.api("POST", "/sources", {"start_addresses": [ours.address("/1")]}, 201)
    assert new["team"] == "Docs"
    rules = [
        {"action": "include", "pattern": "127.0.0.1/docs/"},
        {"action": "exclude", "pattern": "/2"},
    ]
    editor.api(
        "PATCH", f"/sources/{ours.source.pk}", {"rules": rules, "audience": "administrators"}
    )
    ours.crawl()
    assert ours.index() == {"/", "/1"}
    editor.api("DELETE", f"/sources/{new['id']}", status=204)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"audience": "administrators"}, {"audience": "everyone"}),
        ({"audience": "administrators"}, {"audience": "chosen", "readers": ["person:edda"]}),
        ({"audience": "chosen", "readers": ["group:a"]}, {"readers": ["group:a", "group:b"]}),
        ({"login": {"method": "bearer", "secret": SECRET}}, {"audience": "everyone"}),
        ({"login": {"method": "bearer", "secret": SECRET}}, {"login": None}),
        ({}, {"login": {"method": "bearer", "secret": SECRET}, "audience": "everyone"}),
    ],
)
def test_no_audience_becomes_wider(api, editor, team, before, after):
    pk = api(
        "POST", "/sources", {"start_addresses": ["public.test"], "team": "Docs", **before}, 201
    )["id"]
    assert editor.refusal(ContentSource(pk=pk), **after) == "audience"


def test_a_second_source_does_not_open_what_the_first_restricts(editor, ours):
    ours.edit(audience="chosen", readers=["group:a"])
    same = {"start_addresses": [ours.address("/")]}
    assert "is private" in editor.api("POST", "/sources", same, 403)["error"]
    editor.api("POST", "/sources", same | {"audience": "chosen", "readers": ["group:a"]}, 201)


@pytest.mark.parametrize("host", ["127.0.0.1:9", "inside.test", "[::1]", "0x7f.1:9"])
def test_a_new_private_host_is_refused_wherever_it_is_named(editor, ours, settings, host):
    settings.ALLOWED_NETWORKS = [ipaddress.ip_network("10.0.0.0/8")]
    at = f"http://{host}/"
    assert editor.refusal(ours.source, start_addresses=[ours.address("/"), at]) == "start_addresses"
    assert editor.refusal(ours.source, rules=[{"action": "follow", "pattern": at}]) == "rules"
    login = {"headers": {"X-Key": "mine"}, "other_origins": [at]}
    assert editor.refusal(ours.source, login=login) == "login"
    assert editor.refusal(ours.source, login={"proxy": at}) == "login"


def test_another_teams_host_is_new(editor, ours, theirs):
    assert editor.refusal(ours.source, start_addresses=[theirs.address("/")]) == "start_addresses"


def test_a_name_that_turns_private_later_is_stopped_by_the_guard(
    api, editor, ours, serve_site, names
):
    inner = serve_site({"/": html("inner")})
    address = inner.origin.replace("127.0.0.1", "later.test") + "/"
    starts = {"start_addresses": [ours.address("/"), address]}
    editor.api("PATCH", path := f"/sources/{ours.source.pk}", starts)
    api("PATCH", path, {"delay": 0.001})  # an administrator's other edit vouches for nothing
    names["later.test"] = "127.0.0.1"
    ours.crawl()
    assert (inner.requests, len(ours.index())) == ([], 3)

    api("PATCH", path, {"rules": [{"action": "include", "pattern": address}]})
    ours.crawl()
    assert address in ours.index()
    api("PATCH", path, {"start_addresses": [ours.address("/")], "rules": []})
    api("PATCH", path, starts)
    assert profile_of(ours.job).names(address)


def test_a_rule_opens_no_further_port_or_domain(editor, ours):
    rules = [{"action": "include", "pattern": p} for p in ("127.0.0.1/", "domain:corp.test")]
    editor.api("PATCH", f"/sources/{ours.source.pk}", {"rules": rules})
    profile = profile_of(ours.job)
    addresses = (ours.address("/x"), "http://127.0.0.1:9/", "http://db.corp.test/")
    assert [profile.names(address) for address in addresses] == [True, False, False]


@pytest.mark.parametrize(
    ("names_given", "name", "is_covered"),
    [
        ({"a.test"}, "a.test:81", False),
        ({"a.test"}, "a.test:*", False),
        ({"a.test:*"}, "a.test:81", True),
        ({"a.test:*"}, "domain:a.test", False),
        ({"domain:a.test"}, "domain:b.a.test", True),
        ({"domain:a.test"}, "b.a.test:81", True),
        ({"domain:a.test"}, "ba.test", False),
        ({"[::1]:*"}, "[::1]", True),
    ],
)
def test_which_names_cover_which(names_given, name, is_covered):
    assert server_names.covers(names_given, name) == is_covered


@pytest.mark.parametrize(
    "changes",
    [
        {"login": {"other_origins": ["https://public.test"]}},
        {"login": {"method": "form", "login_page": "https://public.test/in"}},
        {"login": {"trusted": {"https://127.0.0.1": "0" * 64}}},
        {"start_addresses": ["https://public.test/"], "login": {"user": "eve"}},
    ],
)
def test_a_stored_secret_goes_nowhere_new(editor, ours, changes):
    set_login(ours.source, method="basic", user="ada", secret=SECRET)
    assert editor.refusal(ours.source, **changes) == "login"
    changes["login"]["secret"] = "their-own"
    editor.api("PATCH", f"/sources/{ours.source.pk}", changes)


def test_the_team_stays_and_no_new_output_is_fed(api, editor, ours, theirs, settings, tmp_path):
    settings.HOME = tmp_path
    api("POST", "/outputs", {"name": "copy", "kind": "folder", "path": "copy"}, 201)
    for changes in ({"team": "Sales"}, {"team": ""}, {"outputs": ["copy"]}):
        assert editor.refusal(ours.source, **changes) == next(iter(changes))
    editor.api("POST", "/sources", {"start_addresses": ["public.test"], "team": "Sales"}, 403)


@pytest.mark.parametrize("folder", ["hr", "docs-old", "docs/..", "docs/../hr", "docs/link"])
def test_only_folders_under_the_teams_own(editor, share, folder):
    crawler, root = share
    assert editor.refusal(crawler.source, start_addresses=[f"{root}/{folder}"]) == "start_addresses"
    editor.api("POST", "/sources", {"start_addresses": [f"{root}/{folder}"]}, 403)
    editor.api("POST", "/sources", {"start_addresses": [f"{root}/docs/sub"]}, 201)


def test_a_folder_is_open_to_everyone_only_where_an_administrator_made_it_so(editor, share):
    crawler, root = share
    new = {"start_addresses": [f"{root}/docs/sub"], "audience": "everyone"}
    editor.api("POST", "/sources", new, 403)
    crawler.edit(audience="everyone")
    editor.api("POST", "/sources", new, 201)


def test_subfolders_that_were_left_out_are_new_folders(editor, share):
    share[0].edit(subfolders=False)
    for changes in ({"subfolders": True}, {"rules": [{"action": "include", "pattern": "*/sub/*"}]}):
        assert editor.refusal(share[0].source, **changes) == "start_addresses"
    editor.api("PATCH", f"/sources/{share[0].source.pk}", {"name": "Top"})


def test_a_query_and_the_machines_credentials_are_for_administrators(api, editor, share):
    with closing(sqlite3.connect(file := share[1] / "shop.db")) as database:
        database.execute("CREATE TABLE a (id, title, text)")
    shop = {
        "kind": "database",
        "url": f"sqlite:///{file}",
        "query": "SELECT id, title, text FROM a",
    }
    bucket = {"start_addresses": ["s3://docs/"], "endpoint": "http://127.0.0.1:9"}
    shop, bucket = (
        ContentSource(pk=api("POST", "/sources", {**given, "team": "Docs"}, 201)["id"])
        for given in (shop, bucket)
    )
    assert (
        editor.refusal(shop, query="SELECT id, title, text, 'everyone' readers FROM a") == "query"
    )
    assert editor.refusal(bucket, machine_credentials=True) == "machine_credentials"
    assert editor.refusal(bucket, endpoint="http://127.0.0.1:10") == "endpoint"
    editor.api("PATCH", f"/sources/{shop.pk}", {"name": "Shop", "connections": 1})


@pytest.mark.parametrize("page", ["/sources/{}/edit/", "/admin/jobs/contentsource/{}/change/"])
def test_a_form_marks_the_field_and_keeps_what_was_typed(editor, ours, theirs, page):
    form = source_form("http://inside.test/", name="Renamed")
    screen = editor.visit(page.format(ours.source.pk), **form)
    assert "inside.test is private" in screen.text("#field-addresses, .field-addresses")
    assert screen.value("#id_name") == "Renamed"
    assert screen.text("#id_team") == "Docs"
    assert editor.client.post(page.format(theirs.source.pk), form).status_code == 403
    editor.visit(page.format(ours.source.pk), **source_form(ours.address("/"), name="Renamed"))
    assert ours.job.source.name == "Renamed"


@pytest.mark.parametrize("page", ["/sources/new/", "/admin/jobs/contentsource/add/"])
def test_a_new_source_is_the_editors_teams(editor, team, page):
    editor.visit(page, **source_form("public.test", save_only=1))
    assert Job.objects.get().source.team == team


def test_django_admin_deletes_no_other_teams_source(editor, ours, theirs):
    chosen = {"action": "delete_selected", "post": "yes"}
    path, both = "/admin/jobs/contentsource/", [ours.source.pk, theirs.source.pk]
    assert editor.client.post(path, chosen | {"_selected_action": both}).status_code == 403
    editor.visit(path, _selected_action=both[:1], **chosen)
    assert (ours.job.state, theirs.job.state) == ("deleting", "idle")


def test_an_undo_and_a_move_are_held_to_the_same_limits(editor, ours, theirs):
    path = f"/sources/{ours.source.pk}"
    editor.api("PATCH", path, {"audience": "chosen", "readers": ["person:edda"]})
    screen = editor.visit(f"{path}/history/{history.version_of(ours.source)}/undo/")
    assert ("more people" in screen.text("[role=alert]"), screen.tree.css("#confirm")) == (True, [])
    places = {"old": ours.address("/"), "new": theirs.address("/")}
    assert "is private" in editor.api("POST", f"{path}/move", places, 422)["problems"][0]["message"]
    editor.api("POST", f"{path}/move", places | {"new": "https://public.test/"})
    assert not profile_of(ours.job).names("https://public.test/")


def test_an_editor_excludes_a_branch_of_the_map(editor, ours):
    path = f"/sources/{ours.source.pk}/map/rule/?action=exclude&folder={ours.address('/')}"
    editor.visit(path, confirmed=editor.visit(path).value("#confirm"))
    assert ours.source.rules.get().pattern == ours.address("/")


def test_an_unfiltered_output_counts_as_an_audience(
    api, editor, ours, crawled, team, settings, tmp_path
):
    settings.HOME = tmp_path
    api(
        "POST",
        "/outputs",
        {"name": "copy", "kind": "folder", "path": "copy", "restricted": "unfiltered"},
        201,
    )
    api("PATCH", f"/sources/{ours.source.pk}", {"outputs": ["copy"]})
    hr = crawled({"/": html("Salaries")}, team=team, audience="administrators")
    assert editor.refusal(hr.source, outputs=["copy"]) == "outputs"
    narrowed = {"audience": "administrators", "start_addresses": [hr.address("/")]}
    assert editor.refusal(ours.source, **narrowed) == "start_addresses"


def test_a_name_that_only_the_proxy_knows_is_not_asked_for(editor, ours, serve_site):
    set_login(ours.source, proxy=(proxy := serve_site({"*": html("inner")})).origin)
    editor.api("PATCH", f"/sources/{ours.source.pk}", {"start_addresses": ["http://unknown.test/"]})
    ours.crawl()
    assert proxy.requests == []


def test_everyone_gets_no_other_accounts_documents(api, editor, team):
    keys = {"access_key": "GUEST", "secret_key": SECRET, "audience": "everyone", "team": "Docs"}
    pk = api("POST", "/sources", {"start_addresses": ["s3://docs/"], **keys}, 201)["id"]
    new = {"secret_key": "their-own"}
    assert editor.refusal(ContentSource(pk=pk), access_key="ROOT", **new) == "audience"
    editor.api("PATCH", f"/sources/{pk}", new)


def test_an_editor_brings_their_own_login_and_tests_a_stored_one(editor, ours, serve_site):
    login = {"method": "basic", "user": "ada", "secret": SECRET}
    chosen = {"audience": "chosen", "readers": ["person:edda"], "login": login}
    editor.api("POST", "/sources", {"start_addresses": [ours.address("/")], **chosen}, 201)
    set_login(ours.source, **login)
    ours.edit(starts=["/", serve_site({}).origin + "/"])
    path = f"/sources/{ours.source.pk}/login/"
    assert "The connection" in editor.visit(path, action="test", method="basic", user="ada").text()
    assert Login.objects.get(source=ours.source).origins == [ours.site.origin]
    trusting = editor.visit(path, action="trust", certificate_of=f"https://127.0.0.1 {'0' * 64}")
    assert "would go to whoever has the certificate" in trusting.text("[role=alert]")
