import pytest
from django.utils import timezone

from jobs.engine.documents import removals
from jobs.engine.lifecycle import control
from jobs.engine.run import sweep_chunks
from jobs.policy.common.job_states import Event
from tests.crawler import counts
from tests.site import article, error, fan, html, library


def gone(numbers):
    return {f"/{n}": error(404) for n in numbers}


@pytest.fixture
def held(crawled):
    """Of 40 leaves, 20 answer 404 and 10 more have lost their link."""
    crawler = crawled(fan(40))
    crawler.last = crawler.crawl({**gone(range(1, 21)), "/": fan(30)["/"]})
    return crawler


def test_too_many_removals_are_all_held_and_grouped_by_cause(held):
    assert counts(held.last) == {"unchanged": 11, "held": 30}
    assert len(held.index()) == 41
    assert held.job.census["held"] == {"gone": 20, "unreachable": 10}


def test_25_removals_go_ahead(crawled):
    assert crawled(fan(40)).crawl(gone(range(1, 26))).removed == 25


def test_those_that_return_are_released_and_the_rest_stay_held(held):
    crawl = held.crawl({**fan(40), **gone([1, 2])})
    assert counts(crawl) == {"unchanged": 39, "held": 2}
    assert (held.document("/3").state, held.document("/40").state) == ("indexed", "indexed")


def test_an_approval_removes_one_cause(held):
    held.approve("unreachable")
    assert held.index() == set(fan(30))
    assert held.job.census["held"] == {"gone": 20}
    assert counts(held.job.last_crawl) == {"unchanged": 11, "held": 30}
    assert held.job.removals.get().removed == 10


def test_allowing_removals_holds_for_one_crawl(held):
    assert counts(held.crawl(allow_removals=True)) == {"unchanged": 11, "removed": 30}
    held.crawl(fan(40))
    assert held.crawl({"/": html("home")}).held == 40


def test_a_confirmed_change_of_limit_removes_at_once(crawled):
    crawler = crawled(fan(40))
    crawler.edit(max_depth=0, staying=1)
    crawler.site.requests.clear()
    crawler.settle()
    assert (crawler.index(), crawler.site.requests) == ({"/"}, [])


@pytest.mark.parametrize("staying", [None, 2])
def test_removals_that_were_not_confirmed_meet_the_brake(crawled, staying):
    crawler = crawled(fan(40))
    crawler.edit(max_depth=0, staying=staying)
    assert counts(crawler.crawl()) == {"unchanged": 1, "held": 40}
    crawler.edit(max_depth=1)
    crawler.settle()
    assert crawler.job.census["states"]["held"] == 0
    assert counts(crawler.crawl()) == {"unchanged": 41}
    assert crawler.site.asked(200) == []


def test_what_a_crawl_adds_does_not_loosen_the_brake(crawled):
    assert crawled(fan(100)).crawl({**fan(160), **gone(range(1, 31))}).held == 30


def test_an_interrupted_command_does_not_leave_the_brake_off(crawled):
    crawler = crawled(fan(40))
    crawler.site.pages |= gone(range(1, 41))
    control.take_over(crawler.job_id, timezone.now(), full=False, allow_removals=True)
    for event in (Event.PAUSE, Event.RESUME):
        control.send(crawler.job_id, event, timezone.now())
    crawler.settle()
    crawler.fetch_until(lambda: False)
    crawler.settle()
    assert crawler.job.last_crawl.held == 40


def test_the_brake_counts_across_chunks(crawled, monkeypatch):
    monkeypatch.setattr(sweep_chunks, "CHUNK", 1)
    crawler = crawled(fan(70))
    assert crawler.crawl(gone(range(45, 71))).held == 26
    assert crawler.crawl(allow_removals=True).removed == 26


@pytest.mark.parametrize(("count", "outcome"), [(4, "removed"), (5, "held")])
def test_a_small_source_cannot_lose_nearly_all_at_once(crawled, count, outcome):
    crawl = crawled(fan(count)).crawl(gone(range(1, count + 1)))
    assert counts(crawl) == {"unchanged": 1, outcome: count}


@pytest.mark.parametrize(("days", "outcome"), [(1, "held"), (8, "removed")])
def test_a_decline_in_small_steps_is_held_within_a_week(crawled, clock, days, outcome):
    crawler = crawled(fan(60))
    assert crawler.crawl(gone(range(1, 16))).removed == 15
    clock.skip(days=days)
    assert counts(crawler.crawl(gone(range(16, 31))))[outcome] == 15


def test_an_approval_starts_the_count_of_a_decline_anew(crawled):
    crawler = crawled(fan(60))
    crawler.crawl(gone(range(1, 16)))
    crawler.crawl(gone(range(16, 31)))
    crawler.approve()
    assert crawler.crawl(gone(range(31, 41))).removed == 10


def test_a_confirmed_change_of_settings_starts_the_count_of_a_decline_anew(crawled):
    crawler = crawled(fan(60))
    crawler.crawl(gone([60]))
    crawler.edit(rules=[("exclude", f"/{n}") for n in range(10, 40)], staying=30)
    crawler.settle()
    assert len(crawler.index()) == 30
    assert crawler.crawl(gone([1, 2])).removed == 2


def test_an_approval_removes_only_what_was_shown(crawled):
    crawler = crawled(fan(60))
    crawler.crawl(gone(range(1, 31)))
    shown = crawler.job.held_stamp
    crawler.crawl(gone(range(31, 41)))
    removals.approve(crawler.job_id, ["gone"], shown, timezone.now())
    crawler.settle()
    assert crawler.index() == {"/", *(f"/{n}" for n in range(31, 61))}
    assert crawler.job.held == 10


def test_a_held_document_keeps_its_text_and_its_links(crawled):
    crawler = crawled(library(8))
    text, noindex = crawler.text("/"), "<meta name=robots content=noindex,nofollow>"
    crawl = crawler.crawl(dict.fromkeys(library(8), html("closed", head=noindex)))
    assert counts(crawl) == {"held": 9}
    assert (crawler.text("/"), crawler.job.census["held"]) == (text, {"noindex": 9})
    assert crawler.document("/8").depth == 1
    crawler.crawl(library(8))
    assert (crawler.index(), crawler.job.held) == (set(library(8)), 0)


def test_what_only_approved_documents_linked_to_goes_after_them(crawled):
    crawler = crawled(library(30) | {"/1": article(1, "/below"), "/below": article(99)})
    crawler.crawl(gone(range(1, 31)))
    crawler.approve()
    crawler.crawl()
    assert crawler.index() == {"/"}


def test_a_source_with_nothing_indexed_says_why(crawled):
    noindex = "<meta name=robots content=noindex>"
    crawler = crawled({"/": html("home", "/1", head=noindex), "/1": html("one", head=noindex)})
    assert "noindex" in crawler.first.diagnosis[0]
