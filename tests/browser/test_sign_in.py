"""Setting up company sign-in on the screens, and signing in with it."""

import contextlib
import json
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from joserfc.jwk import ECKey
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.browser.conftest import press, sign_up
from tests.company.lying_provider import CLIENT, SECRET, LyingProvider
from tests.domain import PASSWORD
from tests.installation import free_port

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
    page.get_by_role("link", name=name).click()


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
    press(page, "Test")
    expect(page.locator("#tested")).to_contain_text("is not trusted")
    page.get_by_label("Private CA").fill(domain.authority_file.read_text())
    press(page, "Test")
    expect(page.locator("#role")).to_have_text("Operator")
    expect(page.locator("#groups")).to_have_text(f"Domain Users, {inner}, {outer}, Users")
    press(page, "Save")
    expect(page.locator("#directory")).to_contain_text(f"ldaps://{domain.host}")

    other = stranger(page, f"{console}/hosts/")
    for password, shown in (("wrong", "correct username and password"), (PASSWORD, "Hosts")):
        other.get_by_label("Username").fill(f"CORP\\{ada}")
        other.get_by_label("Password").fill(password)
        press(other, "Sign in")
        expect(other.locator("main")).to_contain_text(shown)
    expect_role(other, "operator")

    domain.disable(ada)
    follow(page, "Edit or test the directory")
    press(page, "Save")  # which has every account asked for again
    expect(page.locator("main")).to_contain_text("Saved.")
    other.reload()
    expect(other.locator("h1")).to_have_text("Sign in")


def tell(address, method, body):
    request = Request(address, json.dumps(body).encode(), {"Content-Type": "application/json"})
    request.method = method
    with build_opener(ProxyHandler({})).open(request, timeout=30) as answer:
        return json.loads(answer.read() or "null")


def set_up_provider(page, issuer, client_id, secret):
    page.get_by_label("Issuer").fill(issuer)
    page.get_by_label("Client ID").fill(client_id)
    page.get_by_label("Client secret", exact=True).fill("wrong")
    page.get_by_label("Viewers").fill("staff")
    press(page, "Test")
    expect(page.locator("#tested")).to_contain_text("refused the client ID or the client secret")
    page.get_by_label("Client secret", exact=True).fill(secret)
    press(page, "Test")
    expect(page.locator("#tested")).to_contain_text("did not refuse the client")
    press(page, "Save")
    expect(page.locator("#provider")).to_contain_text(issuer)


def authorize(page, subject):
    page.get_by_placeholder("sub").fill(subject)
    press(page, "Authorize")


def test_a_provider_is_set_up_tried_and_signed_in_with(console, page):
    follow(page, "Set up a provider")
    expect(page.locator("#redirect")).to_have_text(back := f"{console}/login/provider/return/")
    with run_server_in_thread(require_client_registration=True, require_nonce=True) as server:
        issuer = f"http://127.0.0.1:{server.server_port}"
        client = tell(f"{issuer}/oauth2/clients", "POST", {"redirect_uris": [back]})
        tell(f"{issuer}/users/42", "PUT", {"email": "ada@corp.test", "groups": ["staff"]})
        set_up_provider(page, issuer, client["client_id"], client["client_secret"])
        follow(page, "Try a sign-in")
        authorize(page, "42")
        expect(page.locator("#role")).to_have_text("Viewer")
        expect_role(page, "administrator")

        other = stranger(page, f"{console}/hosts/")
        follow(other, "Sign in with single sign-on")
        with other.expect_request(f"{back}*") as way_back:
            authorize(other, "42")
        expect(other).to_have_url(f"{console}/hosts/")
        expect_role(other, "viewer")
        expect(stranger(page, way_back.value.url).locator("main")).to_contain_text("is used up")

        def ask_again():
            page.goto(f"{console}/system/sign-in/provider/")
            press(page, "Save")
            expect(page.locator("main")).to_contain_text("Saved.")
            other.reload()

        tell(f"{issuer}/users/42/revoke-tokens", "POST", {})
        ask_again()
        expect(other.locator("h1")).to_have_text("Sign in")

    with contextlib.closing(LyingProvider()) as liar:
        follow(page, "Edit the provider")
        set_up_provider(page, liar.origin, CLIENT, SECRET)

        def expect_refusal(told):
            follow(other, "Sign in with single sign-on")
            expect(other.locator("main")).to_contain_text(told)
            expect_role(other, "")

        liar.signer = ECKey.generate_key("P-256")
        expect_refusal("does not bear the provider’s signature")
        liar.signer, liar.lies = liar.key, {"exp": 1_000_000}
        expect_refusal("The ticket has expired")
        liar.lies = {}
        follow(first := stranger(page, console + "/"), "Sign in with single sign-on")
        expect_role(first, "viewer")
        liar.replayed = liar.tickets[-1]
        expect_refusal("belongs to another sign-in")
