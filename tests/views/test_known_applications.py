"""The offer of a known application's rules, on a job's page and in a trial."""

import json

import pytest
from django.contrib.auth.models import User
from django.test import Client

from jobs.config import history
from jobs.engine.fetch import pipeline
from jobs.engine.people import accounts
from jobs.models import ContentSource, HistoryEntry, Team
from jobs.policy.common.roles import Role
from tests.imitations import listing, mediawiki, wiki
from tests.installation import source_form
from tests.screen import Screen
from tests.site import html

pytestmark = pytest.mark.slow

REAL = {"/", "/wiki/Leave", "/wiki/Orphan"}


def offers_on(visit, crawler):
    forms = visit(crawler.source.get_absolute_url()).tree.css("[data-application]")
    return [form.attrs["action"] for form in forms]


def test_accepted_rules_remove_the_clutter_and_lose_no_page(crawled, visit):
    crawler = crawled(wiki(), rules=[("exclude", "/private/")])
    clutter = len(crawler.index() - REAL)
    (path,) = offers_on(visit, crawler)
    page = visit(path)
    assert f"{clutter} of the {clutter + 3} indexed documents would leave" in page.text("#leaving")
    assert crawler.source.rules.count() == 1

    visit(path, confirmed=page.value("#remove-now"))
    crawler.settle()
    assert crawler.index() == REAL
    crawler.crawl()
    assert (crawler.index(), len(crawler.site.asked())) == (REAL, 5)
    assert "Change it" not in crawler.text("/wiki/Leave")
    assert crawler.source.rules.first().pattern == "/private/"
    assert HistoryEntry.objects.latest("id").action == "Added the rules for MediaWiki"
    assert "The source has them all" in visit(path, confirmed=page.value("#confirm")).text()

    undo = f"/sources/{crawler.source.pk}/history/{history.version_of(crawler.source)}/undo/"
    visit(undo, confirmed=visit(undo).value("#confirm"))
    crawler.crawl()
    assert (crawler.source.rules.count(), offers_on(visit, crawler)) == (1, [])


def test_robots_tags_are_ignored_only_on_request(crawled, visit):
    crawler = crawled(wiki('<meta name="robots" content="noindex,nofollow">'))
    (path,) = offers_on(visit, crawler)
    for chosen, found in ((path, REAL - {"/wiki/Orphan"}), (f"{path}?option=1", REAL)):
        visit(chosen, confirmed=visit(chosen).value("#confirm"))
        crawler.crawl(allow_removals=True)
        assert crawler.index() == found


def test_a_dismissed_offer_stays_away_and_the_settings_lead_to_it(crawled, visit):
    crawler = crawled(wiki())
    (path,) = offers_on(visit, crawler)
    visit(path, dismiss=1)
    crawler.crawl(full=True)
    assert offers_on(visit, crawler) == []
    assert visit(f"/sources/{crawler.source.pk}/edit/").tree.css(f"a[href='{path}']")


def test_a_confirmation_does_not_hold_after_an_edit(crawled, visit, api):
    crawler = crawled(wiki())
    (path,) = offers_on(visit, crawler)
    confirmation = visit(path).value("#remove-now")
    api("PATCH", f"/sources/{crawler.source.pk}", {"max_depth": 1})
    assert "Nothing was saved" in visit(path, confirmed=confirmation).text("#conflict")
    assert not crawler.source.rules.exists()


def test_each_installation_is_offered_once_while_it_belongs_to_the_source(crawled, visit):
    crawler = crawled(
        {
            "/": html("home", "/pub/a/", "/wiki/Main"),
            "/pub/a/": listing("Index of /pub/a/", "../"),
            "/pub/": listing("Index of /pub/", "a/", "b/", "manual/"),
            "/pub/manual/": html("the manual", "setup/"),
            "/pub/manual/setup/": html("setting up"),
            "/pub/b/": listing("Index of /pub/b/"),
            "/wiki/Main": mediawiki("Main"),
        }
    )
    homes = sorted(row.places["home"] for row in crawler.job.applications.all())
    assert (homes, len(offers_on(visit, crawler))) == (["/pub/", "/w/"], 2)
    crawler.edit(rules=[("exclude", "/wiki/")])
    crawler.crawl()
    (path,) = offers_on(visit, crawler)
    visit(path, confirmed=visit(path).value("#confirm"))
    crawler.crawl()
    assert crawler.index() == {"/", "/pub/manual/", "/pub/manual/setup/"}
    assert crawler.source.rules.filter(action="include").count() == 1


def test_only_a_turn_s_first_documents_are_examined(crawled, monkeypatch):
    monkeypatch.setattr(pipeline, "_MOST_EXAMINED", 1)
    crawler = crawled({"/": html("home", "/wiki/Main"), "/wiki/Main": mediawiki("Main")})
    assert "/wiki/Main" in crawler.index()
    assert not crawler.job.applications.exists()


@pytest.mark.parametrize(("audience", "is_shown"), [("everyone", True), ("administrators", False)])
def test_an_editor_is_offered_them_only_if_all_documents_are_open(
    crawled, visit, audience, is_shown
):
    crawler, team = crawled({"/": mediawiki("Main")}, audience=audience), Team(name="Web")
    team.save()
    accounts.set_role(editor := User(username="eve"), Role.VIEWER)
    (client := Client()).force_login(editor, "jobs.views.access.RoleBackend")
    (path,) = offers_on(visit, crawler)
    assert offers_on(lambda page: Screen(client.get(page)), crawler) == []
    Team.objects.filter(pk=team.pk).update(editors=[f"person:{editor.pk}"])
    ContentSource.objects.update(team=team)
    assert offers_on(lambda page: Screen(client.get(page)), crawler) == ([path] if is_shown else [])
    assert client.get(path).status_code == (200 if is_shown else 404)


def test_a_trial_s_rules_can_be_saved_and_are_then_not_offered_again(serve_site, visit, db):
    form = source_form(serve_site(wiki()).origin)
    page = visit("/sources/new/", **form, trial=1)
    assert "This is MediaWiki" in page.text("#trial")
    offer = json.loads(page.tree.css_first("[data-offer]").attrs["data-offer"])
    form |= offer["settings"] | {"rules-TOTAL_FORMS": len(offer["rules"])}
    for number, (action, pattern) in enumerate(offer["rules"]):
        form |= {f"rules-{number}-action": action, f"rules-{number}-pattern": pattern}
    page = visit("/sources/new/", **form, trial=1)
    assert "Orphan" in page.text("#trial")
    assert not page.tree.css("[data-application]")
