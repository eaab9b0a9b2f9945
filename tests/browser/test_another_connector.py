import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press, sign_up
from tests.connectors.notes_server import TOKEN, NotesService, install_notes

pytestmark = [pytest.mark.browser, pytest.mark.process, pytest.mark.slow]


@pytest.fixture
def notes():
    with NotesService() as service:
        service.put("Handbook/Bird care", "Feed the pelican twice a day.")
        service.put("Handbook/Rota/Week 1", "Ada opens the gate.")
        yield service


def test_a_kind_from_another_package_works_on_the_screens(installation, page, notes, tmp_path):
    def follow(name):
        page.get_by_role("link", name=name, exact=True).click()

    installation.serve("--workers=1", PYTHONPATH=str(install_notes(tmp_path / "packages")))
    sign_up(page, installation)
    follow("Add a content source")
    expect(page.get_by_label("Access token")).to_have_count(0)
    page.get_by_label("Start addresses").fill(f"{notes.start}Handbook")
    page.get_by_label("Access token").fill(TOKEN)
    press(page, "Save and crawl")
    expect(page.locator("#history")).to_contain_text("Finished")
    expect(page.locator("#summary")).to_contain_text("up to date")
    job_page = page.url

    # A search hit leads to the note's web address, which Explain understands.
    follow("Search")
    page.get_by_label("Words to look for").fill("pelican")
    page.keyboard.press("Enter")
    web_address = f"http://{notes.server}/read/Handbook/Bird%20care"
    expect(page.locator(".hit h2 a")).to_have_attribute("href", web_address)
    page.goto(f"http://127.0.0.1:{installation.port}/explain/")
    page.get_by_role("main").get_by_label("Address", exact=True).fill(web_address)
    page.keyboard.press("Enter")
    expect(page.locator(".explanation h2 .good")).to_be_visible()
    notes.put("Handbook/Bird care", "Feed the pelican at noon.")
    press(page, "Fetch now")
    expect(page.locator("#fetched")).to_contain_text("Feed the pelican at noon.")

    page.goto(job_page)
    follow("Settings")
    assert TOKEN not in page.content()
    page.get_by_label("Page size").fill("7")
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url(job_page)
    follow("History")
    expect(page.get_by_role("main")).to_contain_text("page_size")
    assert TOKEN not in page.content()

    follow("Settings")
    follow("Create schedule: incremental crawl")
    press(page, "Save schedule")
    expect(page.locator("#schedule-list")).to_contain_text("(America/New_York)")
    assert TOKEN not in installation.log.read_text()
