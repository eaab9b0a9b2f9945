"""In real crawls. Which addresses act is in policy/scope/test_action_links."""

from django.urls import reverse
from django.utils import timezone

from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.connection_test import try_connection
from jobs.engine.diagnostics.explain import explain
from jobs.engine.diagnostics.trial_fetch import fetch_now
from jobs.policy.scope import crawl_rules
from tests.crawler import counts, set_login
from tests.http.protected import ADA
from tests.site import html, moved

DELETE, WATCH = "/w?title=A&action=delete", "/w?title=A&action=watch"


def wiki(crawler_of, **options):
    home = html("home", DELETE, "/go", "/wiki/Delete")
    pages = {"/": home, "/go": moved(WATCH), "*": lambda request: html(request.path)}
    crawler = crawler_of(pages, **options)
    set_login(crawler.source, method="basic", **ADA)
    return crawler


def test_they_are_left_out_and_explained_until_a_rule_includes_them(crawler_of, admin_client):
    crawler = wiki(crawler_of)
    crawler.crawl()
    assert sorted(crawler.site.asked()) == ["/", "/go", "/wiki/Delete"]
    (why,) = explain(crawler.address(DELETE), None, timezone.now())
    assert "“action=delete”" in why.summary
    assert "include rule" in why.summary
    assert why.obstacle.setting.endswith("#field-rules")
    assert not why.can_be_fetched
    screen = admin_client.get(reverse("explain"), {"address": crawler.address(DELETE)})
    assert "link that acts" in screen.text

    crawler.edit(rules=[("include", "*action=watch")])
    crawler.crawl()
    assert crawler.index() == {"/", "/wiki/Delete", WATCH}
    assert DELETE not in crawler.site.asked()


def test_fetch_now_and_the_connection_test_do_not_act_either(crawler_of):
    crawler = wiki(crawler_of)
    assert "link that acts" in try_connection(crawler.job, crawler.address("/go")).verdict
    assert "link that acts" in fetch_now(profile_of(crawler.job), crawler.address(DELETE)).verdict
    assert crawler.site.asked() == ["/go"]


def test_a_command_in_a_dropped_parameter_is_not_sent(crawler_of):
    crawler = wiki(crawler_of, dropped_parameters="action")
    crawler.crawl()
    assert sorted(crawler.site.asked()) == ["/", "/go", "/w?title=A", "/wiki/Delete"]


def test_those_that_an_earlier_release_let_in_leave_after_the_upgrade(crawler_of, monkeypatch):
    crawler = wiki(crawler_of)
    with monkeypatch.context() as before:
        before.setattr(crawl_rules, "act_in", lambda _: "")
        assert crawler.crawl().added == 4

    assert "failed" not in counts(crawler.crawl())
    assert sorted(crawler.site.asked()) == ["/", "/go", "/wiki/Delete"]
    assert crawler.index() == {"/", "/wiki/Delete"}
