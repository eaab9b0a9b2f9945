from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from jobs.engine.diagnostics.job_status import status_of
from jobs.engine.lifecycle import control, schedules
from jobs.engine.manage import crawl_estimates
from jobs.models import Crawl
from jobs.policy.common.job_states import Event
from tests.site import chain, fan


@pytest.fixture
def crawler(crawled, clock):
    """Crawled once, at noon."""
    clock.set(datetime(2030, 1, 1, 12, tzinfo=UTC))
    return crawled(chain(6), connections=1)


def later_crawls(crawler):
    crawls = crawler.job.crawls.filter(pk__gt=crawler.first.pk).order_by("pk")
    return list(crawls.values_list("kind", "ending"))


def log(crawler):
    return [entry.text for entry in crawler.job.schedule_log.order_by("pk")]


def test_a_schedule_starts_one_crawl_however_many_ticks_see_it(crawler, clock):
    crawler.schedule("incremental")
    clock.skip(hours=13, minutes=59)
    crawler.work()
    assert later_crawls(crawler) == []
    clock.skip(minutes=1)
    for _ in range(2):
        crawler.work()
    assert (later_crawls(crawler), log(crawler)) == ([("incremental", "finished")], [])
    assert crawler.job.last_crawl.started_by == "Every day at 02:00 (UTC)"


def test_starts_missed_in_downtime_give_one_crawl_and_a_full_one_wins(crawler, clock):
    crawler.schedule("incremental", repeat_every=timedelta(minutes=5))
    crawler.schedule("full", frequency="weekly", weekdays=[5])
    clock.skip(days=40)
    for _ in range(2):
        crawler.work()
    assert later_crawls(crawler) == [("full", "finished")]
    assert "was not running for the full crawl of 2030-01-05 02:00 UTC" in log(crawler)[1]


def test_during_a_crawl_an_incremental_start_is_skipped_and_a_full_one_waits(crawler, clock):
    crawler.schedule("incremental", start=time(13))
    crawler.schedule("full", start=time(14))
    crawler.start()
    for _ in range(2):
        clock.skip(hours=1)
        schedules.keep_time(timezone.now())
    assert log(crawler) == [
        "An incremental crawl was skipped: a crawl was under way.",
        "A full crawl fell due, and waits: a crawl was under way.",
    ]
    for _ in range(2):
        crawler.work()
    assert later_crawls(crawler) == [("incremental", "finished"), ("full", "finished")]


def test_a_stop_starts_nothing_but_leaves_the_waiting_full_crawl_due(crawler, clock):
    crawler.schedule("full", start=time(13))
    crawler.start()
    clock.skip(hours=1)
    schedules.keep_time(timezone.now())
    control.send(crawler.job_id, Event.STOP, timezone.now())
    crawler.work()
    assert later_crawls(crawler) == [("incremental", "stopped")]
    assert crawler.job.full_crawl_cause == control.DROPPED_FULL_START


def test_outside_its_window_a_crawl_waits_and_then_continues(crawler, clock):
    crawler.schedule("window", start=time(11), end=time(13))
    crawler.start()
    crawler.site.requests.clear()
    crawler.fetch_until(lambda: len(crawler.site.asked()) >= 2)
    checked = crawler.job.crawl.checked
    clock.skip(hours=1)
    crawler.site.requests.clear()
    crawler.work()
    status = status_of(crawler.job, timezone.now())
    assert (crawler.site.asked(), status.text) == ([], "Waiting for its run window")
    assert status.until == datetime(2030, 1, 2, 11, tzinfo=UTC)
    clock.skip(hours=22)
    crawler.work()
    assert len(crawler.site.asked()) == 6 - checked
    assert later_crawls(crawler) == [("incremental", "finished")]
    assert crawler.job.last_crawl.busy_seconds < 600


def test_ignoring_the_windows_holds_for_one_crawl(crawler):
    window = crawler.schedule("window", start=time(22), end=time(6))
    crawler.start()
    control.ignore_windows(crawler.job_id, timezone.now())
    crawler.work()
    crawler.start()
    assert (later_crawls(crawler)[0][1], crawler.job.state) == ("finished", "waiting")
    schedules.delete(window, timezone.now())
    assert crawler.job.state == "running"


def test_a_window_does_not_undo_a_pause(crawler, clock):
    crawler.schedule("window", start=time(13), end=time(14))
    crawler.start()
    control.send(crawler.job_id, Event.PAUSE, timezone.now())
    clock.skip(hours=1)
    crawler.work()
    assert crawler.job.state == "paused"
    clock.skip(hours=1)
    control.send(crawler.job_id, Event.RESUME, timezone.now())
    assert crawler.job.state == "waiting"


def test_a_full_schedule_gives_a_continuous_job_a_full_pass(continuous):
    crawler = continuous(fan(2), min_interval=None, reseed_interval=timedelta(days=9))
    crawler.schedule("full")
    crawler.after(days=1)
    assert sorted(crawler.site.asked(200)) == ["/", "/1", "/2"]
    assert (crawler.job.state, crawler.job.crawl.kind) == ("running", "continuous")


def test_a_fit_is_judged_from_the_last_crawl_or_from_the_pace(crawler):
    often = crawler.schedule("full", repeat_every=timedelta(minutes=5))
    assert crawl_estimates.warning(often, timezone.now()) == ""
    Crawl.objects.update(busy_seconds=400)
    assert crawl_estimates.warning(often, timezone.now()).startswith(
        "The last full crawl took 6 min"
    )
    crawler.edit(delay=100)
    often.job = crawler.job
    assert "6 addresses, 100 s apart, take at least 10" in crawl_estimates.warning(
        often, timezone.now()
    )
