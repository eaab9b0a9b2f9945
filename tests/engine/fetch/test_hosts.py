import time
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.diagnostics.connection_test import read_robots_again
from jobs.engine.fetch.response_timer import ResponseTimer
from jobs.engine.manage import hosts
from jobs.engine.run import tick
from jobs.extract.extractor import Extractor
from jobs.models import Host
from jobs.policy.common.job_states import NotNow
from jobs.store import leases
from tests.crawler import add_rule, run_turn, within
from tests.site import Answer, error, fan, html, moved, robots

pytestmark = [pytest.mark.usefixtures("clock"), pytest.mark.slow]


def host_status():
    return hosts.statuses([Host.objects.get()], timezone.now())[0]


def test_a_computed_count_and_delay_are_what_the_server_sees(crawler_of, clock):
    add_rule(
        delay_expression="unfetched + fetched > 0 ? 40 : 0",
        count_expression="(unfetched + fetched) / conf.getInt('parts', 1) + 2",
        table="parts = 4\nfetcher.timelimit.mins = 5",
    )
    crawler = crawler_of(fan(11))
    crawler.edit(starts=list(fan(11)))
    crawler.start()
    clock.skip(seconds=1)
    crawler.work()
    assert len(crawler.site.asked()) == 5
    assert crawler.site.closest() >= 0.04
    assert crawler.status.text == f"Waiting for the next round of {crawler.site.origin}"
    assert not tick.wake_ups(timezone.now()).turn

    made = []
    for minutes in (4, 2, 5):
        clock.skip(minutes=minutes)
        crawler.work()
        made.append(len(crawler.site.asked()))
    assert made == [5, 10, 12]


def test_a_round_counts_all_jobs_and_an_edit_of_the_rule_ends_the_wait(crawler_of):
    rule = add_rule(per_round=3)
    first = crawler_of(fan(3))
    second = type(first)(first.site)
    for crawler in (first, second):
        crawler.start()
        crawler.work()
    assert len(first.site.asked()) == 3

    rule.per_round = 7
    hosts.save_rule(rule, timezone.now())
    run_turn(go_on=within(30))

    assert len(first.site.asked()) == 7


def test_a_rule_may_be_faster_than_its_source(crawler_of):
    add_rule("127.0.0.1", delay=0)
    add_rule("*", delay=3000)
    assert crawler_of(fan(3), delay=3000).crawl().added == 4


def test_a_long_delay_holds_no_turn_and_outlives_it(crawler_of, clock):
    crawler = crawler_of({**fan(3), "/robots.txt": robots("User-agent: *\nCrawl-delay: 60")})
    crawler.start()
    made = []
    for seconds in (0, 50, 11, 50, 11):
        clock.skip(seconds=seconds)
        crawler.work()
        made.append(len(crawler.site.asked()))
    assert made == [0, 0, 1, 1, 2]
    assert host_status().pace.delay[:2] == (60, "the Crawl-delay in robots.txt")
    assert host_status().status.text == f"Waiting for the pace of {crawler.site.origin}"


def test_a_host_goes_on_while_another_keeps_extraction_behind(crawler_of, monkeypatch):
    monkeypatch.setattr(Extractor, "is_behind", True)
    assert crawler_of(fan(3)).crawl().added == 4


def test_a_paused_host_gets_no_request_until_it_is_resumed(crawler_of, clock):
    crawler = crawler_of(fan(60), delay=0.02)
    crawler.start()

    def pause_midway():
        if len(crawler.site.asked()) > 2 and not Host.objects.get().paused:
            hosts.set_paused(Host.objects.get(), True, timezone.now())

    crawler.fetch_until(pause_midway)
    made = len(crawler.site.asked())
    clock.skip(days=30)
    crawler.work()
    assert len(crawler.site.asked()) == made < 61
    assert crawler.status.text == f"Waiting for {crawler.site.origin}, which is paused"

    hosts.set_paused(Host.objects.get(), False, timezone.now())
    crawler.work()

    assert len(crawler.index()) == 61


def test_statistics_count_documents_by_state_and_failures(crawled):
    pages = {"/a": html("a"), "/b": html("b"), "/301": moved("/a", 301), "/302": moved("/a")}
    pages |= {"/404": error(404), "/mute": Answer(status=0), "/c": html("c")}
    began = time.monotonic()
    crawler = crawled({"/": html("home", *pages, "http://elsewhere.test/"), **pages})
    crawler.crawl({"/b": html("changed")})

    (row,) = hosts.statuses(list(hosts.crawled()), timezone.now())
    variables = row.statistics.variables
    assert {name: n for name, n in variables.items() if "." not in name} == {
        "unfetched": 1,
        "fetched": 1,
        "notModified": 3,
        "redirTemp": 1,
        "redirPerm": 1,
        "gone": 1,
        "dnsFailures": 0,
        "connectionFailures": 12,
    }
    assert row.statistics.counts["failing"] == 1
    assert 0 <= variables["min._rs_"] <= variables["max._rs_"] <= 1000 * (time.monotonic() - began)


def test_statistics_go_by_the_latest_answers_that_could_be_timed(crawled, monkeypatch):
    times = iter([900, 100, 200, None, 600])
    monkeypatch.setattr(ResponseTimer, "milliseconds_since", lambda *_: next(times))
    monkeypatch.setattr("jobs.engine.fetch.throttle.RECENT", 3)
    crawled(fan(3), connections=1)
    variables = host_status().statistics.variables
    assert [variables[f"{name}._rs_"] for name in ("min", "avg", "max")] == [100, 300, 600]


def test_an_answer_that_lay_unread_while_a_batch_was_saved_is_not_timed(monkeypatch):
    timer, now = ResponseTimer(), 0.0
    monkeypatch.setattr(
        "jobs.engine.fetch.response_timer.time", type("Clock", (), {"monotonic": lambda: now})
    )
    with timer.loop_running():
        now = 10.0
    now = 10.2
    with timer.loop_running():
        assert timer.milliseconds_since(9.9) is None
        assert timer.milliseconds_since(5.2) == 5000
        now = 10.3
        assert timer.milliseconds_since(9.9) == 400


def test_robots_txt_is_read_again_at_once(crawled):
    crawler = crawled(fan(2))
    crawler.site.pages["/robots.txt"] = robots("User-agent: *\nDisallow: /2")

    assert read_robots_again(Host.objects.get(), timezone.now()) is None

    assert "Disallow" in Host.objects.get().robots_txt
    assert crawler.crawl().removed == 1
    assert "/robots.txt" not in [request.path for request in crawler.site.requests]


@pytest.mark.parametrize("obstacle", ["leased", "paused", "retry_after"])
def test_robots_txt_of_a_host_that_must_wait_is_read_before_its_next_document(crawled, obstacle):
    crawler, now = crawled(fan(2)), timezone.now()
    crawler.site.requests.clear()
    if obstacle == "leased":
        leases.take(Host, [Host.objects.get().pk], "another", now)
    Host.objects.update(
        paused=obstacle == "paused",
        retry_after=now + timedelta(hours=1) if obstacle == "retry_after" else None,
    )

    with pytest.raises(NotNow):
        read_robots_again(Host.objects.get(), now)

    assert crawler.site.requests == []
    assert Host.objects.get().robots_read_at is None


def test_a_pause_uses_up_no_patience_with_a_host(crawler_of, clock):
    crawler = crawler_of({**fan(3), "/1": error(429, Retry_After="30")}, connections=1)
    crawler.start()
    crawler.work()
    hosts.set_paused(Host.objects.get(), True, timezone.now())
    crawler.work()
    clock.skip(hours=2)
    crawler.site.pages["/2"] = error(429, Retry_After="30")

    hosts.set_paused(Host.objects.get(), False, timezone.now())
    crawler.work()

    assert crawler.status.text.endswith("which asked for a pause")


def test_a_turn_that_waits_out_a_long_delay_serves_other_hosts(crawler_of, settings):
    settings.TURN_SECONDS = 0.5
    slow = crawler_of({"/robots.txt": moved("/rules.txt")}, delay=300)
    other = crawler_of(fan(2))
    slow.start()
    go_on, closes_at = within(30), time.monotonic() + 1

    def until_the_other_is_read():
        if time.monotonic() > closes_at and other.job.crawl is None:
            other.start()
        return go_on() and other.job.indexed < 3

    run_turn(go_on=until_the_other_is_read)

    assert other.job.indexed == 3
