"""Suspected traps on the job's page and in the API."""

import pytest

from jobs.engine.manage import traps
from jobs.policy.access.identities import Reader
from jobs.policy.scope import traps as policy
from jobs.store.trimming import UNTRIMMED, Trimming
from tests.engine.traps import sites
from tests.screen import Screen
from tests.site import html


@pytest.fixture
def trapped(crawled, monkeypatch):
    monkeypatch.setattr(policy, "PATIENCE", 6)
    crawler = crawled({"/": html("home", "/app"), "*": sites.counter})
    (crawler.trap,) = traps.found_in(crawler.job)
    crawler.page = crawler.source.get_absolute_url()
    return crawler


def test_the_offered_rule_is_previewed_and_then_saved(trapped, admin_client):
    assert trapped.trap.sample in Screen(admin_client.get(trapped.page)).text("[data-trap]")
    path = f"{trapped.page}traps/{trapped.trap.id}/rule/"
    confirmation = Screen(admin_client.get(path)).value("#remove-now")
    assert not trapped.source.rules.exists()
    admin_client.post(path, {"confirmed": confirmation})
    trapped.settle()
    assert [rule.pattern for rule in trapped.source.rules.all()] == [trapped.trap.rule]
    assert (trapped.index(), traps.found_in(trapped.job)) == ({"/", "/app"}, [])


def test_a_trap_is_lifted_on_the_jobs_page(trapped, admin_client):
    for _ in range(2):  # as from a second tab
        admin_client.post(f"{trapped.page}action/", {"action": "lift", "trap": trapped.trap.id})
    trapped.settle()
    assert trapped.document(trapped.trap.sample).in_scope


def test_the_api_lists_and_lifts_traps(trapped, api):
    path = f"/jobs/{trapped.source.pk}/traps"
    (shown,) = api("GET", path)["items"]
    assert (shown["kind"], shown["cut"], shown["rule"]) == ("series", 2, trapped.trap.rule)
    api("POST", f"{path}/{shown['id']}/lift")
    assert api("GET", path)["items"] == []
    api("POST", f"{path}/{shown['id']}/lift", status=404)


def test_a_reader_outside_the_audience_is_shown_no_trap(trapped):
    trapped.edit(audience="administrators")
    assert traps.found_in(trapped.job, Trimming(Reader())) == []
    assert traps.hiding(trapped.job, trapped.trap.sample, UNTRIMMED)
    assert not traps.hiding(trapped.job, trapped.trap.sample, Trimming(Reader()))
