"""Crawls end in traps, lose nothing by it, and stay as they are afterwards."""

import time
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.diagnostics.explain import explain
from jobs.engine.diagnostics.explain_steps import REFUSED
from jobs.engine.manage import traps
from jobs.management import report
from jobs.models import Document
from jobs.policy.addresses.patterns import parse_pattern
from tests.crawler import counts
from tests.engine.traps import sites
from tests.engine.traps.sites import page
from tests.site import error, html, moved, prose, sitemap, word

pytestmark = pytest.mark.slow

slow = pytest.mark.slow


def kinds(crawler):
    found = traps.found_in(crawler.job)
    assert all(parse_pattern(trap.rule).matches(trap.sample) for trap in found if trap.rule)
    return {trap.kind for trap in found}


def test_a_chain_of_numbers_is_cut_and_later_crawls_leave_it_so(app):
    crawler = app(sites.counter)
    indexed = crawler.index()
    assert (kinds(crawler), len(indexed) < 35) == ({"series"}, True)
    for full in (False, True):
        assert counts(crawler.crawl(full=full)) == {"unchanged": len(indexed)}
    crawler.edit(rules=[("exclude", "*/print/*")])
    assert counts(crawler.crawl()) == {"unchanged": len(indexed)}


def test_the_command_and_explain_name_what_was_cut(app):
    crawler = app(sites.counter)
    (trap,) = traps.found_in(crawler.job)
    assert any(trap.sample in line and trap.rule in line for line in report.warnings(crawler.first))
    for address in (trap.sample, crawler.address("/app?n=900")):
        (found,) = explain(address, None, timezone.now())
        assert found.obstacle.verdict == REFUSED
        assert found.obstacle.setting == crawler.source.get_absolute_url()


@slow
@pytest.mark.parametrize("spelling", [sites.in_query, sites.in_path])
def test_a_calendar_ends_with_all_its_events(app, spelling):
    crawler = app(sites.calendar(spelling))
    assert {f"/event/{n}" for n in sites.EVENTS.values()} <= crawler.index()
    assert kinds(crawler) == {"calendar"}


@slow
@pytest.mark.parametrize(
    "spelling", [sites.as_parameters, sites.as_all_parameters, sites.as_segments]
)
def test_facets_end_with_every_product(app, spelling):
    crawler = app(sites.shop(spelling))
    assert {f"/product/{n}" for n in range(sites.PRODUCTS)} <= crawler.index()
    assert "facets" in kinds(crawler)


@slow
def test_relative_links_that_grow_are_cut(app):
    crawler = app(sites.relative_links, start="/app/")
    assert "copies" in kinds(crawler)
    assert len(crawler.site.requests) < 300


@slow
def test_an_application_that_answers_any_address_with_its_first_page_keeps_the_others(app):
    def answer(request):
        n = int(sites.query_of(request).get("n", 0))
        return page(prose(n), links=[f"/app?n={n}" for n in range(4)])

    crawler = app(answer)
    for _ in range(2):
        assert {f"/app?n={n}" for n in (1, 2, 3)} <= crawler.index()
        assert not crawler.crawl(full=True).removed


@slow
def test_a_chain_through_redirects_is_cut(app):
    def answer(request):
        n = int(sites.query_of(request).get("n", 0))
        return moved(f"/app?n={n + 1}") if n % 2 else page(f"At {n}", links=[f"/app?n={n + 1}"])

    assert kinds(app(answer, start="/app?n=0")) == {"series"}


def with_a_request_id(request):
    n = int(sites.query_of(request).get("n", 0))
    return page(f"At {n}", f"Request {uuid.uuid4()}", [f"/app?n={n + 1}"])


def with_a_redirecting_link(request):
    n = int(sites.query_of(request).get("n", 0))
    if request.path.startswith("/go"):
        return moved(f"/app?n={n}")
    return page(f"At {n}", links=[f"/go?to=next&n={n + 1}"])


def with_days(spelling):
    def answer(request):
        query = sites.query_of(request)
        if "day" in query:
            return page(f"Day {query['day']} of {query.get('week')}")
        week = int(query.get("week", 0))
        day = spelling.format(week=week, date=sites.TODAY + timedelta(weeks=week))
        return page(f"Week {week}", links=[f"/app?week={week + 1}", day])

    return answer


def with_a_visits_id_and_a_clock(request):
    topic, visit = sites.query_of(request).get("t", "a"), uuid.uuid4().hex
    links = [f"/app?t={one}&v={visit}" for one in "abc"]
    return page(f"Topic {topic}", f"It is {time.time()}", links)


def with_any_year(request):
    year = int(sites.query_of(request).get("from", "2195")[:4])
    return page(f"In {year}", links=[f"/app?from={year + 1}-01"])


@slow
@pytest.mark.parametrize(
    "answer",
    [
        with_a_request_id,
        with_a_redirecting_link,
        with_a_visits_id_and_a_clock,
        with_any_year,
        pytest.param(with_days("/app?week={week}&day=0"), id="numbered days"),
        pytest.param(with_days("/app?day={date}"), id="dated days"),
        pytest.param(sites.diary(lambda _: f"Request {uuid.uuid4()}"), id="dates and request ids"),
        pytest.param(sites.diary(lambda _: "Free", lambda: [f"/in?t={uuid.uuid4()}"]), id="token"),
    ],
)
def test_a_chain_in_disguise_is_cut(app, answer):
    crawler = app(answer)
    assert kinds(crawler)
    assert len(crawler.site.requests) < 150


@slow
def test_a_roster_of_a_few_names_is_crawled_whole(app):
    assert len(app(sites.diary(sites.duties, days=60)).index()) == 61


@slow
def test_the_items_that_a_lists_own_script_gives_are_no_filters(app):
    assert sum("id=" in path for path in app(sites.one_script_shop).index()) == 90


@slow
def test_a_numbered_pages_print_version_and_login_do_not_keep_its_chain_alive(app):
    def answer(request):
        n = int(sites.query_of(request).get("n", 0))
        links = [f"/app?n={n + 1}", f"/print?n={n}", f"/in?to=%2Fapp%3Fn%3D{n}"]
        return page(f"At {n}", links=links if request.path.startswith("/app") else [])

    assert kinds(app(answer, start="/app?n=0")) == {"series"}


@slow
@pytest.mark.parametrize(
    "pages",
    [
        sites.archive(40),
        sites.catalogue(lists=30, each=4),
        {
            f"/app?page={n}": page(f"Page {n}", links=[f"/{word(n)}", f"/app?page={n + 1}"])
            for n in range(40)
        }
        | {f"/{word(n)}": page(prose(n)) for n in range(40)},
        {f"/app?page={n}": page(prose(n), links=[f"/app?page={n + 1}"]) for n in range(40)},
        {
            f"/app?page={n}": page(f"Page {n}", links=[f"/{2000 + n}-01", f"/app?page={n + 1}"])
            for n in range(30)
        }
        | {f"/{2000 + n}-01": page(f"Report {n}") for n in range(30)},
        {"/app?page=0": page("Start", links=["/2000/1"])}
        | {
            f"/{y}/1": page(f"In {y}", links=[f"/{y + 1}/1", f"/{y}/1/2"])
            for y in range(2000, 2040)
        }
        | {f"/{y}/1/2": page(prose(y)) for y in range(2000, 2040)},
    ],
    ids=["archive", "catalogue", "named documents", "chapters", "dated reports", "dated posts"],
)
def test_what_only_looks_like_a_trap_is_crawled_whole(app, pages):
    assert app(pages, start="/app?page=0").index() == {"/", *pages}


def test_a_cut_address_is_fetched_once_a_page_or_a_sitemap_lists_it(app):
    crawler = app(sites.counter)
    one, other = (
        document.address.removeprefix(crawler.site.origin)
        for document in Document.objects.filter(is_trap=True)
    )
    crawler.crawl({"/": html("home", "/app", one, "/map.xml"), "/map.xml": sitemap(other)})
    assert {one, other} <= crawler.index()


@slow
def test_a_chain_that_gains_content_is_followed_again(app):
    crawler = app(sites.counter, start="/app?n=0")
    real = {f"/app?n={n}": page(prose(n), links=[f"/app?n={n + 1}"]) for n in range(1, 30)}
    crawler.crawl(real)
    assert {*real} <= crawler.index()


@slow
def test_a_cut_family_is_followed_a_little_further_after_a_month(app, clock):
    crawler = app(sites.counter)
    before = len(crawler.index())
    clock.skip(days=31)
    assert 0 < crawler.crawl().added < 15
    assert (crawler.crawl().added, kinds(crawler)) == (0, {"series"})
    assert len(crawler.index()) > before


@slow
def test_a_large_family_is_reported_while_its_addresses_wait(crawler_of, monkeypatch):
    monkeypatch.setattr("jobs.policy.scope.traps.LARGE", 50)
    crawler = crawler_of({"*": sites.shop(sites.as_parameters)}, start="/app")
    crawler.start()
    crawler.fetch_until(lambda: traps.found_in(crawler.job))
    assert kinds(crawler) == {"facets"}
    assert not Document.objects.filter(is_trap=True).exists()


@slow
def test_a_continuous_crawl_comes_to_rest(app, continuous):
    crawler = continuous({"/": html("home", "/app"), "/robots.txt": error(404), "*": sites.counter})
    indexed = crawler.index()
    crawler.after(days=3)
    assert (crawler.index(), kinds(crawler)) == (indexed, {"series"})


@pytest.mark.parametrize(
    "pages",
    [
        {f"/app?n={n}": page(f"At {n}", links=[f"/app?n={n + 1}"]) for n in range(30)},
        {"/app?n=0": page("Top", links=["/a/a/a/a"]), "/a/a/a/a": page("In", links=["/a/a/a/a/a"])}
        | {"/a/a/a/a/a": page("Bottom")},
    ],
    ids=["series", "repeats"],
)
def test_a_lifted_trap_is_crawled_whole(app, pages):
    crawler = app(pages, start="/app?n=0")
    assert not {*pages} <= crawler.index()
    traps.lift(crawler.source, traps.in_force(crawler.job).get(), timezone.now())
    crawler.crawl()
    assert (crawler.index(), kinds(crawler)) == ({"/", *pages}, set())
