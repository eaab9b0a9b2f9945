"""New temporary redirects to one place."""

import uuid

import pytest
from django.utils import timezone

from jobs.engine.lifecycle import check_now
from jobs.store.documents import DocumentFilter
from tests.engine.judging.answers import (
    DOWN,
    SORRY,
    accept,
    each,
    texts,
)
from tests.engine.judging.conftest import MINUTE
from tests.site import Answer, article, error, library, moved

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("target", ["/down", "/down?from={}", "/", "http://elsewhere.test/down"])
def test_three_new_temporary_redirects_to_one_place_have_failed(source, target):
    crawler, good = source(library(4) | {"*": DOWN}), texts()
    for hours in (0, 30):
        crawler.again({f"/{n}": moved(target.format(n)) for n in "123"}, hours)
        assert texts() == good
    assert crawler.document("/1").state == "failed"
    crawler.again(library(4))
    assert (texts(), crawler.groups()) == (good, [])


@pytest.mark.parametrize("others", ["23", ""])
def test_a_continuous_job_waits_an_hour_for_others_to_follow_a_redirect(continuous, others):
    crawler = continuous(library(4))
    for paths in ("1", others):
        crawler.site.pages |= {f"/{n}": moved("/4") for n in paths}
        check_now.check_list(crawler.job_id, DocumentFilter(), timezone.now())
        crawler.after(minutes=20)
        assert crawler.index() == set(library(4))
    crawler.after(minutes=50)
    assert ("/1" in crawler.index()) == bool(others)


def test_a_continuous_job_waits_for_a_redirect_whose_target_is_still_unread(continuous, settings):
    settings.RETRY_WAIT_SECONDS = 600
    crawler, good = continuous(library(4), min_interval=MINUTE, max_interval=MINUTE), texts()
    redirects = {f"/{n}": moved(f"/down?from={n}") for n in "123"}
    crawler.after(redirects | {"*": DOWN, "/down?from=3": error(500)}, minutes=2)
    crawler.after(minutes=2)
    assert crawler.index() >= set(library(4))
    crawler.after({"/down?from=3": DOWN}, minutes=20)
    assert (texts(), crawler.groups()) == (good, [("detour", 3)])


def test_an_operator_can_accept_temporary_redirects(source):
    crawler = source(library(4))
    crawler.again({f"/{n}": moved("/4") for n in "123"})
    assert crawler.groups() == [("detour", 3)]
    accept(crawler)
    crawler.again()
    assert (crawler.index(), crawler.groups()) == ({"/", "/4"}, [])


@pytest.mark.parametrize(("paths", "status"), [("123", 301), ("123", 308), ("12", 302)])
def test_permanent_redirects_and_two_temporary_ones_are_evidence(crawled, paths, status):
    crawl = crawled(library(4)).crawl({f"/{n}": moved("/4", status) for n in paths})
    assert (crawl.removed, crawl.failed) == (len(paths), 0)


def test_a_meta_refresh_is_a_temporary_redirect(crawled):
    crawler, good = crawled(library(12) | {"/down": DOWN}), texts()
    crawler.crawl(each(8, lambda n: Answer("<meta http-equiv=refresh content='0;url=/down'>")))
    assert texts() == good


def test_the_place_may_have_an_id_in_its_title(crawled):
    def oops(_):
        return Answer(f"<title>Error {uuid.uuid4().hex[:8]}</title>Sorry, something went wrong.")

    crawler, good = crawled(library(10) | {"*": oops}), texts()
    crawler.crawl(each(5, lambda n: moved(f"/error.aspx?aspxerrorpath=/{n}")))
    assert texts() == good


def test_the_place_may_be_on_another_server_with_an_id_in_its_path(crawled, serve_site):
    other = serve_site({"*": DOWN}).origin
    crawler, good = crawled(library(10)), texts()
    crawler.crawl(each(5, lambda n: moved(f"{other}/error/{uuid.uuid4().hex}")))
    assert texts() == good


def test_a_detour_that_is_made_permanent_is_evidence(source):
    crawler = source(library(10))
    crawler.again(each(3, lambda n: moved("/4")))
    crawler.again(each(3, lambda n: moved("/4", 301)))
    crawler.again(hours=48)
    assert "/1" not in crawler.index()


def test_a_permanent_redirect_joins_no_detour(crawled):
    crawler = crawled(library(10))
    crawler.crawl(each(3, lambda n: moved("/")))
    crawler.crawl({"/5": moved("/", 301)})
    assert "/5" not in crawler.index()


def test_after_a_detour_each_may_move_to_a_place_of_its_own(crawled):
    crawler = crawled(library(10) | {"/view?id=0": DOWN})
    crawler.crawl(each(3, lambda n: moved("/view?id=0")))
    new = {f"/view?id={n}": article(n) for n in (1, 2, 3)}
    crawler.crawl(new | each(3, lambda n: moved(f"/view?id={n}", 301)))
    assert set(new) <= crawler.index()


@pytest.mark.parametrize("kind", ["redirect", "link"])
def test_what_only_bad_answers_lead_to_does_not_stay(crawled, kind):
    def bad(n):
        linking = Answer(f"<title>Error</title>{SORRY} <a href='/down?from={n}'>Status</a>")
        return moved(f"/down?from={n}") if kind == "redirect" else linking

    crawler = crawled(library(40) | {"*": DOWN})
    crawler.crawl(each(40, bad))
    assert (crawler.index(), crawler.job.held) == (set(library(40)), 0)
    assert crawler.crawl(library(40) | {"/40": error(404)}).removed == 1


def test_each_may_redirect_to_its_own_page_on_another_server(crawled, serve_site):
    other = serve_site().origin
    crawler = crawled(library(6))
    crawler.crawl(each(4, lambda n: moved(f"{other}/pages/viewpage.action?pageId={n}")))
    assert crawler.groups() == []


def test_each_may_redirect_to_its_own_page_of_figures(crawled):
    pages = each(4, lambda n: Answer(f"<title>Invoice</title>Invoice {n}000, total {n * 37}"))
    crawler = crawled(library(6) | pages | {f"/new{path}": page for path, page in pages.items()})
    crawler.crawl({path: moved(f"/new{path}") for path in pages})
    assert crawler.groups() == []
