"""Undoing a change, and taking a known application's rules, by keyboard alone."""

import pytest
from playwright.sync_api import expect

from jobs.models import ContentSource
from tests.browser.console import faults, sign_in, tab_to
from tests.crawler import Crawler
from tests.imitations import wiki

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture
def crawler(console, serve_site):
    (crawler := Crawler(serve_site(wiki()))).crawl()
    return crawler


def test_rules_are_taken_from_a_crawl_and_a_trial_and_undone(crawler, console, page):
    def press(role, name):
        tab_to(page, page.get_by_role(role, name=name).first)

    main = page.locator("main")
    sign_in(page, console)
    page.goto(console + crawler.source.get_absolute_url())
    press("link", "Preview the rules")
    expect(page.locator("#leaving")).to_contain_text("indexed documents would leave")
    assert faults(page) == []
    press("button", "Save, and let the next crawl decide")
    expect(main).to_contain_text("You can edit the rules")
    offered = list(crawler.source.rules.values_list("action", "pattern"))

    press("link", "History")
    press("link", "Undo the change")
    expect(page.locator("#undo")).to_contain_text("content_selector")
    assert faults(page) == []
    press("button", "Confirm and save")
    expect(main).to_contain_text("Undid a change")
    assert (len(offered) > 5, crawler.source.rules.count()) == (True, 0)

    page.goto(f"{console}/sources/new/")
    tab_to(page, page.get_by_label("Start addresses", exact=True), crawler.site.origin)
    tab_to(page, page.locator("summary", has_text="Crawl rules"))
    tab_to(page, page.get_by_label("Pattern").first, "/private/")
    press("button", "Try the first pages")
    expect(page.locator("#trial")).to_contain_text("This is MediaWiki")
    assert faults(page) == []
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
