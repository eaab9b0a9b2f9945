"""Accessibility and narrow screens, and the tasks of a working day by keyboard alone."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.console import faults, tab_to
from tests.installation import PASSWORD, eventually
from tests.site import error, fan

pytestmark = [pytest.mark.browser, pytest.mark.process]

FURNISH = """
import json
from tests import furnished
furnished.furnish()
print(json.dumps(furnished.screens()))
"""


def sign_in(page, installation, name):
    page.goto(f"http://127.0.0.1:{installation.port}/login/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Dashboard")


@pytest.mark.slow
def test_axe_finds_nothing_serious_and_nothing_scrolls_sideways(installation, page):
    paths = json.loads(installation.shell(FURNISH))
    installation.web()
    found = {}

    def examine(path):
        page.goto(f"http://127.0.0.1:{installation.port}{path}")
        for fault in faults(page):
            found.setdefault(fault, path)

    examine("/login/")
    sign_in(page, installation, "administrator")
    for path in paths:
        examine(path)
    assert (len(paths) > 45, found) == (True, {})


@pytest.mark.slow
def test_a_working_day_by_keyboard(installation, page, serve_site):
    def link(name):
        tab_to(page, page.get_by_role("link", name=name).first)

    def button(name):
        tab_to(page, page.get_by_role("button", name=name).first)

    def unfold(name):
        tab_to(page, page.locator("summary", has_text=name))

    def field(name, *keys):
        tab_to(page, page.get_by_label(name, exact=True).first, *keys)

    site, main = serve_site({**fan(3), "/3": error(403)}), page.locator("main")
    installation.serve("--workers=1")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(installation.setup_link())
    field("Username", "admin")
    field("Password", PASSWORD)
    field("Password confirmation", PASSWORD, "Enter")

    link("Add a content source")
    field("Start addresses", site.origin)
    button("Try the first pages")
    expect(page.locator("#trial")).to_contain_text("leaf 1")
    button("Save and crawl")
    expect(page.locator("#history")).to_contain_text("3 added 1 failed")

    link("Settings")
    link("Create schedule: incremental")
    button("Save schedule")
    expect(main).to_contain_text("The schedule is saved")
    link("Add a quota")
    field("Fetches an hour", "500", "Enter")
    expect(main).to_contain_text("#500 is in force")
    unfold("Crawl rules")
    field("Pattern", "/2", "Enter")
    expect(page.locator("#leaving")).to_contain_text("1 of the 3 indexed documents would leave")
    button("Save, and remove 1 at once")
    expect(main).to_contain_text("Saved.")

    field("Explain an address", f"{site.origin}/2", "Enter")
    expect(main).to_contain_text("Crawl rule 1 (/2) excludes it.")
    link("Change the setting: Scope")
    expect(page.get_by_label("Action").first).to_be_focused()

    link("Crawl log")
    site.pages.update(fan(3))
    field(f"Choose {site.origin}/3", "Space")
    button("Retry the ticked")
    eventually(lambda: "/3" in site.asked(200))

    link("Outputs")
    unfold("Add an output")
    link("Folder of JSON Lines")
    field("Folder", "copy", "Enter")
    expect(page.locator("#now")).to_contain_text("It has everything")
    button("Audit now")
    expect(page.locator("#now")).to_contain_text("Nothing of ours differs")

    link("System")
    expect(page.locator("#workers")).to_contain_text("fetch-worker-1")
    link("People")
    field("For whom", "Ada", "Enter")
    expect(page.locator("#link")).to_contain_text("/invitation/")
    link("API tokens")
    link("the REST API")
    expect(main).to_contain_text("/api/v1/changes")
