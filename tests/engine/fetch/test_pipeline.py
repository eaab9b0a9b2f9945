"""The crawl, “Fetch now”, the trial and “Test connection” say the same of a document."""

import pytest

from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.connection_test import try_connection
from jobs.engine.diagnostics.trial_fetch import fetch_now, trial
from tests.site import Answer, article, error, html, robots


def refreshing(target):
    return html("home", head=f'<meta http-equiv="refresh" content="0; url={target}">')


@pytest.mark.parametrize(
    ("pages", "is_indexed"),
    [
        ({"/": html("home")}, True),
        ({"/": refreshing("/?utm_source=x")}, True),
        ({"/": refreshing("/gone"), "/gone": error(404)}, False),
        ({"/": html("home"), "/robots.txt": robots("User-agent: *\nDisallow: /")}, False),
        ({"/": Answer("<form><input type=password></form>")}, False),
        ({"/": Answer(b"\x89PNG\r\n" + bytes(100))}, False),
    ],
    ids=["page", "refresh to itself", "refresh away", "robots.txt", "login page", "picture"],
)
def test_all_four_agree(crawler_of, pages, is_indexed):
    crawler = crawler_of(pages)
    profile, start = profile_of(crawler.job), crawler.address("/")
    assert try_connection(crawler.job, start).works == is_indexed
    assert fetch_now(profile, start).works == is_indexed
    assert trial(profile, [start])[0].works == is_indexed
    crawler.crawl()
    assert ("/" in crawler.index()) == is_indexed


def test_fetch_now_asks_the_judge_and_changes_nothing(crawled):
    crawler = crawled({"/": article(1)})
    text, profile = crawler.text("/"), profile_of(crawler.job)
    crawler.site.pages["/"] = Answer("<title>Empty</title>")
    report = fetch_now(profile, crawler.address("/"), crawler.document("/"))
    assert not (report.works or crawler.groups() or crawler.document("/").error)
    crawler.crawl()
    assert crawler.document("/").error in report.verdict
    assert crawler.groups() == [("empty", 1)] and crawler.text("/") == text
