import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.lifecycle import control
from jobs.engine.run import tick
from jobs.models import Job
from jobs.policy.common.job_states import Event, NotNow
from tests.crawler import counts
from tests.site import chain, fan, html


def send(crawler, event):
    control.send(crawler.job_id, event, timezone.now())


def test_a_paused_crawl_fetches_nothing_and_goes_on_where_it_was(crawler_of):
    crawler = crawler_of(chain(5))
    crawl = crawler.start()
    crawler.fetch_until(lambda: crawler.job.indexed >= 2)
    send(crawler, Event.PAUSE)
    assert crawler.job.state == "paused"
    assert not crawler.fetch_until(lambda: False)
    send(crawler, Event.RESUME)
    crawler.fetch_until(lambda: False)
    crawler.settle()
    assert (crawler.job.last_crawl, counts(crawler.job.last_crawl)) == (crawl, {"added": 5})
    assert crawler.site.asked() == list(chain(5))


@pytest.mark.parametrize(
    ("event", "meanwhile", "then"), [("pause", "pausing", "paused"), ("stop", "stopping", "idle")]
)
def test_a_turn_notices_even_while_a_fetch_hangs(crawler_of, event, meanwhile, then):
    arrived, release, states = threading.Event(), threading.Event(), []

    def hang(_):
        arrived.set()
        release.wait(60)
        return html("late")

    def interrupt():
        if arrived.is_set() and not states:
            send(crawler, Event(event))
            states.append(crawler.job.state)

    crawler = crawler_of({"/": hang})
    crawler.start()
    crawler.fetch_until(interrupt)
    release.set()
    crawler.settle()
    assert [*states, crawler.job.state] == [meanwhile, then]
    assert crawler.document("/").due_at is not None


def test_a_stopped_crawl_removes_nothing_and_loses_no_address(crawled):
    crawler = crawled(chain(3))
    crawler.site.pages.update({"/": html("home", "/new"), "/new": html("new")})
    crawler.start()
    crawler.fetch_until(lambda: crawler.job.known == 4)
    send(crawler, Event.STOP)
    crawler.settle()
    assert crawler.index() == set(chain(3))
    assert crawler.crawl().kind == "incremental"
    assert crawler.index() == {"/", "/new"}


def test_after_a_stopped_full_crawl_the_next_is_full(crawled):
    crawler = crawled(chain(2))
    crawler.start(full=True)
    send(crawler, Event.STOP)
    assert crawler.crawl().cause == "the last full crawl was stopped"


def test_what_the_state_does_not_allow_is_refused(crawler_of):
    crawler = crawler_of(chain(2))
    with pytest.raises(NotNow, match="Cannot pause a crawl while the job is idle"):
        send(crawler, Event.PAUSE)
    crawler.start()
    with pytest.raises(NotNow, match="Cannot start"):
        crawler.start()


def test_the_tick_finds_each_kind_of_work_from_the_database_alone(crawler_of):
    def due():
        return tuple(map(bool, tick.wake_ups(timezone.now())[:3]))

    crawler = crawler_of(fan(2))
    control.start(crawler.job_id, timezone.now())
    assert due() == (True, False, False)
    crawler.settle()
    assert due()[1:] == (True, False)
    crawler.fetch_until(lambda: False)
    assert due() == (True, False, True)
    crawler.settle()
    assert due() == (False, False, False)


def test_an_idle_tick_asks_once_and_still_sees_what_time_brings(crawled, django_assert_num_queries):
    crawler, now = crawled(fan(2)), timezone.now()
    Job.objects.update(census_due_at=now + timedelta(hours=1))
    with django_assert_num_queries(1):
        assert not any(tick.wake_ups(now))
    assert tick.wake_ups(now + timedelta(hours=1)).advance
    assert tick.jobs_to_advance(now + timedelta(hours=1)) == [crawler.job_id]
