"""Moving a source by keyboard, from the offer on its job's page."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from jobs.engine.run import advance
from tests.browser.console import faults, sign_in, tab_to
from tests.crawler import Crawler, set_login
from tests.engine.moving.conftest import handbook, redirects

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture
def left(console, serve_site):
    """A source with a login, whose site redirects to another server."""
    here, there = serve_site(pages := handbook()), serve_site(handbook())
    crawler = Crawler(here, name="Handbook", rules=[("exclude", f"{here.origin}/private/")])
    set_login(crawler.source, method="bearer", secret="sesame")
    crawler.crawl()
    crawler.crawl(redirects(pages, "", there.origin))
    return crawler, there


def test_from_the_offer_to_the_new_place(left, console, page):
    crawler, there = left
    sign_in(page, console)
    page.goto(console + crawler.source.get_absolute_url())
    assert faults(page) == []
    tab_to(page, page.get_by_role("link", name="Move the source there"))
    expect(page.locator("#counts")).to_contain_text("8 indexed documents")
    expect(page.get_by_label("It is now at")).to_have_value(f"{there.origin}/")
    assert faults(page) == []
    tab_to(page, page.get_by_label("Send the source’s stored credentials"), "Space")
    tab_to(page, page.get_by_role("button", name="Move the source"))
    expect(page.get_by_label("Progress of the move")).to_be_visible()
    assert faults(page) == []
    while advance.step(crawler.job_id, timezone.now()):
        pass
    expect(page.locator("#moving, #move-offer")).to_have_count(0)
    expect(page.locator("#notices")).to_contain_text("has moved since its last crawl")
    expect(page.locator("#notices")).not_to_contain_text("redirects out of scope")
    assert crawler.document(f"{there.origin}/d").indexed

    tab_to(page, page.get_by_role("link", name="This site has moved"))
    tab_to(page, page.get_by_label("It is now at"), there.origin, "Enter")
    expect(page.locator("#field-new")).to_contain_text("It is the same place")
