"""What each rule about addresses makes of a route."""

import pytest

from jobs.policy.addresses.identity import Identity, NeedlessPart, PartKind
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.content.results import Page
from jobs.policy.imports.address_list import address_lines
from jobs.policy.judging.copies import shorter_spellings
from jobs.policy.judging.not_found import echo_key, probe_addresses
from jobs.policy.politeness.quotas import QuotaIndex, line_for
from jobs.policy.politeness.robots import Robots
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope
from jobs.policy.scope.families import Shape
from jobs.policy.scope.needless_parts import differences

SITE = "http://a.test"


@pytest.mark.parametrize(
    ("pattern", "rest", "matches"),
    [
        ("*#/admin/*", "/app/#/admin/users", True),
        ("*#/admin/*", "/admin/users", False),
        ("a.test#/admin", "/#/admin", True),
        ("a.test#/admin", "/admin", False),
        ("a.test#!admin?x", "/#!admin?x=1", True),
        ("*.html#/admin", "/index.html#/admin", True),
        ("a.test/app/$", "/app/#/guide", False),
    ],
)
def test_a_pattern_sees_the_route(pattern, rest, matches):
    assert parse_pattern(pattern).matches(SITE + rest) is matches


@pytest.mark.parametrize(
    ("rest", "setting"),
    [
        ("/app/#/other", None),
        ("/app/other", None),
        ("/app/#/files/a.png", None),
        ("/app/a/a/#/a/a", None),
        ("/#/app/", "crawl_setting"),
        ("/app/#/login?next=/x", "login"),
        ("/app/#/logout", "login"),
        ("/app/#!logout", "login"),
        ("/app/logout#/a", "login"),
        ("/app/#/issues/12/delete", "rules"),
        ("/app/?x=1#/page?action=delete", "rules"),
        ("/app/?action=delete#/page", "rules"),
        ("/app/#/a/a/a/a", "addresses"),
        ("/app/?x#/a?b&b&b&b", "addresses"),
    ],
)
def test_what_the_scope_leaves_out(rest, setting):
    start, login = f"{SITE}/app/#/guide/intro", f"{SITE}/app/#/login"
    scope = Scope(CrawlSetting.FOLDER, [start], [], Identity(), login_page=login)
    verdict = scope.judge(SITE + rest)
    assert (verdict.setting if verdict.action == Action.EXCLUDE else None) == setting


def test_robots_txt_and_quotas_go_by_what_is_requested():
    robots = Robots("User-agent: *\nDisallow: /shut$\nDisallow: /*private")
    quotas = QuotaIndex([line_for("a.test/shut$", 5), line_for("*private", 5)])
    for rest, is_named in (("/shut#/a", True), ("/#/private", False)):
        assert robots.allows(SITE + rest, "bot") is not is_named
        assert bool(quotas.matching(SITE + rest)) is is_named


def test_a_route_in_a_list_is_no_remark():
    assert address_lines("a.test/#/a # first\na.test/#!b") == [(1, "a.test/#/a"), (2, "a.test/#!b")]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/#/calendar/2031/05", "/#/calendar/1999/12"),
        ("/?lang=en#!/cal?month=march&year=2024", "/?lang=en#!/cal?month=may&year=2025"),
        ("/cal?m=3&a=2024#/list", "/cal?m=12&a=2025#/list"),
    ],
)
def test_dates_in_or_before_a_route_are_one_family(one, other):
    one, other = Shape(SITE + one), Shape(SITE + other)
    assert (one.is_dated, other.is_dated, one.calendar) == (True, True, other.calendar)
    assert parse_pattern(f"regex:{one.calendar}").matches(other.address)


@pytest.mark.parametrize(
    ("page", "link", "shortcut"),
    [
        ("/app/#/shop?a=x", "/app/#/shop?a=x&b=y", "/app/#/shop?b=y"),
        ("/app/#!/shop/red", "/app/#!/shop/red/wool", "/app/#!/shop/wool"),
        ("/shop?a=x#/list", "/shop?a=x&b=y#/list", "/shop?b=y#/list"),
    ],
)
def test_filters_in_or_before_a_route_are_facets(page, link, shortcut):
    page, link = Shape(SITE + page), Shape(SITE + link)
    assert (link.refines(page), list(link.shortcuts(page))) == (True, [SITE + shortcut])
    rule = parse_pattern(f"regex:{link.facets}")
    assert (rule.matches(link.address), rule.matches(f"{SITE}/app/#/guide/a?b&c")) == (True, False)


@pytest.mark.parametrize(
    ("one", "other", "kinds"),
    [
        ("/#/a?sid=9f2c41d7", "/#/a", ["route_parameter"]),
        ("/#/?sid=9f2c41d7", "/", ["route_parameter"]),
        ("/#!/s/9f2c41d7/a", "/#!/s/77ab03e5/a", ["route_segment"]),
        ("/?sid=9f2c41d7#/a", "/#/a", ["parameter"]),
        ("/a;v=9f2c41d7#!b", "/a;v=77ab03e5#!b", ["parameter"]),
        ("/?sid=9f2c41d7#/a", "/?sid=77ab03e5#/b", []),
        ("/#/a", "/", []),
    ],
)
def test_which_differences_of_routes_may_be_needless(one, other, kinds):
    parts = differences(SITE + one, SITE + other)
    assert [part.kind for part in parts] == kinds
    identity = Identity(needless_parts=tuple(part.dropped for part in parts))
    assert (identity.key(SITE + one) == identity.key(SITE + other)) is bool(kinds)


def test_a_needless_part_is_dropped_only_on_its_side_of_the_route():
    address = f"{SITE}/?id=1#/a?id=2"
    sent = NeedlessPart(SITE, PartKind.PARAMETER, "id", ".*")
    routed = sent._replace(kind=PartKind.ROUTE_PARAMETER)
    assert sent.removed_from(address) == f"{SITE}/#/a?id=2"
    assert routed.removed_from(address) == f"{SITE}/?id=1#/a"
    assert sent._replace(kept=(f"{SITE}/",)).removed_from(address) == address


def test_a_shorter_spelling_keeps_the_route():
    assert shorter_spellings(f"{SITE}/index.html#/a") == {f"{SITE}/#/a"}
    assert shorter_spellings(f"{SITE}/#/a/?b") == {f"{SITE}/#/a"}


@pytest.mark.parametrize("quoted", ["{address}", "#/{name}", "/{name}", "“{name}”"])
def test_pages_that_quote_their_route_are_alike(quoted):
    def key(name):
        address = f"{SITE}/app/#/{name}"
        said = quoted.format(address=address, name=name)
        return echo_key(Page("Sorry", f"There is nothing at {said} any more."), address)

    assert key("old") == key("older") is not None


@pytest.mark.parametrize(
    ("group", "probe"),
    [
        (["/app/#/a", "/app/#/b"], "/app/#/none"),
        (["/#!/docs/a", "/#!/docs/b", "/c"], "/#!/docs/none"),
        (["/app/", "/app/#/a", "/app/#/b"], "/none"),
    ],
)
def test_an_application_is_probed_with_a_route(group, probe):
    assert probe_addresses([SITE + rest for rest in group], "none")[0] == SITE + probe
