from datetime import UTC, datetime, timedelta

import pytest

from jobs.policy.politeness.robots import InForce, Robots, RobotsResponse, in_force

NOW = datetime(2026, 1, 1, tzinfo=UTC)
RULES = "User-agent: *\nDisallow: /hr/"
WEB_PAGE = "<!doctype html>\n<title>Blocked</title>\nUser-Agent: crawladmin/1<br>"
UNREAL = [
    RobotsResponse(401),
    RobotsResponse(403),
    RobotsResponse(429),
    RobotsResponse(200, WEB_PAGE),
    RobotsResponse(200, "Access denied"),
]


@pytest.mark.parametrize("reply", UNREAL)
def test_known_rules_stay_in_force_for_30_days(reply):
    kept = in_force(InForce(RULES), reply, NOW)
    assert kept == in_force(kept, reply, NOW + timedelta(days=29)) == InForce(RULES, NOW)
    assert in_force(kept, reply, NOW + timedelta(days=30)) == in_force(InForce(), reply, NOW)


@pytest.mark.parametrize("reply", UNREAL)
def test_with_no_known_rules_only_429_stops_the_crawl(reply):
    assert in_force(InForce(), reply, NOW) == (None if reply.status == 429 else InForce())


@pytest.mark.parametrize(
    "reply",
    [
        RobotsResponse(404),
        RobotsResponse(410),
        RobotsResponse(200),
        RobotsResponse(200, "# none"),
        RobotsResponse(200, "Sitemap: /a"),
    ],
)
def test_a_real_file_or_404_replaces_old_rules(reply):
    assert in_force(InForce(RULES, NOW), reply, NOW) == InForce(reply.text)


@pytest.mark.parametrize(
    ("name", "applies"),
    [
        ("crawladmin", True),
        ("CrawlAdmin/1.0", True),
        ("crawl", False),
        ("admin", False),
        ("crawladmin-images", False),
    ],
)
def test_a_groups_name_must_equal_the_token(name, applies):
    robots = Robots(f"User-agent: {name}\nDisallow: /\nCrawl-delay: 9\n\nUser-agent: *\nAllow: /")
    assert robots.allows("http://site.test/a", "crawladmin") != applies
    assert robots.crawl_delay("crawladmin") == (9 if applies else 0)
