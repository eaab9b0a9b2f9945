import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from jobs.browser.program import FEWER_FEATURES
from tests.installation import PASSWORD

NAME = "console.crawladmin.test"


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def sign_up(page, installation):
    page.goto(installation.setup_link())
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    press(page, "Create administrator")


@contextlib.contextmanager
def launched():
    """The system's Chromium, for which NAME is this machine. Its headless shell is the lightest."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        pytest.skip("Chromium is not installed.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        rules = f"--host-resolver-rules=MAP {NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        quiet = ["--no-proxy-server", "--disable-background-networking", "--disable-gpu"]
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[rules, FEWER_FEATURES, *quiet]
        )
        yield browser
        browser.close()


@pytest.fixture
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(browser):
    context = browser.new_context(timezone_id="America/New_York", ignore_https_errors=True)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda e: errors.append(e))
    page.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
    yield page
    context.close()
    assert errors == []
