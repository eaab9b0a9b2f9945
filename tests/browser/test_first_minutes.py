import pytest
from playwright.sync_api import expect

from tests.browser.conftest import NAME, press, sign_up
from tests.installation import free_port
from tests.site import html

pytestmark = [pytest.mark.browser, pytest.mark.process, pytest.mark.slow]


def test_from_the_first_link_to_a_search_hit_that_stays_in_step(new_installation, page, serve_site):
    installation = new_installation
    port = free_port()
    installation.serve(port=port, CRAWLADMIN_URL=f"http://{NAME}:{port}")
    sign_up(page, installation)
    assert NAME in page.url

    # The sample site. Typing survives the polls that show the crawl's end.
    press(page, "Try it on a sample site")
    box = page.get_by_label("Search this source")
    box.fill("zurich")
    expect(page.locator("#history")).to_contain_text("26 added")
    expect(page.locator("#summary")).to_contain_text("up to date")
    expect(box).to_be_focused()
    box.press("Enter")
    expect(page.locator(".hit h2 mark")).to_have_text(["Zürich"])
    page.go_back()
    press(page, "Edit, add and delete some pages")
    press(page, "Start incremental crawl")
    expect(page.locator("#history")).to_contain_text("1 added 2 changed 23 unchanged 1 removed")

    # A site of one's own, with a crawl rule.
    site = serve_site({"/docs/": html("index", "a", "old", "/"), "*": html("pelican")})
    page.get_by_role("link", name="Content sources").click()
    page.get_by_role("link", name="Add a content source").click()
    page.get_by_label("Start addresses").fill(f" {site.origin.removeprefix('http://')}/docs/ ")
    expect(page.get_by_label("Only under its folder")).to_be_checked()
    page.get_by_text("Crawl rules", exact=True).click()
    page.get_by_label("Action").select_option("include")
    page.get_by_label("Pattern").fill("/docs/")
    press(page, "Add a rule")
    page.keyboard.type("*/old")
    page.get_by_role("button", name="Move this rule up").last.click()
    press(page, "Save and crawl")
    expect(page.locator("#history")).to_contain_text("Finished")
    expect(page.locator("#summary")).to_contain_text("up to date")
    assert site.asked() == ["/docs/", "/docs/a"]

    page.get_by_role("link", name="Search", exact=True).click()
    page.get_by_label("Words to look for").fill("peli")
    expect(page.get_by_role("option")).to_have_text(["pelican"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".hit h2 a")).to_have_attribute("href", f"{site.origin}/docs/a")
    expect(page).to_have_url(f"http://{NAME}:{port}/search/?q=pelican")
