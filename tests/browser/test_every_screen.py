"""Accessibility and narrow screens, and the tasks of a working day by keyboard alone."""

import json

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.installation import PASSWORD, eventually
from tests.site import error, fan

pytestmark = [pytest.mark.browser, pytest.mark.process]

FURNISH = """
import json
from tests import furnished
furnished.furnish()
print(json.dumps(furnished.screens()))
"""
FAULTS = """async () => {
  for (const details of document.querySelectorAll("main details:not(.menu)")) details.open = true;
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  const faults = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const { scrollWidth, clientWidth } = document.documentElement;
  return [...faults.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`),
          ...(scrollWidth > clientWidth ? [`it scrolls sideways to ${scrollWidth}`] : [])];
}"""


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
    faults = {}

    def examine(path):
        page.goto(f"http://127.0.0.1:{installation.port}{path}")
        page.evaluate(AXE_SCRIPT)
        for scheme, width in (("light", 1280), ("dark", 390)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            for fault in page.evaluate(FAULTS):
                faults.setdefault(fault, f"{path} {scheme}")

    examine("/login/")
    sign_in(page, installation, "administrator")
    for path in paths:
        examine(path)
    assert (len(paths) > 45, faults) == (True, {})


def tab_to(page, control, *keys):
    """Reaches it with the Tab key alone, then types."""
    expect(control).to_be_visible()
    for _ in range(120):
        if control.evaluate("node => node === document.activeElement"):
            break
        page.keyboard.press("Tab")
    expect(control).to_be_focused(timeout=1000)
    for key in keys or ["Enter"]:
        (page.keyboard.press if key in ("Enter", "Space") else page.keyboard.type)(key)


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
