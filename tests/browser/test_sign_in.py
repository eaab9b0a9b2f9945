"""Setting up company sign-in on the screens, and signing in with it."""

import contextlib
import shutil

import pytest
from joserfc.jwk import ECKey
from playwright.sync_api import expect

from tests.browser.conftest import press, sign_up
from tests.company.glewlwyd import glewlwyd
from tests.company.lying_provider import CLIENT, SECRET, LyingProvider, query_of
from tests.domain import PASSWORD
from tests.installation import eventually, free_port

pytestmark = [pytest.mark.browser, pytest.mark.process, pytest.mark.slow]


@pytest.fixture
def console(installation, page):
    """Under a path, with the first administrator signed in."""
    url = f"http://127.0.0.1:{(port := free_port())}/Tools/crawler"
    installation.serve("--workers=1", port=port, CRAWLADMIN_URL=url)
    sign_up(page, installation)
    page.goto(f"{url}/system/sign-in/")
    return url


def follow(page, name):
    page.get_by_role("link", name=name).press("Enter")


def submit(page, name):
    """By keyboard, since a quick second click on the same spot counts as a double click."""
    expect(button := page.get_by_role("button", name=name)).to_be_enabled()
    button.press("Enter")


def stranger(page, address):
    (other := page.context.browser.new_page()).goto(address)
    return other


def expect_role(page, role):
    expect(page.locator("body")).to_have_attribute("data-role", role)


@pytest.mark.domain
def test_a_directory_is_set_up_tested_and_signed_in_with(console, page, domain):
    ada = domain.add_user(domain.new_name("ada"))
    inner = domain.add_group(domain.new_name("Helpdesk"), [ada])
    outer = domain.add_group(domain.new_name("IT"), [inner])
    follow(page, "Set up a directory")
    page.get_by_label("Server").fill(domain.host)
    page.get_by_label("Account that reads").fill("Administrator@corp.test")
    page.get_by_label("Its password").fill(PASSWORD)
    page.get_by_label("Operators").fill(outer)
    page.get_by_label("Account to try").fill(ada)
    submit(page, "Test")
    expect(page.locator("#tested .trouble")).to_be_visible()
    page.get_by_label("Private CA").fill(domain.authority_file.read_text())
    submit(page, "Test")
    expect(page.locator("#role")).to_have_text("Operator")
    expect(page.locator("#groups")).to_have_text(f"Domain Users, {inner}, {outer}, Users")
    submit(page, "Save")
    expect(page.locator("#directory")).to_contain_text(f"ldaps://{domain.host}")

    other = stranger(page, f"{console}/hosts/")
    for password, shown in (("wrong", "correct username and password"), (PASSWORD, "Hosts")):
        other.get_by_label("Username").fill(f"CORP\\{ada}")
        other.get_by_label("Password").fill(password)
        submit(other, "Sign in")
        expect(other.locator("main")).to_contain_text(shown)
    expect_role(other, "operator")

    domain.disable(ada)
    follow(page, "Edit or test the directory")
    submit(page, "Save")  # which has every account asked for again
    expect(page.locator("main")).to_contain_text("Saved.")
    other.reload()
    expect(other.locator("h1")).to_have_text("Sign in")


def set_up_provider(page, issuer):
    page.get_by_label("Issuer").fill(issuer)
    page.get_by_label("Client ID").fill(CLIENT)
    page.get_by_label("Viewers").fill("staff")
    page.get_by_label("Operators").fill("helpdesk")
    for secret, tone in (("wrong", "trouble"), (SECRET, "good")):
        page.get_by_label("Client secret", exact=True).fill(secret)
        submit(page, "Test")
        expect(page.locator(f"#tested .{tone}")).to_be_visible()
    submit(page, "Save")
    expect(page.locator("#provider")).to_contain_text(issuer)


def authorize(page, name):
    page.locator("#username").fill(name)
    page.locator("#password").fill(PASSWORD)
    press(page, "OK")
    press(page, "Continue")


def expect_refusal(page):
    expect(page.locator(".trouble[role=status]")).to_be_visible()
    expect(page.locator("h1")).to_have_text("Sign in")
    expect_role(page, "")


@pytest.mark.skipif(not shutil.which("glewlwyd"), reason="Glewlwyd is not installed.")
def test_a_provider_is_set_up_tried_and_signed_in_with(console, page, tmp_path):
    follow(page, "Set up a provider")
    expect(page.locator("#redirect")).to_have_text(back := f"{console}/login/provider/return/")
    with glewlwyd(tmp_path, back) as provider:
        provider.add_user("ada", ["staff"])
        set_up_provider(page, provider.issuer)
        follow(page, "Try a sign-in")
        authorize(page, "ada")
        expect(page.locator("#role")).to_have_text("Viewer")
        expect_role(page, "administrator")

        other = stranger(page, f"{console}/hosts/")
        follow(other, "Sign in with single sign-on")
        with other.expect_request(f"{back}*") as way_back:
            authorize(other, "ada")
        expect(other).to_have_url(f"{console}/hosts/")
        expect_role(other, "viewer")

        expect_refusal(third := stranger(page, way_back.value.url))
        for code in (query_of(way_back.value.url)["code"], "wrong"):
            begun = third.request.get(f"{console}/login/provider/", max_redirects=0)
            third.goto(f"{back}?state={query_of(begun.headers['location'])['state']}&code={code}")
            expect_refusal(third)

        def ask_again(until):
            """A page that loads while the server's own thread asks still has the earlier role."""
            page.goto(f"{console}/system/sign-in/provider/")
            submit(page, "Save")
            expect(page.locator("#provider")).to_be_visible()
            body = other.locator("body")
            eventually(lambda: other.reload() and body.get_attribute("data-role") == until)

        provider.set_groups("ada", ["staff", "helpdesk"])
        ask_again(until="operator")
        assert other.request.delete(f"{provider.issuer}/token").ok  # all her refresh tokens
        ask_again(until="")

    # No real provider hands out such tickets.
    with contextlib.closing(LyingProvider()) as liar:
        follow(page, "Edit the provider")
        set_up_provider(page, liar.origin)
        follow(third, "Sign in with single sign-on")
        expect_role(third, "viewer")
        for name, lie in [
            ("signer", ECKey.generate_key("P-256")),
            ("lies", {"exp": 1_000_000}),
            ("replayed", liar.tickets[-1]),
        ]:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(liar, name, lie)
                other.goto(f"{console}/login/provider/")
                expect_refusal(other)
        follow(other, "Sign in with single sign-on")
        expect_role(other, "viewer")
