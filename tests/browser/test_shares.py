import pytest
from playwright.sync_api import expect

from jobs.connectors.smb.connector import SmbConnector
from tests.browser.conftest import press, sign_up

pytestmark = [pytest.mark.browser, pytest.mark.process, pytest.mark.slow]


def test_typing_a_share_brings_its_fields_and_its_pace(installation, page):
    installation.serve("--workers=1")
    sign_up(page, installation)
    page.get_by_role("link", name="Add a content source", exact=True).click()
    page.get_by_label("Start addresses").fill("\\\\files.test\\share")
    page.get_by_label("User name").fill("CORP\\crawler")
    page.get_by_label("Password", exact=True).fill("walrus-tusk-7")
    expect(page.locator("[name=delay]")).to_have_value(str(SmbConnector.default_delay))
    press(page, "Save without crawling")
    page.get_by_role("link", name="Settings", exact=True).click()
    expect(page.locator("[name=delay]")).to_have_value(str(SmbConnector.default_delay))
    assert "walrus-tusk-7" not in page.content()
