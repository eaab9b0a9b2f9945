import contextlib
import shutil

import pytest
from django.contrib.auth.models import User
from django.db import connection
from playwright.sync_api import expect, sync_playwright

from jobs.browser.program import FEWER_FEATURES
from tests.browser.console import copy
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


@pytest.fixture(scope="module")
def empty_file(django_db_setup, tmp_path_factory):
    """A test with a live server ends by deleting the rows that migrations have made."""
    copy(connection.settings_dict["NAME"], file := tmp_path_factory.mktemp("console") / "empty")
    yield file
    copy(file, connection.settings_dict["NAME"])


@pytest.fixture
def console(empty_file, live_server, monkeypatch):
    """The origin of a console with an administrator, in this process.

    Crawl in a fixture that comes before `page`, since Playwright runs an event loop.
    """
    copy(empty_file, connection.settings_dict["NAME"])
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    User.objects.create_superuser("administrator")
    return live_server.url.replace("localhost", "127.0.0.1")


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
