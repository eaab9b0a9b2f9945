"""The engine with addresses that have routes. A function stands in for the page's scripts."""

import re
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from jobs.connectors.web.connector import WebConnector
from jobs.connectors.web.renderer import WebRenderer
from jobs.engine.core import address_lookup
from jobs.engine.lifecycle.check_now import documents_to_check
from jobs.engine.manage import exclusion, traps
from jobs.models import Document
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.addresses.urls import resolve_route, route_of
from jobs.policy.content.results import Page, Read
from jobs.policy.scope import traps as trap_rules
from jobs.store.address_filter import holding
from jobs.store.trimming import UNTRIMMED
from tests.site import error, prose, sitemap


@pytest.fixture
def application(crawled, monkeypatch):
    """Crawls /app/, where `show(route)` gives a text and links."""
    monkeypatch.setattr(trap_rules, "PATIENCE", 8)
    plain_fetch = WebConnector.fetch

    def crawl(show, start="/app/", pages=()):
        async def fetch(self, address, known, gate):
            if "/app/" not in address:
                return await plain_fetch(self, address, known, gate)
            text, *links = show(route_of(address))
            page = Page("App", text, links=[resolve_route(address, link) for link in links])
            page.fingerprint = page.content_key
            return Read(address, page)

        monkeypatch.setattr(WebConnector, "fetch", fetch)
        monkeypatch.setattr(WebRenderer, "fetch_route", fetch)
        return crawled({"*": error(404), **dict(pages)}, start=start)

    return crawl


def test_a_calendar_of_routes_is_cut_and_missing_routes_are_gone(application):
    def show(route):
        if date := re.fullmatch(r"#/calendar/(\d+)/(\d+)", route):
            year, month = divmod(int(date[1]) * 12 + int(date[2]), 12)
            return f"No events in {date[2]} {date[1]}", f"#/calendar/{year}/{month + 1:02}"
        if route:
            return (prose(1) if route == "#/guide" else f"There is no page at {route[1:]} here.",)
        return prose(0), "#/guide", "#/old", "#/older", "#/calendar/2031/05"

    crawler = application(show)
    (trap,) = traps.found_in(crawler.job)
    assert (trap.kind, parse_pattern(trap.rule).matches(trap.sample)) == ("calendar", True)
    assert {one for one in crawler.index() if "calendar" not in one} == {"/app/", "/app/#/guide"}


@pytest.mark.parametrize(("links", "indexed"), [([], "/app/#!a"), (["/app/"], "/app/")])
def test_a_page_that_ignores_its_routes_is_indexed_once(application, links, indexed):
    listed = {"/map.xml": sitemap("/app/#!a", "/app/#!b", *links)}
    assert application(lambda route: (prose(0),), "/map.xml", listed).index() == {indexed}


@pytest.mark.slow
def test_a_route_can_be_typed_found_checked_and_excluded(application, admin_client):
    routes = ["#/guide", "#/guide/b%C3%BCro?tab=2"]
    crawler = application(
        lambda route: (prose(len(route)), *routes, "#/"), start="/app/#/guide/b%C3%BCro?tab=2"
    )
    source, wanted = crawler.source, crawler.document(f"/app/{routes[1]}")
    for typed in (wanted.address, "/app/#/guide/büro?tab=2", "#/guide/büro?tab=2#top"):
        assert address_lookup.read_address(typed, source.pk) == wanted.address
    assert list(Document.objects.filter(holding("/#/guide/bü", "address"))) == [wanted]
    shown = admin_client.get(wanted.get_absolute_url()).text
    assert urlencode({"address": wanted.address}) in shown

    (new,) = address_lookup.find(crawler.address("/app/#/guide/new"))
    assert crawler.document("/app/#/guide").pk in documents_to_check(new, UNTRIMMED)[0]

    exclusion.exclude(source, [crawler.document("/app/").pk], timezone.now())
    crawler.crawl()
    assert crawler.index() == {f"/app/{route}" for route in routes}
