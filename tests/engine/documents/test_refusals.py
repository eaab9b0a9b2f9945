"""A page that is refused while its neighbours open is withheld, and keeps its text."""

import pytest

from jobs.engine.lifecycle import check_now
from jobs.store import db_clock
from tests.crawler import set_login
from tests.readers import STRANGER, found_by
from tests.site import Answer, error, html, moved

pytestmark = pytest.mark.slow

PAGES = {"/": html("home", "/a", "/b"), "/a": html("alpha"), "/b": html("beta")}
LOGIN = Answer('<title>Sign in</title><form><input name="user"><input type="password"></form>')
REFUSALS = {
    "401": {"/a": error(401)},
    "403": {"/a": error(403)},
    "redirect": {"/a": moved("/login"), "/login": LOGIN},
    "redirect elsewhere": {"/a": moved("https://sso.example.com/login")},
    "login page": {"/a": LOGIN},
}


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
def test_a_refused_page_is_withheld_until_it_opens_again(crawled, refusal):
    crawler = crawled(PAGES)
    crawler.crawl(refusal)
    assert (found_by(STRANGER, crawler), crawler.index()) == ({"/", "/b"}, PAGES.keys())
    crawler.crawl(dict.fromkeys(PAGES, error(401)))
    assert found_by(STRANGER, crawler) == {"/", "/b"}
    crawler.crawl(PAGES)
    assert found_by(STRANGER, crawler) == PAGES.keys()


@pytest.mark.parametrize("changes", [dict.fromkeys(PAGES, error(403)), {"/a": error(500)}])
def test_a_server_that_refuses_everything_or_fails_withholds_nothing(crawled, changes):
    crawler = crawled(PAGES)
    assert crawler.crawl(changes).failed == len(changes)
    assert found_by(STRANGER, crawler) == PAGES.keys()


def test_checking_one_refused_page_withholds_it(crawled, clock):
    crawler = crawled(PAGES)
    crawler.site.pages["/a"] = error(403)
    check_now.check_documents(crawler.job_id, [crawler.document("/a").pk], db_clock.now())
    for _ in range(4):
        crawler.work()
        clock.skip(seconds=10)
    assert found_by(STRANGER, crawler) == {"/", "/b"}


@pytest.mark.parametrize(("refused", "left"), [({"/a"}, {"/", "/b"}), (PAGES, PAGES.keys())])
def test_a_continuous_job_asks_the_start_page_before_it_withholds(continuous, refused, left):
    crawler = continuous(PAGES)
    crawler.site.pages.update(dict.fromkeys(refused, error(403)))
    check_now.check_documents(crawler.job_id, [crawler.document("/a").pk], db_clock.now())
    asked = {path for _ in range(5) for path in crawler.after(seconds=10)}
    assert (asked, found_by(STRANGER, crawler)) == ({"/", "/a"}, left)


def test_a_login_restricts_a_source_and_its_removal_opens_nothing(crawled):
    crawler = crawled(PAGES)
    set_login(crawler.source, method="basic", user="ada", secret="a password")
    assert found_by(STRANGER, crawler) == set()
    set_login(crawler.source, method="none", forget=["secret"])
    assert found_by(STRANGER, crawler) == set()
    crawler.edit(audience="everyone")
    assert found_by(STRANGER, crawler) == PAGES.keys()


def test_a_refused_copy_is_withheld_when_it_takes_its_canonical_pages_place(crawled):
    copy = html("beta", head='<link rel="canonical" href="/b">')
    crawler = crawled(PAGES | {"/a": copy})
    assert crawler.index() == {"/", "/b"}
    crawler.crawl({"/a": error(403), "/b": error(410)})
    assert (found_by(STRANGER, crawler), crawler.index()) == ({"/"}, {"/", "/a"})
