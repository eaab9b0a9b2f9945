"""Finding, ticking, tagging, scheduling and duplicating sources, by keyboard alone."""

import pytest
from playwright.sync_api import expect

from jobs.models import ContentSource, Job, Schedule, Team, Trend
from tests.browser.console import faults, sign_in, tab_to
from tests.crawler import Crawler

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture
def three(console, serve_site):
    """Sources on one host that all start at 02:00."""
    site, team = serve_site({}), Team.objects.create(name="Web")
    for name in ("Handbook", "News", "Newsletter"):
        crawler = Crawler(site, f"/{name}/", name=name, team=team, crawl_setting="server")
        crawler.schedule("incremental")
        Trend.objects.create(job=crawler.job, points=[[1, 1, True, 5, 0], [2, 2, True, 9, 2]])


@pytest.fixture
def keys(three, console, page):
    def keys(role, name, *typed):
        tab_to(page, page.get_by_role(role, name=name, exact=True).first, *typed)

    sign_in(page, console)
    page.goto(f"{console}/sources/")
    return keys


def test_ticks_outlast_polls_and_are_tagged(keys, page):
    names = page.locator("#sources th.name > a")
    keys("searchbox", "Search the sources", "news", "Enter")
    expect(names).to_have_text(["News", "Newsletter"])
    keys("link", "Indexed")
    page.wait_for_url("**sort=-indexed*")
    keys("checkbox", "Tick News", "Space")
    Job.objects.filter(source__name="Newsletter").update(indexed=9)
    expect(names).to_have_text(["Newsletter", "News"])
    expect(page.get_by_label("Tick News", exact=True)).to_be_checked()
    expect(page.get_by_label("Tick News", exact=True)).to_be_focused()
    assert faults(page) == []
    ContentSource.objects.filter(name="News").update(name="Press")
    ContentSource.objects.get(name="Press").start_addresses.update(address="http://press.test/")
    expect(page.locator("#tick-count")).to_have_text("1 ticked, 1 no longer on this page:")

    keys("button", "Add tags")
    keys("link", "Cancel")
    expect(page.locator("#tick-count")).to_have_text("1 ticked, 1 no longer on this page:")
    keys("button", "Add tags")
    keys("textbox", "Tags", "weekly", "Enter")
    expect(page.locator("#plan")).to_contain_text("Press It gets: weekly")
    keys("button", "Add tags (1)")
    expect(page.locator("main")).to_contain_text("Add tags: done for 1 source.")
    expect(page.get_by_role("searchbox", name="Search the sources")).to_have_value("news")
    assert [source.name for source in ContentSource.objects.all() if source.tags] == ["Press"]


def test_overlapping_starts_are_staggered(keys, page):
    keys("link", "Schedules")
    expect(page.locator("#overlaps")).to_contain_text("3 sources, up to 3 at once")
    assert faults(page) == []
    keys("link", "Content sources")
    keys("checkbox", "Tick all 3", "Space")
    keys("button", "Schedule")
    keys("button", "Preview")
    expect(page.locator("#plan")).to_be_focused()
    assert faults(page) == []
    keys("button", "Schedule (3)")
    expect(page.locator("main")).to_contain_text("Schedule: done for 3 sources.")
    assert len({schedule.start for schedule in Schedule.objects.all()}) == 3
    keys("link", "Schedules")
    expect(page.locator("#overlaps")).to_contain_text("No scheduled crawls overlap")


def test_a_source_is_duplicated_with_its_crawl_setting(keys, page):
    keys("link", "Duplicate Handbook")
    keys("textbox", "Start addresses", "http://other.test/folder/\n")
    keys("button", "Save without crawling")
    expect(page.locator("h1")).to_have_text("Handbook (copy)")
    made = ContentSource.objects.get(name="Handbook (copy)")
    assert (made.crawl_setting, made.job.schedules.count()) == ("server", 1)
