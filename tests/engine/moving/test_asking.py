"""Asking for a move: on the screen, in the API and with the command."""

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.utils import timezone

from jobs.config import history, moves, search
from jobs.engine.moving import offer
from jobs.engine.people import accounts
from jobs.engine.run import advance
from jobs.models import HistoryEntry, Job, Login, PromotedResult, SearchEntry, Team, Token
from jobs.policy.common.job_states import NotNow
from jobs.store.trimming import UNTRIMMED
from tests.commands.test_crawl import run
from tests.crawler import Crawler, add_rule, set_login, set_quotas
from tests.engine.moving.conftest import ACTOR, begin_move, handbook, move, page, redirects
from tests.screen import Screen
from tests.site import error, fan, moved

NEW = "http://127.0.0.1:9"


def starts(crawler):
    return [start.address for start in crawler.source.start_addresses.all()]


REFUSED = [
    ("", NEW, "old", "Give the start of the addresses"),
    ("/", "/", "new", "the same place"),
    ("/", "http://ada:secret@127.0.0.1:9/", "new", "may not hold a user name"),
    ("/", "ftp://127.0.0.1:9/", "new", "http://"),
    ("/", "smb://127.0.0.1/share", "new", "cannot move to another kind"),
    ("/", f"{NEW}/?page=1", "new", "without any ?"),
    ("/elsewhere", NEW, "old", "has no address under it"),
    ("/1", f"{NEW}/1", "new", "out of scope there"),
]


def test_a_refusal_names_its_cause_and_changes_nothing(crawled, api):
    crawler = crawled(fan(2))
    for old, new, key, told in REFUSED:
        given = {"old": old and crawler.address(old), "new": crawler.address(new)}
        (problem,) = api("POST", f"/sources/{crawler.source.pk}/move", given, 422)["problems"]
        assert (problem["key"], told in problem["message"]) == (key, True), problem
    assert (starts(crawler), crawler.job.moves) == ([crawler.address("/")], [])


def test_the_api_previews_moves_and_tells_the_progress(crawled, api):
    crawler = crawled(handbook())
    path, given = f"/sources/{crawler.source.pk}/move", {"old": crawler.site.origin, "new": NEW}
    preview = api("POST", path, given | {"dry_run": True})
    assert (preview["documents"], preview["addresses"], crawler.job.moves) == (9, 13, [])
    assert api("POST", path, given) == preview | {"started": True}
    assert "still being moved" in api("POST", path, given, 409)["error"]
    for _ in range(3):
        advance.step(crawler.job_id, timezone.now())
    assert 0 < api("GET", path)["percent"] < 50
    assert crawler.status.text == "Moving to its new address (10 done)"
    crawler.settle()
    assert api("GET", path) == {"percent": None, "offer": None}
    assert "moved already" in api("POST", path, given, 422)["problems"][0]["message"]
    (document,) = api("GET", f"/sources/{crawler.source.pk}/documents?limit=1")["items"]
    assert document["key"] == SearchEntry.objects.get(address=document["address"]).key


def test_the_command_moves_by_itself_and_is_recorded(crawled):
    crawler = crawled(fan(2), name="Intranet")
    assert "of which indexed: 3" in run("move", "Intranet", crawler.site.origin, NEW, "--dry-run")
    assert crawler.index() == {"/", "/1", "/2"}
    assert "Moved." in run("move", "intranet", crawler.site.origin, NEW)
    assert crawler.index() == {f"{NEW}/", f"{NEW}/1", f"{NEW}/2"}
    told = {e.action: e.differences[0][1:] for e in HistoryEntry.objects.filter(through="move")}
    assert told == {action: [crawler.address("/"), f"{NEW}/"] for action in ("Move", "Changed")}


@pytest.fixture
def guarded(crawler_of, serve_site):
    def behind_a_token(request):
        is_let_in = request.headers["Authorization"] == "Bearer sesame"
        return page(1) if is_let_in else error(401)

    crawler = crawler_of({"/": behind_a_token}, name="Wiki")
    set_login(crawler.source, method="bearer", secret="sesame")
    crawler.crawl()
    crawler.there = serve_site(crawler.site.pages)
    return crawler


def test_credentials_follow_only_once_that_is_confirmed(guarded, api, visit):
    old, new, path = guarded.site.origin, guarded.there.origin, f"/sources/{guarded.source.pk}/move"
    with pytest.raises(CommandError, match="Add --send-credentials"):
        run("move", "Wiki", old, new)
    (problem,) = api("POST", path, {"old": old, "new": new}, 422)["problems"]
    shown = visit(f"{path}/?old={old}&new={new}").value("[name=shown]")
    unticked = visit(f"{path}/", old=old, new=new, shown=shown)
    assert (problem["key"], "Confirm that" in unticked.text()) == ("send_credentials", True)
    assert (starts(guarded), Login.objects.get().origins) == ([f"{old}/"], [old])

    run("move", "Wiki", old, new, "--send-credentials")
    assert (guarded.crawl().unchanged, Login.objects.get().origins) == (1, [new])
    assert guarded.job.source.audience_in_force.kind == "administrators"


def test_a_login_page_moves_along(crawler_of):
    crawler = crawler_of({})
    set_login(crawler.source, method="form", user="ada", secret="sesame", login_page="/login")
    move(crawler, "/", NEW, sends_credentials=True)
    credentials = Login.objects.get().access().credentials
    assert (credentials.login_page, credentials.origins) == (f"{NEW}/login", {NEW})


def test_an_editor_sends_no_stored_secret_elsewhere(guarded, client):
    user = User.objects.create_user("ada")
    team = Team.objects.create(name="Docs", editors=[f"person:{user.pk}"])
    team.sources.add(guarded.source, Crawler(guarded.there).source)
    client.force_login(user, "jobs.views.access.RoleBackend")
    secret = accounts.issue(Token(user=user, read_only=False), timezone.now())
    token = {"Authorization": f"Bearer {secret}"}
    path = f"/sources/{guarded.source.pk}/move"
    given = {"old": guarded.site.origin, "new": guarded.there.origin, "send_credentials": True}

    preview = Screen(client.get(f"{path}/", given))
    assert "needs an administrator" in preview.text("#preview")
    assert not preview.text("#preview button, #examples")
    posted = client.post(f"{path}/", given | {"shown": preview.value("[name=shown]")})
    asked = client.post(f"/api/v1{path}", given, "application/json", headers=token)
    assert (posted.status_code, asked.status_code, guarded.job.moves) == (403, 403, [])
    given["new"] = guarded.address("/v2/")
    assert client.post(f"/api/v1{path}", given, "application/json", headers=token).json()["started"]


def test_a_shares_password_needs_the_confirmation_too(api):
    given = {"start_addresses": ["smb://127.0.0.1:9/a/"], "user": "ada", "password": "sesame"}
    path = f"/sources/{api('POST', '/sources', given, 201)['id']}/move"
    api("POST", path, {"old": "smb://127.0.0.1:9/A", "new": "smb://127.0.0.1:9/b"})
    advance.advance(Job.objects.get().pk, 60)
    wanted = {"old": "smb://127.0.0.1:9/", "new": "smb://127.0.0.1:7/"}
    api("POST", path, wanted, 422)
    api("POST", path, wanted | {"send_credentials": True})
    source = Job.objects.get().source
    assert (source.root, source.connector.values["password"]) == ("smb://127.0.0.1:7/b/", "sesame")


def test_a_folder_must_be_allowed_and_a_database_has_nothing_to_move(api, settings, tmp_path):
    for name in ("allowed/a/sub", "other"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "allowed/link").symlink_to(tmp_path / "other")
    (tmp_path / "allowed/rows.db").touch()
    settings.FILE_ROOTS = [tmp_path / "allowed"]
    folder = api("POST", "/sources", {"start_addresses": [f"{tmp_path}/allowed/a"]}, 201)
    rows = {"start_addresses": [f"sqlite:///{tmp_path}/allowed/rows.db"], "query": "SELECT 1 AS id"}

    def refusal(source, old, new):
        given = {"old": f"{tmp_path}/{old}", "new": f"{tmp_path}/{new}"}
        return api("POST", f"/sources/{source['id']}/move", given, 422)["problems"][0]["message"]

    assert "CRAWLADMIN_FILE_ROOTS" in refusal(folder, "allowed/a", "other")
    assert "CRAWLADMIN_FILE_ROOTS" in refusal(folder, "allowed/a", "allowed/link")
    assert "cannot be listed" in refusal(folder, "allowed/a", "allowed/missing")
    assert "a new name only" in refusal(folder, "allowed/a/sub", "allowed/sub")
    assert "change its setting" in refusal(api("POST", "/sources", rows, 201), "a", "b")


def test_what_is_shared_is_told_of_and_a_promoted_result_follows(crawled):
    crawler = crawled(fan(2))
    server = crawler.site.origin.removeprefix("http://")
    set_quotas(f"{server}/1#50", "127.0.0.1#1000", "other.test#5")
    add_rule(server, connections=1)
    for path in ("/1", "/unknown"):
        given = {"title": path, "address": crawler.address(path), "queries": ["leaf"]}
        search.save_promoted(PromotedResult(), given)
    quota, rule, following, staying = move(crawler, "/", NEW).notes
    assert (f"{server}/1#50" in quota, server in rule) == (True, True)
    assert (following[-2], staying[-2]) == ("1", "1")
    assert [r.address for r in PromotedResult.objects.all()] == [f"{NEW}/1", given["address"]]


def test_the_preview_warns_of_a_rule_that_cannot_be_rewritten(crawled):
    crawler = crawled(handbook("/docs"), start="/docs/", rules=[("exclude", r"regex:/do.s/priv")])
    found = moves.plan(crawler.source, *map(crawler.address, ("/docs", "/new")), moves.SHELL)
    assert (found.counts.entering, len(found.warnings)) == (1, 1)


def test_settings_from_before_the_move_are_refused(crawler_of, tmp_path):
    crawler = crawler_of({})
    crawler.edit(rules=[("exclude", crawler.address("/private/"))])
    (file := tmp_path / "crawladmin.yaml").write_text(stale := run("dump"))
    move(crawler, "/", NEW)
    with pytest.raises(CommandError, match=f"The source has moved, .* became {NEW}/. Write"):
        run("apply", str(file))
    file.write_text(stale.replace(crawler.site.origin, NEW, 1))
    with pytest.raises(CommandError, match=f"became {NEW}/private/"):
        run("apply", str(file))
    file.write_text(stale.replace(crawler.site.origin, NEW))
    assert ": changed" not in run("apply", str(file))
    move(crawler, NEW, crawler.site.origin)
    file.write_text(stale)
    assert ": changed" not in run("apply", str(file))


def test_an_edit_between_the_plan_and_the_move_is_not_overwritten(crawler_of):
    crawler = crawler_of({})
    found = moves.plan(crawler.source, crawler.site.origin, NEW, moves.SHELL)
    crawler.edit(rules=[("exclude", "*/print/*")])
    with pytest.raises(NotNow), history.recording(ACTOR, crawler.source):
        moves.carry_out(found, moves.SHELL, ACTOR, False, timezone.now())


def test_the_map_follows_and_an_undo_points_to_the_way_back(crawled, api, visit):
    crawler = crawled({"/": page(1)})
    path = f"/sources/{crawler.source.pk}"
    api("POST", f"{path}/move", {"old": crawler.site.origin, "new": NEW})
    crawler.settle()
    assert [row["address"] for row in api("GET", f"{path}/map")["items"]] == [f"{NEW}/"]
    undo = visit(f"{path}/history/{history.version_of(crawler.source)}/undo/")
    assert "moved" in undo.text("#undo [role=alert]")
    assert not undo.tree.css("#confirm")


def test_the_screen_does_no_more_than_it_showed(crawler_of, visit):
    crawler = crawler_of({})
    path, given = f"/sources/{crawler.source.pk}/move/", {"old": crawler.site.origin, "new": NEW}
    shown = visit(f"{path}?old={given['old']}&new={NEW}").value("[name=shown]")
    crawler.edit(rules=[("exclude", crawler.address("/2"))])
    again = visit(path, shown=shown, **given)
    assert ("Read it again" in again.text(), crawler.job.moves) == (True, [])
    assert visit(path, shown=again.value("[name=shown]"), **given).text("#moving")
    assert "still being moved" in visit(path, shown=shown, **given).text()


def offered(crawler):
    found = offer.state_of(crawler.job, UNTRIMMED).offer
    return found and tuple(one.removeprefix(crawler.site.origin) for one in found.move.stored)


@pytest.mark.parametrize(
    ("start", "answer", "expected"),
    [
        ("/docs/", moved(f"{NEW}/docs/", 308), ("/", f"{NEW}/")),
        ("/", moved(f"{NEW}/", 302), None),
        ("/", moved("/wiki/Main_Page", 301), None),
        ("/", moved(f"{NEW}/login?next=/", 301), None),
    ],
)
def test_a_permanent_redirect_of_the_start_address_brings_the_offer(
    crawled, start, answer, expected
):
    assert offered(crawled({start: answer, "*": page(1)}, start=start)) == expected


def test_the_other_pages_tell_the_prefix_when_the_home_page_leads_further_down(crawled):
    crawler = crawled(pages := handbook())
    crawler.site.pages = redirects(pages, "", "/v2") | handbook("/v2")
    crawler.crawl({"/": moved("/v2/welcome", 301), "/v2/welcome": page(9, "/v2/")})
    assert offered(crawler) == ("/", "/v2/")
    begin_move(crawler, "/", "/v2/")
    assert offered(crawler) is None


@pytest.mark.parametrize("full", [False, True])
def test_a_site_that_redirects_everything_to_a_private_host(crawled, serve_site, visit, full):
    pages = {"/": page(1, "/a/"), "/a/": page(2, *(f"/a/{n}" for n in range(8)))}
    pages |= {f"/a/{n}": page(10 + n) for n in range(8)}
    crawler, there = crawled(pages), serve_site(pages)
    crawler.site.pages = redirects([*pages, "/robots.txt"], "", there.origin)
    crawler.crawl(full=full)
    assert (offered(crawler), there.requests) == (("/", f"{there.origin}/"), [])
    job = crawler.source.get_absolute_url()
    assert "use “This site has moved”" in visit(job).text("#notices .trouble")
    assert visit(f"{job}held/").text("#move-offer")
    move(crawler, "/", there.origin)
    assert crawler.job.held == 0


def test_the_preview_names_a_source_that_has_the_new_place_already(crawled):
    crawler, other = crawled({"/": page(1)}), crawled({"/": page(1)}, name="Twin")
    found = moves.plan(crawler.source, crawler.address("/"), other.address("/"), moves.SHELL)
    assert found.notes == ["“Twin” has pages at the new place too, so search may find them twice."]
