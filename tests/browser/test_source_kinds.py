import pytest
from playwright.sync_api import expect

from tests.browser.conftest import press, sign_up
from tests.views.shop import QUERY, make_shop

pytestmark = [pytest.mark.browser, pytest.mark.process, pytest.mark.slow]


def test_choosing_a_kind_pasting_an_address_and_running_a_query(installation, page, tmp_path):
    def kind(name):
        return page.get_by_role("radio", name=name, exact=True)

    shop = make_shop(tmp_path / "data")
    installation.serve("--workers=1", CRAWLADMIN_FILE_ROOTS=str(tmp_path / "data"))
    sign_up(page, installation)
    page.get_by_role("link", name="Add a content source", exact=True).click()
    addresses, url = page.get_by_label("Start addresses"), page.get_by_label("Database URL")
    query = page.get_by_label("Query", exact=True)

    kind("Web site").press("ArrowDown")
    expect(page.locator("#id_addresses_helptext")).to_contain_text("/srv/share")
    expect(kind("Folder")).to_be_focused()
    with page.expect_response("**/suggest/"):
        addresses.fill("sq")
    expect(kind("Folder")).to_be_checked()

    addresses.fill(shop[:-3])
    expect(url).to_be_focused()
    page.keyboard.type(".db")
    expect(kind("Database")).to_be_checked()
    expect(addresses).to_be_hidden()
    query.fill(QUERY)
    kind("Web site").check()
    expect(addresses).to_have_value("")
    addresses.fill("a.test")
    kind("Database").check()
    expect(query).to_have_value(QUERY)

    page.wait_for_url("**/?kind=database")
    page.reload()
    expect(url).to_have_value(shop)
    press(page, "Run the query")
    expect(page.get_by_role("heading", name="Kettle")).to_be_in_viewport()
    page.go_back()
    expect(query).to_have_value(QUERY)
