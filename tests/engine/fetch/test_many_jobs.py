"""Many jobs at once: all are served, and a turn or a tick does no more for there being many."""

import logging
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs.engine.fetch import fetch_worker
from jobs.engine.lifecycle import control
from jobs.engine.run import advance, tick
from jobs.models import Chore, HostQueue, Job
from jobs.models.job import ChoreKind
from jobs.store import frontier
from tests.crawler import Crawler, add_rule, run_turn, set_quotas, within
from tests.site import chain, fan, html

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def two_jobs_a_host(monkeypatch):
    monkeypatch.setattr(frontier, "MOST_JOBS_A_HOST", 2)


def start(site, count, **fields):
    crawlers = [Crawler(site, **fields) for _ in range(count)]
    for crawler in crawlers:
        control.start(crawler.job_id, timezone.now())
    assert not advance.advance_all(60)
    return crawlers


def cycles(count):
    return iter([True] * count + [False]).__next__


def queries_of(call):
    with CaptureQueriesContext(connection) as queries:
        call()
    return len(queries)


def test_all_finish_though_a_turn_takes_up_few_at_a_time(db, serve_site, monkeypatch):
    monkeypatch.setattr(fetch_worker, "_MOST_NEW_JOBS", 3)
    go_on = within(60)
    for _ in range(3):
        start(serve_site(fan(3)), 4)
    while run_turn(go_on=go_on):
        pass
    assert not advance.advance_all(60)
    assert list(Job.objects.values_list("state", "indexed")) == [("idle", 4)] * 12


def test_a_tick_and_a_cycle_of_a_turn_ask_no_more_for_more_jobs(db, serve_site):
    """The site does not answer, since saving an answer would add queries to one cycle by chance."""
    ended = threading.Event()
    site, costs = serve_site({"/robots.txt": lambda _: ended.wait(60) and html("page")}), []
    add_rule(delay=1)
    for more in (3, 12):
        start(site, more)
        HostQueue.objects.update(due_at=timezone.now())
        tick_cost = queries_of(lambda: tick.wake_ups(timezone.now()))
        costs.append((tick_cost, queries_of(lambda: run_turn(go_on=cycles(1)))))
    ended.set()
    assert costs[1][0] == costs[0][0]
    assert costs[1][1] < 1.5 * costs[0][1]


def test_long_jobs_on_one_host_take_turns(db, serve_site):
    site = serve_site(chain(500))
    start(site, 5, obey_robots_txt=False)
    for _ in range(3):
        served = HostQueue.objects.exclude(served_at=None).count()
        site.requests.clear()
        run_turn(go_on=lambda: len(site.asked()) < 8)
        assert HostQueue.objects.exclude(served_at=None).count() == min(served + 2, 5)


def test_a_job_of_high_priority_comes_first_in_line(db, serve_site):
    site, now = serve_site(fan(1)), timezone.now()
    start(site, 4)
    (urgent,) = start(site, 1, priority=9)
    HostQueue.objects.update(served_at=now - timedelta(seconds=20))
    urgent.job.queues.update(served_at=now - timedelta(seconds=10))
    assert frontier.ready_queues(None, "", (), timezone.now())[0].job_id == urgent.job_id


@pytest.mark.parametrize("cause", ["pace", "next round", "quota"])
def test_the_jobs_in_line_wait_with_their_host_and_each_gets_its_request(
    db, serve_site, clock, monkeypatch, cause
):
    site, claimed, claim = serve_site(fan(3)), [], fetch_worker.checkpoint.claim
    if cause == "quota":
        set_quotas(f"{site.origin[7:]}#1")
    else:
        add_rule(**{"delay": 600} if cause == "pace" else {"per_round": 1})
    crawlers = start(site, 6, obey_robots_txt=False)
    monkeypatch.setattr(
        fetch_worker.checkpoint, "claim", lambda q, *rest: claimed.extend(q) or claim(q, *rest)
    )
    run_turn(go_on=within(60))
    assert len({queue.job_id for queue in claimed}) <= 4
    assert all(cause in crawler.status.text for crawler in crawlers)
    for _ in range(5):
        clock.skip(days=1, seconds=1)
        run_turn(go_on=within(60))
    assert site.asked() == ["/"] * 6


def test_a_job_that_cannot_be_advanced_holds_up_no_other(db, serve_site, caplog):
    site = serve_site(fan(1))
    crawlers = [Crawler(site) for _ in range(4)]
    Chore.objects.create(job=crawlers[0].job, kind=ChoreKind.CHECK)  # it lacks its details
    assert not advance.advance_all(60)
    assert set(Chore.objects.values_list("job", flat=True)) == {crawlers[0].job_id}
    assert [record.levelno for record in caplog.records if record.exc_info] == [logging.ERROR]


def test_a_continuous_job_that_may_still_catch_up_is_not_woken_for_a_sweep(continuous):
    crawler, now = continuous(fan(2)), timezone.now()
    Job.objects.update(sweep_due_at=now, census_due_at=None, min_interval=timedelta(seconds=10))
    crawler.job.queues.update(due_at=now)
    for seconds, is_due in ((5, False), (11, True)):
        then = now + timedelta(seconds=seconds)
        assert tick.wake_ups(then).advance == advance.step(crawler.job_id, then) == is_due
