"""What crawls have learnt of a site holds at its new place."""

import pytest

from jobs.engine.manage import traps
from jobs.models import NotFoundProbe
from jobs.policy.addresses.patterns import parse_pattern
from tests.engine.moving.conftest import assert_nothing_comes_or_goes, ids, move, page
from tests.engine.traps import sites
from tests.engine.traps.conftest import app  # noqa: F401
from tests.site import Answer


@pytest.fixture
def moved_app(app, serve_site):  # noqa: F811
    def crawl_and_move(answer):
        crawler = app(answer)
        crawler.there = serve_site(crawler.site.pages)
        move(crawler, "/", crawler.there.origin)
        return crawler

    return crawl_and_move


def test_a_trap_stays_cut(moved_app):
    crawler = moved_app(sites.counter)
    assert_nothing_comes_or_goes(crawler)
    (trap,) = traps.found_in(crawler.job)
    assert trap.sample.startswith(crawler.there.origin)
    assert parse_pattern(trap.rule).matches(trap.sample)


def test_a_visits_id_is_still_dropped(moved_app):
    crawler = moved_app(sites.forum("/app?t={topic}&visit={id}"))
    assert_nothing_comes_or_goes(crawler)
    (trap,) = traps.found_in(crawler.job)
    assert ("visit" in trap.text, crawler.job.known) == (True, 7)


def test_an_id_that_is_learnt_after_the_move_takes_no_page_out(app, serve_site):  # noqa: F811
    forum = sites.forum("/app?t={topic}&v={id}", keeps_id=True)
    crawler, there = app(forum), serve_site()
    there.pages, before = crawler.site.pages, ids(crawler)
    move(crawler, "/", there.origin)
    crawler.crawl()
    assert crawler.job.source.needless_parts
    assert (len(crawler.index()), ids(crawler).keys()) == (7, before.keys())


def test_false_not_found_pages_stay_gone(crawled, serve_site):
    lost = Answer("<title>Sorry</title><p>We could not find what you were looking for.")
    crawler = crawled({"/": page(0, "/a", "/x", "/y"), "/a": page(1), "*": lost})
    there = serve_site(crawler.site.pages)
    move(crawler, "/", there.origin)
    assert NotFoundProbe.objects.get().host.origin == there.origin
    assert_nothing_comes_or_goes(crawler)
    assert (len(crawler.index()), crawler.site.requests) == (2, [])
