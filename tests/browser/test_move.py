"""Moving a source by keyboard, from the offer on its job's page."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone
from playwright.sync_api import expect

from jobs.engine.run import advance
from tests.browser.test_every_form import copy, sign_in
from tests.browser.test_every_screen import FAULTS, tab_to
from tests.crawler import Crawler, set_login
from tests.engine.moving.conftest import handbook, redirects
from tests.site import Site

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.only_on("sqlite")]


@pytest.fixture(scope="module")
def left(django_db_setup, django_db_blocker, tmp_path_factory):
    """A source with a login, whose site redirects to another server. Its rows are committed."""
    empty, database = tmp_path_factory.mktemp("move") / "empty", connection.settings_dict["NAME"]
    copy(database, empty)
    here, there = Site(pages := handbook()), Site(handbook())
    with django_db_blocker.unblock():
        User.objects.create_superuser("administrator")
        crawler = Crawler(here, name="Handbook", rules=[("exclude", f"{here.origin}/private/")])
        set_login(crawler.source, method="bearer", secret="sesame")
        crawler.crawl()
        crawler.crawl(redirects(pages, "", there.origin))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield crawler, there
    here.close()
    there.close()
    copy(empty, database)


def faults(page):
    page.evaluate(AXE_SCRIPT)
    found = []
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found += page.evaluate(FAULTS)
    return found


def test_from_the_offer_to_the_new_place(left, live_server, page):
    (crawler, there), console = left, live_server.url.replace("localhost", "127.0.0.1")
    sign_in(page, console)
    page.goto(console + crawler.source.get_absolute_url())
    assert faults(page) == []
    tab_to(page, page.get_by_role("link", name="Move the source there"))
    expect(page.locator("#counts")).to_contain_text("8 indexed documents")
    expect(page.get_by_label("It is now at")).to_have_value(f"{there.origin}/")
    assert faults(page) == []
    tab_to(page, page.get_by_label("Send the source’s stored credentials"), "Space")
    tab_to(page, page.get_by_role("button", name="Move the source"))
    expect(page.get_by_label("Progress of the move")).to_be_visible()
    assert faults(page) == []
    while advance.step(crawler.job_id, timezone.now()):
        pass
    expect(page.locator("#moving, #move-offer")).to_have_count(0)
    expect(page.locator("#notices")).to_contain_text("has moved since its last crawl")
    expect(page.locator("#notices")).not_to_contain_text("redirects out of scope")
    assert crawler.document(f"{there.origin}/d").indexed

    tab_to(page, page.get_by_role("link", name="This site has moved"))
    tab_to(page, page.get_by_label("It is now at"), there.origin, "Enter")
    expect(page.locator("#field-new")).to_contain_text("It is the same place")
