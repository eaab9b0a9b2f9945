from datetime import UTC, datetime, timedelta

import pytest

from jobs.policy.politeness.http_times import fresh_until, retry_after
from jobs.policy.politeness.rate_limit import Patience, slowdown_after
from jobs.policy.politeness.robots import Robots, directives, must_read, product_token, robots_text

NOW = datetime(2026, 1, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("agent", "token"),
    [
        ("crawladmin", "crawladmin"),
        ("My-Bot/2 (x)", "my-bot"),
        ("Mozilla/5.0 (compatible; Bot/1)", "bot"),
    ],
)
def test_product_token(agent, token):
    assert product_token(agent) == token


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_robots_txt_as_editors_save_it(encoding, line_end):
    text = robots_text(f"User-agent: *{line_end}Disallow: /hr{line_end}".encode(encoding))
    assert not Robots(text).allows("http://a.test/hr/x", "bot")
    assert Robots(text).allows("http://a.test/it", "bot")


@pytest.mark.parametrize("start", [b"\xef", b"\xef\xbb", b"# f\xfcr alle\n"])
def test_stray_bytes_in_robots_txt_spoil_no_rule(start):
    text = robots_text(start + "User-agent: *\nDisallow: /café".encode())
    assert not Robots(text).allows("http://a.test/caf%C3%A9", "bot")


@pytest.mark.parametrize(
    ("given", "delay"), [("2.5", 2.5), ("9999", 300), ("-1", 0), ("nan", 0), ("x", 0)]
)
def test_crawl_delay_is_capped(given, delay):
    assert Robots(f"User-agent: *\nCrawl-delay: {given}").crawl_delay("bot") == delay


def test_robots_txt_is_read_daily_and_for_each_full_crawl():
    assert not must_read(NOW - 23 * HOUR, None, NOW)
    assert must_read(NOW - 25 * HOUR, None, NOW)
    assert must_read(NOW - 2 * HOUR, NOW - HOUR, NOW)
    assert not must_read(NOW - HOUR, NOW - 2 * HOUR, NOW)


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("NoIndex , follow", {"noindex"}),
        ("none", {"noindex", "nofollow"}),
        ("otherbot: noindex, nofollow", set()),
        ("bot: nofollow", {"nofollow"}),
        ("max-image-preview: none, noindex", {"noindex"}),
        ("unavailable_after: 25 Jun 2030 15:00:00 PST, nofollow", {"nofollow"}),
    ],
)
def test_robots_directives(value, said):
    assert directives([value], "bot") == said


def test_errors_never_speed_a_host_up():
    assert [slowdown_after(status, 1.0) for status in (429, 503, 500, 403, 200)] == [
        2,
        2,
        1,
        1,
        0.8,
    ]
    assert slowdown_after(503, 8.0) == 8.0
    assert slowdown_after(429, 0) > 0 == slowdown_after(200, 0.04)


def test_a_suspended_host_is_probed_for_an_hour_with_back_off():
    probes = [NOW]
    while later := Patience(HOUR).next_probe(NOW, len(probes) - 1, probes[-1]):
        probes.append(later)
    assert [(probe - NOW).total_seconds() for probe in probes[1:4]] == [5, 15, 35]
    assert probes[-1] == NOW + HOUR


def test_quick_patience_makes_three_probes():
    quick = Patience(HOUR, quick=True)
    assert [bool(quick.next_probe(NOW, probes, NOW)) for probes in range(4)] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": "Thu, 01 Jan 2026 00:02:00 GMT"}, 120),
        (
            {
                "Retry-After": "Fri, 01 Jan 1999 00:02:00 GMT",
                "Date": "Fri, 01 Jan 1999 00:00:00 GMT",
            },
            120,
        ),
        ({"Retry-After": "9" * 5000}, 86400),
        ({"Retry-After": "soon"}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers, NOW) == (seconds and NOW + timedelta(seconds=seconds))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Cache-Control": "public, max-age=60", "Age": "10"}, 50),
        ({"Cache-Control": "no-cache, max-age=60"}, None),
        ({"Expires": "Thu, 01 Jan 2026 00:01:00 GMT"}, 60),
        ({"Expires": "0"}, None),
    ],
)
def test_fresh_until(headers, seconds):
    assert fresh_until(headers, NOW) == (seconds and NOW + timedelta(seconds=seconds))
