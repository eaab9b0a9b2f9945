"""Every form with a double click, a reload, Back and a second tab."""

import contextlib
from datetime import timedelta
from urllib.parse import urljoin, urlsplit

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.urls import resolve
from django.utils import timezone
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from jobs import connectors
from jobs.engine.people import accounts
from jobs.engine.system import first_run
from jobs.models import ContentSource, HistoryEntry, Invitation
from jobs.sample.server import SampleServer
from jobs.views import submissions
from tests.binder import Binder
from tests.browser import forms
from tests.browser.conftest import launched, press
from tests.browser.console import copy, sign_in, signed_in
from tests.browser.tabs import Tab
from tests.furnished import filled, furnish, screens
from tests.installation import PASSWORD

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture(scope="module")
def furnished_file(django_db_setup, django_db_blocker, tmp_path_factory):
    """The server's threads see only what is committed, so each test starts from a copy."""
    folder, database = tmp_path_factory.mktemp("forms"), connection.settings_dict["NAME"]
    copy(database, folder / "empty")
    with django_db_blocker.unblock():
        site = furnish().site
    copy(database, folder / "furnished")
    with contextlib.closing(site), SampleServer(settings.HOME):
        yield folder / "furnished"
    copy(folder / "empty", database)


@pytest.fixture(scope="module")
def browser(furnished_file):
    """One for all tests. It starts after the crawls, since Playwright runs an event loop."""
    with pytest.MonkeyPatch.context() as patch, launched() as browser:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield browser


@pytest.fixture
def console(furnished_file, live_server, monkeypatch):
    copy(furnished_file, connection.settings_dict["NAME"])
    monkeypatch.setattr(submissions, "DOUBLE_CLICK", timedelta(seconds=30))  # on a busy machine
    yield live_server.url.replace("localhost", "127.0.0.1")
    while forms.OPENED:
        forms.OPENED.pop().close()


def administrator():
    return User.objects.get(username="administrator")


@pytest.fixture
def tabs(console, page, form):
    address = console + (form.prepare() or filled(form.path))
    sign_in(page, console)
    page.context.add_init_script("Date.now = () => 1")  # no double click is too slow
    # A hidden tab does not poll, so it keeps the buttons that the other tab has made stale.
    page.context.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    first, second = Tab(page, form, address), Tab(page.context.new_page(), form, address)
    yield first, second
    assert form.route in {resolve(urlsplit(sent.url).path).url_name for sent in first.sent}


def history():
    return HistoryEntry.objects.count()


@pytest.mark.parametrize("form", forms.EDITORS, ids=str)
def test_an_editor_saves_what_it_shows_or_tells_of_a_conflict(tabs, form):
    def save(tab):
        """True if it was told of a conflict first."""
        shown, stored = tab.values(), tab.stored()
        tab.press()
        if had_a_conflict := tab.has_a_notice():
            assert tab.stored() == stored
            if form.route == "person":  # one choice, which is made again
                tab.fill(3 if tab is second else 2)
            assert tab.values() == shown
            if "/admin/" in tab.address:  # it asks for the page to be opened anew
                tab.page.goto(tab.address)
                tab.fill(3)
            tab.press()
        assert (tab.has_a_notice(), tab.stored()) == (False, shown)
        return had_a_conflict

    (first, second), before = tabs, history()
    first.witness = second.witness = Tab(first.page.context.new_page(), form, first.address)
    second.fill(3)
    first.fill(1)
    shown = first.values()
    first.press(twice=True)
    assert (first.has_a_notice(), first.stored(), history()) == (False, shown, before + 1)

    first.page.reload()
    assert (first.has_a_notice(), first.stored(), history()) == (False, shown, before + 1)

    first.go_back()
    if not form.dialog:
        assert first.values() == shown
    first.fill(2)
    save(first)

    assert save(second)


@pytest.mark.parametrize("form", forms.ADDERS, ids=str)
def test_a_form_adds_one_for_each_time_that_it_is_filled_in(tabs, form):
    (first, second), before = tabs, form.outcome()
    second.fill(3)
    first.fill(1)
    first.press(twice=True)
    assert (first.has_a_notice(), form.outcome()) == (False, before + 1)
    if form.route in ("tokens", "people"):
        expect(first.page.locator("#secret, #link")).to_be_visible()

    first.page.reload()
    assert (first.has_a_notice(), form.outcome()) == (False, before + 1)

    first.go_back()
    for added, tab in enumerate(tabs, 2):
        tab.fill(added)
        tab.press()
        if tab.has_a_notice():
            assert (form.route, form.outcome()) == ("schedule_add", before + added - 1)
            tab.press()
        assert (tab.has_a_notice(), form.outcome()) == (False, before + added)


@pytest.mark.parametrize("form", forms.ACTIONS, ids=str)
def test_an_action_is_taken_once_for_each_press(tabs, form):
    first, second = tabs
    second.fill(1)
    first.fill(1)
    before = history()
    assert form.outcome is forms.changes_nothing or not form.outcome()
    first.press(twice=True)
    assert form.outcome()
    taken = history()
    entries = HistoryEntry.objects.order_by("id").values_list("subject", "action")[before:]
    assert len(set(entries)) == len(entries)

    first.page.reload()
    assert (bool(form.outcome()), history()) == (True, taken)

    first.go_back()
    for tab in tabs:
        if tab.button.count() and (tab is second or form.route != "host_rule_edit"):
            tab.fill(1) if form.route in ("retry", "output_reset") else None
            taken = history()
            tab.press()
            assert form.outcome()
            assert history() == taken or not tab.has_a_notice()


@pytest.mark.parametrize("route", ["setup", "invitation"])
def test_a_link_makes_one_account(console, page, route):
    if route == "setup":
        User.objects.all().delete()
        secret = first_run.setup_token()
    else:
        secret = accounts.invite(Invitation(name="Ada", made_by=administrator()), timezone.now())
    before, other = User.objects.count(), page.context.new_page()
    for tab, name in ((page, "ada"), (other, "bob")):
        tab.goto(f"{console}/{route}/{secret}/")
        for field, value in (("username", name), ("password1", PASSWORD), ("password2", PASSWORD)):
            tab.locator(f"#id_{field}").fill(value)
    page.get_by_role("button", name="Create").dblclick()
    expect(page.locator("h1")).to_have_text("Dashboard" if route == "setup" else "Search")
    page.reload()
    page.go_back()
    press(other, "Create")
    expect(other.locator("main")).to_contain_text("has been used")
    assert User.objects.count() == before + 1


def test_signing_in_changing_the_password_and_signing_out(console, page):
    def enter(tab, password):
        tab.get_by_label("Username").fill("viewer")
        tab.get_by_label("Password").fill(password)
        tab.get_by_role("button", name="Sign in").dblclick()

    page.goto(f"{console}/password/")
    enter(page, PASSWORD)
    expect(page.locator("h1")).to_have_text("Change your password")
    (other := page.context.new_page()).goto(f"{console}/search/")
    page.locator("#id_old_password").fill(PASSWORD)
    for number in "12":
        page.locator(f"#id_new_password{number}").fill(f"another {PASSWORD}")
    page.get_by_role("button", name="Change password").dblclick()
    expect(page.locator("main")).to_contain_text("Your password is changed.")
    page.reload()
    page.go_back()
    for tab in (page, other):
        tab.locator(".account summary").click()
        tab.get_by_role("button", name="Sign out").dblclick()
        expect(tab.locator("h1")).to_have_text("Sign in")
    other.mouse.move(0, 0)
    enter(other, f"another {PASSWORD}")
    expect(other.locator("h1")).to_have_text("Search")


def test_no_form_is_left_out(console):
    client, found = signed_in(), set()
    for path in screens():
        tree = LexborHTMLParser(client.get(path).content.decode())
        for node in tree.css("form[method=post], [formaction]"):
            target = node.attributes.get("formaction") or node.attributes.get("action") or ""
            if node.css("[name=version]"):
                assert node.attributes.get("autocomplete") == "off", path
            found.add(resolve(urlsplit(urljoin(path, target)).path).url_name)
    walked = {form.route for form in (*forms.EDITORS, *forms.ADDERS, *forms.ACTIONS)}
    assert (len(found) > 30, found - walked) == (True, {"logout", "password"})


def test_stop_never_comes_to_lie_where_a_start_was(console, page):
    sign_in(page, console)
    job = forms.resting()
    for path in (forms.resting_page(), "/sources/"):
        page.goto(console + path)
        start = page.locator(f"#full-{job.pk}")
        before = start.bounding_box()
        with page.expect_event("load"):
            start.press("Enter")
        stop = page.locator(f"#stop-{job.pk}").bounding_box()
        is_beside = stop["x"] + stop["width"] < before["x"]
        assert is_beside or stop["y"] > before["y"] + before["height"]
        with page.expect_event("load"):
            page.locator(f"#stop-{job.pk}").press("Enter")


@pytest.mark.parametrize("failure", [{"status": 500}, {"status": 503, "body": "Down"}, None])
def test_a_save_that_fails_in_a_dialog_says_so_there(console, page, failure):
    sign_in(page, console)
    page.goto(console + filled("/sources/<source_id>/edit/"))
    page.get_by_role("link", name="Edit quota").click()
    page.locator("#id_per_hour").fill("77")
    page.route("**/quotas/**", lambda r: r.fulfill(**failure) if failure else r.abort())
    page.keyboard.press("Enter")
    expect(page.locator("dialog #failure")).to_be_in_viewport()
    page.unroute("**/quotas/**")
    page.keyboard.press("Enter")
    expect(page.locator("#quota-list")).to_contain_text("#77 is in force")


@pytest.mark.parametrize("path", ["/sources/<source_id>/edit/", forms.ADMIN_SOURCE])
def test_back_mixes_no_old_typing_with_what_is_saved(console, page, path):
    sign_in(page, console)
    page.goto(console + filled(path))
    fields = page.locator("#id_name, #id_rules-0-pattern")
    saved = [field.input_value() for field in fields.all()]
    page.evaluate("document.querySelector('#field-rules')?.setAttribute('open', '')")
    for field in fields.all():
        field.fill("*/typed/*")
    page.goto(f"{console}/hosts/")
    page.go_back()
    assert (len(saved), [field.input_value() for field in fields.all()]) == (2, saved)


def test_a_form_still_works_after_signing_in_again_in_another_tab(console, page):
    sign_in(page, console)
    page.goto(f"{console}/system/retention/")
    page.locator("#id_log_days").fill("5")
    page.context.clear_cookies(name=settings.SESSION_COOKIE_NAME)
    (other := page.context.new_page()).goto(console)
    other.get_by_label("Username").fill("administrator")
    other.get_by_label("Password").fill(PASSWORD)
    other.keyboard.press("Enter")
    expect(other.locator("h1")).to_have_text("Dashboard")
    press(page, "Save")
    expect(page.locator("main")).to_contain_text("Saved.")


def test_the_source_form_follows_the_kind_of_its_address_and_loses_no_typing(
    console, page, monkeypatch
):
    monkeypatch.setitem(connectors.kinds(), "binder", Binder)
    sign_in(page, console)
    page.goto(f"{console}/sources/new/")
    address, space = page.get_by_label("Start addresses"), page.get_by_label("Space")
    page.locator("#id_name").fill("Typed first")
    address.fill("binder://box.test/")
    space.fill("hr")
    expect(page.locator("#setting")).to_be_hidden()
    address.fill("/srv/share")
    expect(page.locator("#kind")).to_have_attribute("data-kind", "folder")
    expect(page.locator("#field-subfolders")).to_be_visible()
    address.fill("a.test/docs/")
    expect(page.get_by_label("Only under its folder")).to_be_checked()
    expect(page.locator("#field-subfolders")).to_be_hidden()
    address.fill("binder://box.test/")
    expect(space).to_have_value("hr")
    press(page, "Save without crawling")
    expect(page.locator("h1")).to_contain_text("Typed first")
    assert ContentSource.objects.get(kind="binder").settings["space"] == "hr"
