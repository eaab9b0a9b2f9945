"""Undoing a change, and taking a known application's rules, by keyboard alone."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.conf import settings
from playwright.sync_api import expect

from jobs.models import ContentSource
from tests.browser.conftest import launched
from tests.browser.test_every_screen import FAULTS, tab_to
from tests.crawler import Crawler
from tests.imitations import wiki

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
def crawler(transactional_db, serve_site):
    (crawler := Crawler(serve_site(wiki()))).crawl()
    return crawler


@pytest.fixture
def browser(crawler, monkeypatch):
    """It starts after the crawl, since Playwright runs an event loop."""
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    with launched() as browser:
        yield browser


def examine(page):
    page.evaluate(AXE_SCRIPT)
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS) == []


def test_rules_are_taken_from_a_crawl_and_a_trial_and_undone(
    crawler, live_server, admin_client, page
):
    def press(role, name):
        tab_to(page, page.get_by_role(role, name=name).first)

    console, main = live_server.url.replace("localhost", "127.0.0.1"), page.locator("main")
    cookie = admin_client.cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": console}])
    page.goto(console + crawler.source.get_absolute_url())
    press("link", "Preview the rules")
    expect(page.locator("#leaving")).to_contain_text("indexed documents would leave")
    examine(page)
    press("button", "Save, and let the next crawl decide")
    expect(main).to_contain_text("You can edit the rules")
    offered = list(crawler.source.rules.values_list("action", "pattern"))

    press("link", "History")
    press("link", "Undo the change")
    expect(page.locator("#undo")).to_contain_text("content_selector")
    examine(page)
    press("button", "Confirm and save")
    expect(main).to_contain_text("Undid a change")
    assert (len(offered) > 5, crawler.source.rules.count()) == (True, 0)

    page.goto(f"{console}/sources/new/")
    tab_to(page, page.get_by_label("Start addresses", exact=True), crawler.site.origin)
    tab_to(page, page.locator("summary", has_text="Crawl rules"))
    tab_to(page, page.get_by_label("Pattern").first, "/private/")
    press("button", "Try the first pages")
    expect(page.locator("#trial")).to_contain_text("This is MediaWiki")
    examine(page)
    page.locator("[name=ignore_selector]").fill(".typed-since")
    page.locator("#trial").focus()
    for _ in range(2):
        press("button", "Use them, and ignore noindex")
        expect(page.locator("#trial [role=status]")).to_be_focused()
        page.keyboard.press("Shift+Tab")
    page.locator("[name=failure_days]").focus()
    press("button", "Save without crawling")
    expect(page.locator("h1")).to_contain_text("(2)")
    source = ContentSource.objects.latest("pk")
    assert list(source.rules.values_list("action", "pattern")) == [
        ("exclude", "/private/"),
        *offered,
    ]
    assert source.ignore_selector.startswith(".typed-since, .mw-editsection")
    assert (source.content_selector, source.obey_robots_tags) == (
        "#firstHeading, #mw-content-text",
        False,
    )
