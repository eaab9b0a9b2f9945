from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.scheduling.calendar import MINUTE, Frequency, Recurrence, Span, runs_after
from jobs.policy.scheduling.overlap import Starter, delayed, most_delay, overlaps, staggered

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@given(st.lists(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)), max_size=3), max_size=5))
def test_overlaps_are_the_minutes_in_which_two_jobs_crawl(jobs):
    busy = {
        job: [Span(NOW + a * MINUTE, NOW + (a + n) * MINUTE) for a, n in spans]
        for job, spans in enumerate(jobs)
    }
    crawling = {
        at: {job for job, spans in busy.items() if any(a <= at < b for a, b in spans)}
        for at in (NOW + n * MINUTE for n in range(40))
    }
    covered = set()
    for start, end, most, involved in overlaps(busy):
        within = {at: jobs for at, jobs in crawling.items() if start <= at < end}
        assert (most, involved) == (max(map(len, within.values())), set().union(*within.values()))
        covered |= within.keys()
    assert covered == {at for at, jobs in crawling.items() if len(jobs) > 1}


@given(
    st.lists(st.tuples(st.integers(1, 60), st.sampled_from("abc")), max_size=12),
    st.integers(0, 300),
)
def test_jobs_on_one_host_never_meet_if_there_is_room(jobs, room):
    starters = [Starter(n, minutes, [host]) for n, (minutes, host) in enumerate(jobs)]
    delays = staggered(starters, room, {})
    assert all(0 <= delays[one.job] < max(room, 1) for one in starters)
    for host in "abc":
        own = [one for one in starters if one.hosts == [host]]
        minutes = [delays[one.job] + n for one in own for n in range(one.minutes)]
        if len(minutes) - max((one.minutes for one in own), default=0) < room:
            assert len(minutes) == len(set(minutes))


def test_jobs_on_different_hosts_are_spread_too():
    starters = [Starter(n, 1, [f"host{n}"] if n else []) for n in range(4)]
    assert sorted(staggered(starters, 240, {}).values()) == [0, 60, 120, 180]


def test_jobs_that_do_not_fit_share_the_room():
    assert staggered([Starter(n, 100, ["a"]) for n in range(3)], 60, {}) == {0: 0, 1: 20, 2: 40}


def test_the_crawls_of_other_jobs_are_avoided():
    starters = [Starter(1, 20, ["a"]), Starter(2, 20, ["b", "a"])]
    assert staggered(starters, 120, {"a": [range(70)]}) == {1: 70, 2: 90}


def rule(frequency, **more):
    return Recurrence(frequency, ZoneInfo("UTC"), date(2026, 1, 2), time(23), **more)


@pytest.mark.parametrize(
    "recurrence",
    [rule(Frequency.DAILY, every=3), rule(Frequency.WEEKLY, weekdays=frozenset({2, 6}))],
)
def test_a_delay_past_midnight_moves_the_days_too(recurrence):
    before, after = (
        list(islice(runs_after(r, NOW), 6)) for r in (recurrence, delayed(recurrence, 90))
    )
    assert after == [run + 90 * MINUTE for run in before]


def test_no_delay_passes_the_next_run_or_the_day_of_the_month():
    repeating = rule(Frequency.DAILY, repeat_every=timedelta(minutes=30))
    monthly = rule(Frequency.MONTHLY, day=31, months=frozenset({1}))
    assert [most_delay(one, NOW) // MINUTE for one in (repeating, monthly)] == [30, 60]
