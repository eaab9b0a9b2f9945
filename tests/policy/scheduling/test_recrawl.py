from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.common import sliding_window
from jobs.policy.scheduling import recrawl
from jobs.policy.scheduling.check_history import (
    RECENT,
    ChangeHistory,
    Check,
    Finding,
    checks_in,
    with_check,
)
from jobs.policy.scheduling.recrawl import Bounds, Intervals, NextCheck, next_check

START = datetime(2026, 1, 1, tzinfo=UTC)


def minutes(count):
    return None if count is None else timedelta(minutes=count)


def at(count):
    return None if count is None else START + minutes(count)


@pytest.mark.parametrize(
    ("maximum", "expected"), [(None, [60, 120, 240, 480]), (200, [60, 120, 200, 200])]
)
def test_a_page_that_never_changes_is_checked_ever_more_seldom(maximum, expected):
    intervals, last, gaps = Intervals(minutes(60), minutes(maximum)), START, []
    for _ in expected:
        following = next_check(ChangeHistory(START, last, 1), intervals, Bounds()).at
        gaps.append((following - last) / minutes(1))
        last = following
    assert gaps == expected


def test_a_change_shortens_the_next_gap():
    planned = next_check(ChangeHistory(START, at(180), 2), Intervals(minutes(60)), Bounds())
    assert planned == (at(180 + 150), "1 h minimum + 1 h 30 min average")


@pytest.mark.parametrize(
    ("minimum", "lower", "upper", "expected"),
    [
        (60, 30, 90, 60),
        (60, 90, None, 90),
        (60, None, 15, 15),
        (60, 90, 20, 20),
        (None, None, None, None),
        (None, 45, None, 45),
        (None, None, 45, 45),
    ],
)
def test_bounds_raise_and_then_cut(minimum, lower, upper, expected):
    history, bounds = ChangeHistory(START, START, 1), Bounds(at(lower), at(upper))
    assert next_check(history, Intervals(minutes(minimum)), bounds).at == at(expected)


@pytest.mark.parametrize(("fresh", "lower"), [(None, None), (-5, None), (90, 90), (900, 200)])
def test_a_cache_lifetime_is_a_lower_bound_up_to_the_maximum(fresh, lower):
    intervals = Intervals(minutes(60), minutes(200))
    assert recrawl.cache_bounds(at(fresh), intervals, START) == Bounds(lower=at(lower))


@pytest.mark.parametrize(("planned", "expected"), [(None, 60), (30, 30), (600, 60)])
def test_a_start_address_is_checked_every_reseed_interval(planned, expected):
    assert recrawl.reseeded(NextCheck(at(planned), ""), Intervals(), START).at == at(expected)


def test_failures_double_the_wait_up_to_the_maximum():
    intervals = Intervals(minutes(60), minutes(200))
    waits = [recrawl.after_failures(count, intervals, START).at for count in (1, 2, 3, 10**6)]
    assert waits == [at(60), at(120), at(200), at(200)]


def test_a_history_keeps_its_last_checks():
    checks = [Check(at(n), list(Finding)[n % 4]) for n in range(RECENT + 5)]
    text = ""
    for check in checks:
        text = with_check(text, check)
    assert checks_in(text) == checks[-RECENT:]


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 5)), max_size=80))
def test_a_tally_counts_its_window_and_little_more(steps):
    window, now, kept, events = minutes(240), START, [], []
    for wait, count in steps:
        now += minutes(wait)
        kept = sliding_window.counted(kept, count, window, now)
        events.append((now, count))
        least = sum(n for then, n in events if now - then < window)
        most = sum(n for then, n in events if now - then <= window + window / 24)
        assert least <= sliding_window.total(kept, window, now) <= most
        assert len(kept) <= 26
