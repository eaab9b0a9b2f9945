"""The map, a crawl's comparison and a document's last change, by keyboard alone."""

import pytest
from playwright.sync_api import expect

from jobs.views.crawls import source_map
from tests.browser.console import faults, sign_in, tab_to
from tests.crawler import Crawler
from tests.engine.overview.test_folder_counting import PAGES
from tests.site import error, html

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture
def crawler(console, serve_site):
    new = {f"/news/{year}/": html(f"news of {year}") for year in range(2020, 2026)}
    (crawler := Crawler(serve_site(PAGES))).crawl()
    crawler.crawl({"/news/1": html("the news", *new), "/bad/1": error(404), **new})
    return crawler


@pytest.fixture
def main(crawler, console, page):
    sign_in(page, console)
    page.goto(console + crawler.source.get_absolute_url())
    return page.locator("main")


def test_a_branch_is_found_and_excluded(crawler, main, page, monkeypatch):
    def folder(name):
        return page.locator(".folder", has_text=name)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    monkeypatch.setattr(source_map, "PAGE_SIZE", 4)
    tab_to(page, page.get_by_role("link", name="Map"))
    tab_to(page, folder("docs/"), "Space")
    expect(folder("old/")).to_be_visible()
    press("ArrowDown", "ArrowLeft", "ArrowLeft")
    expect(folder("old/")).to_be_hidden()
    press("ArrowDown", "ArrowRight")
    tab_to(page, page.get_by_role("button", name="Next page"))
    expect(folder("2024/")).to_be_focused()
    tab_to(page, page.get_by_label("Find in news/"), "21", "Enter")
    expect(page.locator("li li li .folder")).to_have_text(["2021/"])
    assert faults(page) == []

    tab_to(page, page.locator("li li li").get_by_role("link", name="1 indexed"))
    expect(page.locator("tbody tr")).to_contain_text(["news of 2021"])
    page.go_back()
    expect(page.locator("li li li .folder")).to_have_text(["2021/"])

    tab_to(page, page.get_by_role("link", name="Exclude docs/"))
    tab_to(page, page.get_by_role("button", name="Save, and remove 3 at once"))
    expect(folder("docs/")).to_be_focused()
    crawler.settle()
    expect(page.get_by_role("link", name="3 excluded").last).to_be_visible()
    expect(folder("docs/")).to_be_focused()


def test_what_a_crawl_changed_is_followed_from_the_chart_to_the_words(main, page):
    tab_to(page, page.locator("summary", has_text="As a table"))
    assert faults(page) == []
    tab_to(page, page.locator("#over-time tbody a").first)
    expect(page.locator("#grown")).to_contain_text("/news/")
    assert faults(page) == []
    tab_to(page, page.locator("#grown a").first)
    tab_to(page, page.locator(".sought").get_by_role("link", name="indexed"))
    tab_to(page, page.get_by_role("link", name="the news"))
    expect(page.locator("#last-change ins").first).to_contain_text("the news")
    assert faults(page) == []
    page.on("dialog", lambda dialog: dialog.accept())
    tab_to(page, page.get_by_role("button", name="Delete the earlier version"))
    expect(main).to_contain_text("The earlier version is deleted.")
    expect(page.locator("#last-change")).to_be_hidden()
