"""Making a team, and working as its editor, by keyboard alone."""

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from jobs.engine.people import accounts
from jobs.policy.common.roles import Role
from tests.browser.console import faults, sign_in, tab_to
from tests.crawler import Crawler
from tests.site import fan

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture
def ours(console, serve_site):
    accounts.set_role(User(username="edda"), Role.SEARCHER)
    Crawler(serve_site(fan(1)), name="Theirs")
    return Crawler(serve_site(fan(1)), name="Ours")


def test_a_team_is_made_and_its_editor_works_within_its_limits(ours, console, page):
    def keys(role, name, *typed):
        tab_to(page, page.get_by_role(role, name=name, exact=True).first, *typed)

    main = page.locator("main")
    sign_in(page, console)
    page.goto(f"{console}/system/teams/")
    keys("link", "Add a team")
    keys("textbox", "Name", "Docs")
    keys("textbox", "Editors", "person:edda")
    keys("button", "Save")
    expect(page.locator("#teams")).to_contain_text("edda")
    page.goto(f"{console}/sources/{ours.source.pk}/edit/")
    tab_to(page, page.locator("summary", has_text="Team and tags"))
    keys("combobox", "Team", "D")
    keys("button", "Save")
    expect(main).to_contain_text("Saved.")

    sign_in(page, console, "edda")
    page.goto(f"{console}/sources/")
    expect(page.get_by_role("button", name="Full crawl", exact=True)).to_have_count(1)
    assert faults(page) == []
    keys("link", "Ours")
    keys("link", "Settings")
    keys("textbox", "Start addresses", "http://127.0.0.1:9/\n")
    keys("button", "Save")
    expect(page.locator("#field-addresses")).to_contain_text("127.0.0.1:9 is private")
    assert faults(page) == []
    keys("link", "Content sources")
    keys("link", "Theirs")
    expect(page.get_by_role("button", name="Start full crawl")).to_be_hidden()
    keys("link", "Settings")
    expect(main).to_contain_text("Only an administrator can change this.", use_inner_text=True)
