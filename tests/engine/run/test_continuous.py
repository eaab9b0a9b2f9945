from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.config.source_validation import validate
from jobs.config.values import Invalid
from jobs.engine.diagnostics.job_status import status_of
from jobs.engine.lifecycle import check_now, control
from jobs.engine.run import tick
from jobs.models.crawl import CrawlKind
from jobs.policy.common.job_states import Event
from tests.site import chain, error, fan, html, moved

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def gap(crawler, path):
    document = crawler.document(path)
    return round((document.next_check_at - document.checked_at) / timedelta(minutes=1))


def status(crawler):
    return status_of(crawler.job, timezone.now()).text


def test_checks_grow_apart_until_a_page_changes(continuous):
    crawler = continuous(fan(1), reseed_interval=DAY)
    assert (crawler.index(), gap(crawler, "/1")) == ({"/", "/1"}, 60)
    assert crawler.after(minutes=59) == []
    assert crawler.after(seconds=41) == ["/", "/1"]
    assert (crawler.site.asked(304), gap(crawler, "/1")) == (crawler.site.asked(), 120)
    crawler.after({"/1": html("news")}, minutes=120, seconds=5)
    assert (gap(crawler, "/"), gap(crawler, "/1")) == (240, 150)
    assert "news" in crawler.text("/1")


def test_an_idle_job_wakes_nobody(continuous):
    crawler = continuous(fan(3))
    crawler.after(seconds=10)
    assert not any(tick.wake_ups(timezone.now()))
    assert status(crawler) == "Continuous, with nothing due"
    assert tick.wake_ups(timezone.now() + HOUR).turn


def test_reseeding_finds_new_pages_in_a_job_that_never_rechecks(continuous):
    crawler = continuous(fan(1), min_interval=None)
    assert crawler.after(fan(2), hours=1) == ["/", "/2"]


def test_changing_an_interval_reschedules_what_is_known(continuous):
    crawler = continuous(fan(1), min_interval=DAY, reseed_interval=DAY)
    crawler.edit(min_interval=HOUR)
    assert crawler.after(hours=1) == ["/", "/1"]
    crawler.edit(min_interval=5 * HOUR)
    assert crawler.after(hours=5) == []
    assert gap(crawler, "/1") == 360


def test_a_trusted_cache_lifetime_puts_a_check_off(continuous):
    pages = fan(1) | {"/1": html("leaf", Cache_Control="max-age=18000")}
    crawler = continuous(pages, trust_dates=True)
    assert gap(crawler, "/1") == 300
    crawler.edit(trust_dates=False)
    assert crawler.after(hours=1) == ["/", "/1"]


def test_what_is_gone_goes_at_once_and_what_fails_stays(continuous):
    crawler = continuous(fan(3))
    crawler.after(
        {"/1": error(404), "/2": error(500), "/3": moved("/4", 301), "/4": html("4")}, hours=1
    )
    assert crawler.index() == {"/", "/2", "/4"}
    assert (crawler.job.state, crawler.job.crawl.removed) == ("running", 2)
    crawler.after(fan(3), hours=3)
    assert crawler.index() >= {"/1", "/2", "/3"}
    assert crawler.document("/2").failed_crawls == 0


def test_a_page_that_lost_its_link_stays_one_maximum_interval(continuous):
    crawler = continuous(chain(3), max_interval=5 * HOUR)
    crawler.after({"/": html("page 0")}, hours=1)
    crawler.after(hours=4, minutes=58)
    assert crawler.index() == {"/", "/1", "/2"}
    crawler.after(minutes=2)
    assert crawler.index() == {"/"}
    assert crawler.after(days=1) == ["/"]


def test_a_link_that_moved_removes_nothing_even_after_downtime(continuous):
    pages = {"/": html("home", "/a", "/b"), "/a": html("a"), "/b": html("b")}
    crawler = continuous(pages, max_interval=5 * HOUR)
    crawler.after({"/": html("home", "/a")}, hours=1)
    crawler.after({"/a": html("a", "/b")}, days=3)
    crawler.after(days=3)
    assert (crawler.index(), crawler.job.crawl.removed) == ({"/", "/a", "/b"}, 0)
    assert crawler.document("/b").depth == 2


def test_hop_limits_change_while_it_runs(continuous):
    crawler = continuous(chain(4), max_depth=1)
    crawler.edit(max_depth=3)
    assert crawler.after() == ["/2", "/3"]
    crawler.edit(max_depth=2)
    crawler.after()
    assert crawler.index() == {"/", "/1", "/2"}


def test_the_brake_counts_removals_that_trickle_in(continuous):
    crawler = continuous(fan(60), max_interval=DAY)
    crawler.after({f"/{n}": error(404) for n in range(1, 21)}, hours=1)
    assert (len(crawler.index()), crawler.job.held) == (41, 0)
    crawler.after({f"/{n}": error(404) for n in range(21, 31)}, hours=2, minutes=1)
    assert (len(crawler.index()), crawler.job.held) == (41, 10)
    crawler.after({"/21": html("leaf 21")}, hours=4)
    assert crawler.job.held == 9
    crawler.approve("gone")
    crawler.after()
    assert (len(crawler.index()), crawler.job.held) == (32, 0)


def test_documents_expire_in_a_job_that_never_rechecks(continuous):
    crawler = continuous(fan(40), min_interval=None, expiry=DAY)
    crawler.after(fan(41), hours=23)
    crawler.after(hours=1)
    assert (crawler.index(), crawler.job.held) == ({"/", "/41"}, 0)
    assert crawler.reason("/1") == "It expired 1 d after its fetch."
    assert crawler.after(hours=1) == ["/"]
    crawler.edit(expiry=None)
    crawler.after()
    assert len(crawler.index()) == 42


def test_a_job_that_is_behind_says_so_and_serves_the_overdue_and_the_new(continuous, clock):
    crawler = continuous(fan(6), connections=1)
    for path in ("/5", "/2"):
        check_now.check_document(crawler.document(path), timezone.now())
        crawler.after(minutes=5)
    crawler.edit(starts=["/", "/new"])
    clock.skip(hours=4, minutes=30)
    crawler.settle()
    assert status(crawler) == "Continuous, 3 h 40 min behind with 7 checks overdue"
    crawler.after()
    asked = crawler.site.asked()
    assert "/new" in asked[:2]
    assert asked[-2:] == ["/5", "/2"]


def test_a_host_that_was_given_up_is_tried_again(continuous, limit):
    limit(host_wait_seconds=0)
    crawler = continuous(fan(12))
    crawler.after({"/robots.txt": error(500)}, days=2)
    assert len(crawler.index()) == 13
    assert crawler.document("/1").failed_crawls == 1
    crawler.after({"/robots.txt": error(404), "/1": html("back")}, hours=1)
    assert "back" in crawler.text("/1")


def test_a_full_pass_downloads_everything_and_carries_on(continuous):
    crawler = continuous(fan(2))
    crawler.start(full=True)
    crawler.after()
    assert sorted(crawler.site.asked(200)) == ["/", "/1", "/2"]
    crawl = crawler.job.crawl
    assert (crawl.kind, crawl.full_pass, crawler.job.state) == ("continuous", False, "running")
    assert crawler.after(hours=2) == ["/", "/1", "/2"]


def test_stopping_and_starting_keeps_each_documents_plan(continuous):
    crawler = continuous(fan(2))
    control.send(crawler.job_id, Event.STOP, timezone.now())
    assert crawler.after(minutes=30) == []
    crawler.start()
    assert crawler.after() == []
    assert crawler.after(minutes=30) == ["/", "/1", "/2"]


def test_switching_the_mode_ends_with_one_last_crawl(continuous):
    crawler = continuous(fan(2))
    crawler.edit(continuous=False)
    crawler.after()
    assert (crawler.job.state, crawler.job.last_crawl.kind) == ("idle", CrawlKind.INCREMENTAL)
    assert crawler.after(days=9) == []


def test_a_maximum_below_the_minimum_is_refused(crawler_of):
    crawler = crawler_of(fan(1))
    with pytest.raises(Invalid, match=r"maximum interval \(30 min\) is below the minimum"):
        validate(crawler.source, {"max_interval": HOUR / 2})
    assert crawler.job.max_interval == 7 * DAY
