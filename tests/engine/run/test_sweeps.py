"""A continuous job removes as it goes, while fetches, pauses and full passes come between."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.fetch import checkpoint
from jobs.engine.lifecycle import check_now, control, schedules
from jobs.engine.run import advance
from jobs.models import SearchEntry
from jobs.models.job import ChoreKind
from jobs.policy.common.job_states import Event
from tests.crawler import run_crawl, run_turn, within
from tests.site import error, fan, html, moved

pytestmark = pytest.mark.slow

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def check(crawler, path):
    check_now.check_document(crawler.document(path), timezone.now())


def test_back_to_back_full_passes_still_remove_the_unreachable(continuous, clock):
    crawler = continuous(fan(2), max_interval=5 * HOUR)
    crawler.site.pages["/"] = html("home", "/1")
    crawler.schedule("full")
    clock.skip(days=1)
    schedules.keep_time(timezone.now())
    for _ in range(3):  # each pass outlasts the day between two starts
        crawler.settle()
        clock.skip(days=1)
        schedules.keep_time(timezone.now())
        assert crawler.job.full_start_waits
        run_turn(crawler.job_id, within(30))
        for _ in range(3):
            clock.skip(seconds=6)
            schedules.keep_time(timezone.now())
            crawler.settle()

    assert crawler.index() == {"/", "/1"}


def test_a_known_page_that_the_start_now_redirects_to_is_reseeded(continuous):
    crawler = continuous({"/": html("home", "/en"), "/en": html("en")}, min_interval=None)
    crawler.after({"/": moved("/en")}, hours=1)

    crawler.after({"/en": html("en", "/new"), "/new": html("new")}, hours=2)

    assert "/new" in crawler.index()


@pytest.mark.parametrize(
    ("before", "after", "indexed"),
    [(error(404), html("article"), {"/", "/new"}), (html("b"), error(500), {"/", "/old", "/new"})],
)
def test_a_new_redirect_is_judged_by_what_its_target_answers_now(
    continuous, before, after, indexed
):
    pages = {"/": html("home", "/old", "/new"), "/old": html("article"), "/new": before}
    crawler = continuous(pages, min_interval=DAY)

    check(crawler, "/old")
    crawler.after({"/old": moved("/new", 301), "/new": after})

    assert crawler.index() == indexed


def test_a_link_is_not_cut_before_the_check_that_is_due_at_that_moment(continuous, clock):
    pages = {"/": html("home", "/a"), "/a": html("a")}
    crawler = continuous(pages, min_interval=HOUR, max_interval=HOUR)
    crawler.after(minutes=30)
    check(crawler, "/")
    crawler.after({"/": error(404)})
    crawler.after(pages, minutes=31)

    clock.skip(minutes=30)
    crawler.settle()

    assert crawler.document("/").next_check_at < timezone.now()
    assert "/a" in crawler.index()


def test_a_page_that_expires_while_its_304_is_in_flight_is_downloaded(
    continuous, clock, monkeypatch
):
    crawler = continuous(fan(1), min_interval=None, expiry=DAY, reseed_interval=12 * HOUR)
    save = checkpoint.save

    def sweep_then_save(*arguments):
        monkeypatch.setattr(checkpoint, "save", save)
        advance.advance(crawler.job_id, 5)
        return save(*arguments)

    monkeypatch.setattr(checkpoint, "save", sweep_then_save)
    clock.skip(days=2)
    crawler.site.requests.clear()
    run_turn(crawler.job_id, within(30))
    crawler.settle()

    assert [request.status for request in crawler.site.requests if request.path == "/"] == [
        304,
        200,
    ]
    assert "/" in crawler.index()


@pytest.mark.parametrize("event", [Event.PAUSE, Event.STOP])
def test_a_sweep_under_way_removes_nothing_after_a_pause_or_a_stop(continuous, clock, event):
    crawler = continuous(fan(3))
    crawler.site.pages["/1"] = error(404)
    clock.skip(hours=1)
    run_turn(crawler.job_id, within(30))
    clock.skip(hours=3)
    advance.step(crawler.job_id, timezone.now())
    assert crawler.job.chores.get().kind == ChoreKind.SWEEP

    def send_while_a_turn_fetches():
        if crawler.job.state == "running" and crawler.job.queues.exclude(turn="").exists():
            control.send(crawler.job_id, event, timezone.now())
            crawler.settle()

    crawler.fetch_until(send_while_a_turn_fetches)
    crawler.settle()

    assert crawler.job.state in ("paused", "idle")
    assert "/1" in crawler.index()


def test_a_search_that_has_lost_a_document_is_repaired(continuous):
    crawler = continuous(fan(3))
    SearchEntry.objects.filter(address__endswith="/2").delete()

    crawler.after(hours=1)

    assert crawler.job.crawl.cause == control.DAMAGED
    assert len(crawler.index()) == 4


def test_the_brake_is_back_once_a_command_that_skipped_it_was_killed(continuous):
    crawler = continuous(fan(40))
    control.take_over(crawler.job_id, timezone.now(), full=False, allow_removals=True)

    crawler.after({f"/{n}": error(404) for n in range(1, 41)}, hours=1)

    assert len(crawler.index()) == 41


def test_a_command_that_skips_the_brake_does_so_for_as_long_as_it_runs(continuous, clock):
    crawler = continuous(fan(40))
    crawl = control.take_over(crawler.job_id, timezone.now(), full=False, allow_removals=True)
    crawler.site.pages |= {f"/{n}": error(404) for n in range(1, 41)}
    clock.skip(hours=1)
    go_on = within(30)

    run_crawl(crawl, lambda: go_on() and crawler.job.indexed > 1, Dispatch())

    assert crawler.job.crawl.removed == 40


def test_interrupting_the_command_does_not_pause_a_later_crawl(crawled):
    crawler = crawled(fan(3))
    mine = control.take_over(crawler.job_id, timezone.now(), full=False, allow_removals=False)
    control.send(crawler.job_id, Event.STOP, timezone.now())
    control.start(crawler.job_id, timezone.now())

    run_crawl(mine, lambda: False, Dispatch())

    assert crawler.job.state == "running"
