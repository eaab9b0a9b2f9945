"""The rest of a long list's matches arrives by itself."""

import pytest
from playwright.sync_api import expect

from jobs.views import first_part
from tests.browser.console import faults, sign_in
from tests.crawler import Crawler
from tests.site import fan

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture
def crawler(console, serve_site, monkeypatch):
    monkeypatch.setattr(first_part, "FIRST_ROWS", 10)
    (crawler := Crawler(serve_site(fan(30)))).crawl()
    return crawler


def test_the_rest_arrives_while_someone_types(crawler, console, page):
    held = []
    sign_in(page, console)
    page.route("**/*whole=1*", lambda route: held.append(route))
    page.goto(f"{console}/sources/{crawler.source.pk}/documents/?q={crawler.address('/2')}")
    expect(page.locator("#searching")).to_contain_text("These are the first matches.")
    assert faults(page) == []
    (field := page.get_by_label("Part of an address")).fill("typed")
    held[0].continue_()
    expect(page.locator("#found tbody tr")).to_have_count(11)
    expect(page.locator("#searching")).to_have_count(0)
    expect(field).to_be_focused()
    expect(field).to_have_value("typed")
    page.get_by_role("button", name="Tick all").click()
    expect(page.locator("#found input:checked")).to_have_count(11)
