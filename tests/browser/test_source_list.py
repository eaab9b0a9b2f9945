"""Finding, ticking, tagging, scheduling and duplicating sources, by keyboard alone."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.contrib.auth.models import User
from django.db import connection
from playwright.sync_api import expect

from jobs.models import ContentSource, Job, Schedule, Team, Trend
from tests.browser.test_every_form import copy, sign_in
from tests.browser.test_every_screen import FAULTS, tab_to
from tests.crawler import Crawler
from tests.site import Site

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture(scope="module")
def empty_file(django_db_setup, tmp_path_factory):
    """A test with a live server ends by deleting the rows that migrations have made."""
    copy(connection.settings_dict["NAME"], file := tmp_path_factory.mktemp("list") / "empty")
    yield file
    copy(file, connection.settings_dict["NAME"])


@pytest.fixture
def console(empty_file, live_server, monkeypatch):
    """Three sources on one host that all start at 02:00. Ask for it before `page`."""
    copy(empty_file, connection.settings_dict["NAME"])
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    User.objects.create_superuser("administrator")
    site, team = Site({}), Team.objects.create(name="Web")
    for name in ("Handbook", "News", "Newsletter"):
        crawler = Crawler(site, f"/{name}/", name=name, team=team, crawl_setting="server")
        crawler.schedule("incremental")
        Trend.objects.create(job=crawler.job, points=[[1, 1, True, 5, 0], [2, 2, True, 9, 2]])
    yield live_server.url.replace("localhost", "127.0.0.1")
    site.close()


@pytest.fixture
def keys(console, page):
    def keys(role, name, *typed):
        tab_to(page, page.get_by_role(role, name=name, exact=True).first, *typed)

    sign_in(page, console)
    page.goto(f"{console}/sources/")
    return keys


def faults(page):
    page.evaluate(AXE_SCRIPT)
    found = []
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found += page.evaluate(FAULTS)
    return found


def test_ticks_outlast_polls_and_are_tagged(console, page, keys):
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
    keys("textbox", "Tags", "weekly", "Enter")
    expect(page.locator("#plan")).to_contain_text("Press It gets: weekly")
    keys("button", "Add tags (1)")
    expect(page.locator("main")).to_contain_text("Add tags: done for 1 source.")
    expect(page.get_by_role("searchbox", name="Search the sources")).to_have_value("news")
    assert [source.name for source in ContentSource.objects.all() if source.tags] == ["Press"]


def test_overlapping_starts_are_staggered(console, page, keys):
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


def test_a_source_is_duplicated_with_its_crawl_setting(console, page, keys):
    keys("link", "Duplicate Handbook")
    keys("textbox", "Start addresses", "http://other.test/folder/\n")
    keys("button", "Save without crawling")
    expect(page.locator("h1")).to_have_text("Handbook (copy)")
    made = ContentSource.objects.get(name="Handbook (copy)")
    assert (made.crawl_setting, made.job.schedules.count()) == ("server", 1)
