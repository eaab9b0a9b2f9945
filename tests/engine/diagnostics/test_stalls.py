"""Jobs that make no progress are noticed, and those that rightly wait are not."""

from datetime import time, timedelta

import pytest
from django.utils import timezone

from jobs.engine.core import workers
from jobs.engine.diagnostics import concerns, stalls
from jobs.engine.lifecycle import control, schedules
from jobs.engine.manage import hosts
from jobs.models import Host, Job
from jobs.policy.common.job_states import Event
from jobs.store import leases
from tests.commands.test_doctor import problems
from tests.crawler import Crawler, add_rule, set_quotas
from tests.site import chain, error, fan, html

pytestmark = pytest.mark.slow


def stalled():
    return [stall.job.pk for stall in stalls.stalled(timezone.now())]


def report_workers():
    now = timezone.now()
    workers.report(now, queues=list(workers.QUEUES), started_at=now, ticked_at=now)


def test_doctor_the_dashboard_and_the_status_tell_until_it_moves(crawler_of, clock, visit):
    crawler = crawler_of(fan(2), name="Wiki")
    crawler.start()
    clock.skip(minutes=1)
    assert stalled() == []
    clock.skip(minutes=2)
    report_workers()
    assert [told.partition(" for 3 min")[0] for told in problems()] == [
        "Jobs: Wiki makes no progress. It has had work due"
    ]
    assert "Wiki makes no progress" in visit("/").text()
    assert crawler.status.text.startswith("No progress for 3 min")
    crawler.work()
    assert "Nothing needs attention" in visit("/").text()


@pytest.mark.parametrize("stage", ["starting", "finishing", "stopping"])
def test_a_job_that_is_not_advanced_is_stalled(crawler_of, clock, stage):
    crawler = crawler_of(fan(2))
    control.start(crawler.job_id, timezone.now())
    if stage != "starting":
        crawler.settle()
    if stage == "finishing":
        crawler.fetch_until(lambda: False)
    if stage == "stopping":
        Job.objects.update(state="stopping")
        crawler.job.queues.update(due_at=timezone.now() + timedelta(hours=1))
    clock.skip(minutes=3)
    assert stalled() == [crawler.job_id]


def test_many_stalled_jobs_are_one_concern_which_alerts_unless_workers_lack(db, serve_site, clock):
    def concern():
        (found,) = [c for c in concerns.concerns(timezone.now()) if c.key == "stalled"]
        return found

    site = serve_site({})
    for _ in range(7):
        control.start(Crawler(site).job_id, timezone.now())
    clock.skip(minutes=3)
    assert (concern().title, concern().since) == ("7 jobs make no progress", None)
    report_workers()
    assert concern().since
    assert " and 2 more have" in concern().text


@pytest.mark.parametrize("cause", ["quota", "pace", "round", "failing", "pause", "paused"])
def test_a_job_that_waits_for_its_host_is_not_stalled(crawler_of, clock, cause):
    crawler = crawler_of(fan(12), connections=1)
    if cause == "quota":
        set_quotas(f"{crawler.site.origin[7:]}#1")
    elif cause == "pace":
        add_rule(delay=3000)
    elif cause == "round":
        add_rule(per_round=1, table="fetcher.timelimit.mins = 60")
    elif cause == "failing":
        crawler.site.pages = {"/": fan(12)["/"], "*": error(500)}
    elif cause == "pause":
        crawler.site.pages["/1"] = error(429, Retry_After="3000")
    crawler.start()
    if cause == "paused":
        hosts.set_paused(Host.objects.get(), True, timezone.now())
    for _ in range(3):
        crawler.work()
        clock.skip(seconds=100)
        assert stalled() == []
    crawler.work()
    assert cause in crawler.status.text


def test_a_pause_or_a_closed_window_is_no_stall_also_just_after_its_end(crawler_of, clock):
    clock.set(timezone.now().replace(hour=23, minute=30) + timedelta(days=1))
    paused, waiting, on_a_paused_host = crawlers = [crawler_of(fan(1)) for _ in range(3)]
    waiting.schedule("window", start=time(2), end=time(3))
    for crawler in crawlers:
        crawler.start()
    hosts.set_paused(host := on_a_paused_host.job.queues.get().host, True, timezone.now())
    on_a_paused_host.work()
    control.send(paused.job_id, Event.PAUSE, timezone.now())
    clock.skip(hours=3)
    assert (stalled(), waiting.job.state) == ([], "waiting")
    control.send(paused.job_id, Event.RESUME, timezone.now())
    hosts.set_paused(host, False, timezone.now())
    schedules.keep_time(timezone.now())
    assert stalled() == []
    clock.skip(minutes=3)
    assert len(stalled()) == 3


def test_a_continuous_job_with_held_removals_and_nothing_due_is_not_stalled(continuous, clock):
    crawler = continuous(fan(30))
    crawler.after({f"/{n}": error(404) for n in range(1, 29)}, days=8)
    clock.skip(minutes=30)
    assert (stalled(), crawler.job.held) == ([], 28)
    crawler.edit(max_interval=timedelta(days=6))  # a chore that is new has not been waiting
    assert stalled() == []
    clock.skip(days=8)
    assert stalled() == [crawler.job_id]


def test_a_job_in_line_is_not_stalled_while_its_host_serves_others(db, serve_site, clock):
    site = serve_site(chain(500))
    served, in_line, elsewhere = Crawler(site), Crawler(site), Crawler(serve_site({"/": html("a")}))
    for crawler in (served, in_line, elsewhere):
        crawler.start()
    for expected in ([], [elsewhere.job_id]):
        clock.skip(minutes=6)
        site.requests.clear()
        served.fetch_until(lambda: len(site.asked()) > 2)
        assert stalled() == expected


def test_a_turn_that_holds_the_host_may_wait_out_the_longest_delay(crawler_of, clock):
    crawler = crawler_of(fan(1))
    crawler.start()
    for expected in ([], [crawler.job_id]):
        clock.skip(minutes=50)
        leases.take(Host, [Host.objects.get().pk], "token", timezone.now())
        assert stalled() == expected
