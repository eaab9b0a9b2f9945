"""A site that shows pages to everybody does not show by that alone whether a login worked."""

import itertools
import json

import pytest

from jobs.engine.diagnostics.connection_test import try_connection
from jobs.http.cookies import PROOF
from tests.crawler import Crawler, set_login
from tests.http.protected import ADA, FORM
from tests.site import Answer, error, html, moved, word

pytestmark = pytest.mark.slow

QUARTER = 16 * 60
REFUSALS = {
    "a page": html("Wrong password"),
    "home": moved("/"),
    "home with a notice": moved("/", **{"Set-Cookie": "notice=1"}),
}


class Club:
    """/ and /news are for everybody. The `private` pages answer `shut` to all but members."""

    def __init__(self, serve_site, private=("/a", "/b"), refusal="home", shut=None, greets=False):
        self.password, self.tries, self.sessions = ADA["secret"], [], set()
        self._private, self._greets, self._visits = private, greets, itertools.count()
        self._refusal, self._shut = REFUSALS[refusal], shut or moved("/login")
        pages = {"/login": Answer(FORM), "/in": self._log_in, "*": self._page}
        self.crawler = Crawler(serve_site({**pages, "/forbidden": self._shut}))

    def give(self, secret, **more):
        page = self.crawler.address("/login")
        given = {"login_page": page, "user": "ada", "secret": secret, **more}
        set_login(self.crawler.source, method="form", **given)
        return self.crawler

    def _log_in(self, request):
        self.tries.append(request.form["p"])
        if request.form["p"] != self.password:
            return self._refusal
        self.sessions.add(session := f"session={len(self.tries)}")
        return moved("/", **{"Set-Cookie": session})

    def _page(self, request):
        cookies = (request.headers["Cookie"] or "").split("; ")
        is_in = bool(self.sessions.intersection(cookies))
        if request.path in self._private:
            return html(f"secret {request.path}") if is_in else self._shut
        token = word(next(self._visits))
        page = html(f"public {request.path}", "/news", *self._private, Set_Cookie="notice=0")
        page.body += f"<p>{token} Wrong password" if "notice=1" in cookies else f"<p>{token}"
        page.body += "<p>Hello, member" if is_in and self._greets else ""
        return page


@pytest.fixture
def club(db, serve_site):
    return lambda **options: Club(serve_site, **options)


@pytest.mark.parametrize(
    ("refusal", "shut"),
    [*zip(REFUSALS, itertools.repeat(None)), ("home", error(403)), ("home", Answer(FORM))],
)
def test_a_wrong_password_is_sent_once_and_pauses_the_job(club, refusal, shut):
    site = club(refusal=refusal, shut=shut)
    crawler = site.give("wrong")
    crawler.crawl()
    assert (site.tries, crawler.job.state) == (["wrong"], "paused")
    assert "text that shows success" in crawler.job.paused_because

    site.give(ADA["secret"]).crawl()
    assert crawler.index() == {"/", "/news", "/a", "/b"}


@pytest.mark.parametrize("full", [False, True])
def test_where_nothing_is_shut_it_pauses_in_place_of_a_second_try(club, later, full):
    site = club(private=(), refusal="home with a notice", greets=True)
    crawler = site.give("wrong")
    crawler.crawl()
    later(QUARTER)
    crawler.crawl(full=full)
    assert (site.tries, crawler.job.state) == (["wrong"], "paused")

    site.password = "wrong"
    for _ in range(2):
        crawler.crawl()
    assert (len(site.tries), crawler.job.state) == (2, "idle"), "resuming it tries again"


def test_the_connection_test_says_what_a_public_page_cannot_show(club):
    site = club(greets=True)

    def verdict(path, secret, **more):
        crawler = site.give(secret, **more)
        return try_connection(crawler.job, crawler.address(path)).verdict

    assert verdict("/", "wrong").startswith("Nothing shows")
    assert verdict("/", ADA["secret"]).startswith("It works")
    assert verdict("/a", ADA["secret"]).startswith("It works")
    assert "does not work" in verdict("/a", "wrong")
    assert "does not hold" in verdict("/", "wrong", success_text="Hello")
    assert verdict("/", ADA["secret"], success_text="Hello").endswith("bytes.")


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_notice_of_the_wrong_password_does_not_pass_the_connection_test(club, refusal):
    crawler = club(refusal=refusal).give("wrong")
    assert try_connection(crawler.job, crawler.address("/news")).is_undecided


@pytest.mark.parametrize(
    "login",
    [
        *({"method": method, **ADA} for method in ("basic", "digest", "ntlm", "bearer")),
        *({"headers": "X-Key: 1"}, {"cookies": "session=1"}),
    ],
    ids=lambda login: login.get("method") or next(iter(login)),
)
def test_made_up_credentials_do_not_pass_on_a_public_page(crawler_of, visit, login):
    crawler = crawler_of({"/home": html("for all")})
    fields = {"method": "none", "action": "test", "address": " /home"} | login
    screen = visit(f"/sources/{crawler.source.pk}/login/", **fields | {"secret": "made-up"})
    assert screen.text("#test h2 .waiting").startswith("Nothing shows whether the login is right")
    assert crawler.site.asked() == ["/home", "/home"]


@pytest.mark.parametrize(
    ("shut", "works"),
    [
        *((error(403), True), (error(404), True), (moved("/login"), True), (moved("/"), True)),
        (error(500), False),
    ],
)
def test_the_connection_test_passes_a_page_that_only_the_login_opens(crawler_of, shut, works):
    def inside(request):
        return html("salaries and plans") if request.headers["X-Key"] else shut

    crawler = crawler_of({"/": html("home"), "/login": Answer(FORM), "/in": inside})
    set_login(crawler.source, headers="X-Key: 1")
    assert try_connection(crawler.job, crawler.address("/in")).works == works
    set_login(crawler.source, method="basic", **ADA)
    assert not try_connection(crawler.job, crawler.address("/in")).works, "the header opens it"


@pytest.mark.parametrize("headers", ["", "X-Key: 1"])
def test_the_connection_test_passes_a_password_that_the_page_asks_for(crawler_of, headers):
    def inside(request):
        return html("secret") if request.headers["Authorization"] else error(401)

    crawler = crawler_of({"/": html("home"), "/in": inside})
    set_login(crawler.source, method="basic", headers=headers, **ADA)
    assert try_connection(crawler.job, crawler.address("/in")).works


def test_a_text_that_shows_success_pauses_at_the_first_wrong_password(club, admin_client):
    site = club(private=(), greets=True)
    crawler = site.give("wrong", success_text="Hello, member")
    crawler.crawl()
    assert (site.tries, crawler.job.state, crawler.index()) == (["wrong"], "paused", set())
    assert "does not hold" in admin_client.get(crawler.source.get_absolute_url()).text


def test_a_corrected_password_is_not_blamed_for_the_one_before(club):
    site = club(private=(), greets=True)
    site.give("wrong").crawl()
    assert site.give(ADA["secret"]).crawl().ending == "finished"
    assert site.tries == ["wrong", ADA["secret"]]


@pytest.mark.parametrize(
    "options",
    [{}, {"private": ("/", "/a")}, {"shut": error(404)}, {"private": (), "greets": True}],
    ids=repr,
)
def test_a_password_that_was_changed_on_the_site_is_sent_once_and_costs_no_text(
    club, later, options
):
    site = club(**options)
    crawler = site.give(ADA["secret"])
    crawler.crawl()
    later(QUARTER)
    crawler.crawl()
    before, site.password = {path: crawler.text(path) for path in crawler.index()}, "new"
    later(2 * QUARTER)
    crawler.crawl()
    assert (len(site.tries), crawler.job.state) == (3, "paused")
    assert {path: crawler.text(path) for path in crawler.index()} == before


@pytest.mark.parametrize("now", [error(404), html("for everybody")], ids=["gone", "public"])
def test_the_page_that_proved_the_login_may_change(club, later, now):
    crawler = club().give(ADA["secret"])
    for quarter in range(2):
        later(quarter * QUARTER)
        crawler.crawl()
    proof = json.loads(crawler.job.cookies[PROOF][0])["proof"]
    later(2 * QUARTER)
    assert crawler.crawl({proof.removeprefix(crawler.site.origin): now}).ending == "finished"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shut": error(404)},
        {"private": (), "greets": True},
        {"private": ("/forbidden", "/a")},
        {"private": ("/forbidden", "/a"), "shut": error(403)},
        {"private": ("/forbidden",), "greets": True},
    ],
    ids=repr,
)
def test_a_right_password_never_pauses_the_job(club, later, options):
    site = club(**options)
    crawler = site.give(ADA["secret"])
    for quarter in range(3):
        later(quarter * QUARTER)
        site.sessions.clear()
        crawl = crawler.crawl(full=quarter == 2)
        assert (crawl.ending, crawl.failed) == ("finished", "/forbidden" in repr(options))
    assert len(site.tries) >= 3


def test_one_private_folder_among_many_public_pages_is_proof_enough(club, later):
    site = club(private=("/members/a",))
    crawler = site.give(ADA["secret"])
    public = {f"/{n}": html(f"leaf {n}") for n in range(40)}
    crawler.crawl({"/news": html("news", *public), **public})
    later(QUARTER)
    site.sessions.clear()
    assert crawler.crawl().ending == "finished"


def test_an_outage_during_the_check_pauses_nothing(club, later):
    site = club(private=(), greets=True)
    crawler, page = site.give(ADA["secret"]), site.crawler.site.pages["*"]
    crawler.crawl({"*": lambda request: page(request) if request.headers["Cookie"] else error(503)})
    later(QUARTER)
    site.sessions.clear()
    assert crawler.crawl({"*": page}).ending == "finished"


@pytest.mark.parametrize("address", ["/home", "home"])
def test_a_notice_for_guests_is_no_proof_of_a_password(crawler_of, visit, address):
    def greeting(request):
        notice = "Your sign in failed, so you are a guest" if request.headers["X-Key"] else ""
        return Answer(f"<title>News</title>All the news. {notice}")

    crawler = crawler_of({"/home": greeting})
    fields = {"action": "test", "method": "none", "headers": "X-Key: made-up", "address": address}
    screen = visit(f"/sources/{crawler.source.pk}/login/", **fields)
    assert screen.text("#test h2 .waiting").startswith("Nothing shows")
