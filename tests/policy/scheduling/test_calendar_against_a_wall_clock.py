"""The oracle watches a clock for three years, and starts a run when it is first reached."""

from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import accumulate, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.policy.scheduling.calendar import Frequency, Recurrence, next_run, runs_after

STEP, DAY = timedelta(minutes=15), timedelta(days=1)
FIRST_DAY, DAYS = date(2026, 1, 7), 3 * 365
BEGIN = datetime(2026, 1, 1, tzinfo=UTC)
END = BEGIN + DAYS * DAY
ZONES = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]


@cache
def latest_shown(zone):
    """For each step of real time, the latest time that the clock has shown so far."""
    moments = (BEGIN + n * STEP for n in range((END - BEGIN) // STEP))
    return list(accumulate((m.astimezone(zone).replace(tzinfo=None) for m in moments), max))


def runs_on(rule, day):
    monday = FIRST_DAY - FIRST_DAY.weekday() * DAY
    return {
        "daily": (day - FIRST_DAY).days % rule.every == 0,
        "weekly": day.weekday() in rule.weekdays and (day - monday).days // 7 % rule.every == 0,
        "monthly": day.month in rule.months
        and (day.day == rule.day or (day.day < rule.day and (day + DAY).day == 1)),
        "cron": day.weekday() in rule.weekdays,
    }[rule.frequency]


def oracle(rule):
    offsets = [n * STEP for n in range(rule.repeat_for // STEP)]
    offsets = [o for o in offsets if not o % (rule.repeat_every or DAY)]
    days = [day for n in range(DAYS) if runs_on(rule, day := FIRST_DAY + n * DAY)]
    walls = (datetime.combine(day, rule.start) + offset for day in days for offset in offsets)
    reached = {BEGIN + bisect_left(latest_shown(rule.zone), wall) * STEP for wall in walls}
    return sorted(reached - {END})


@st.composite
def rules(draw, zone):
    frequency = draw(st.sampled_from(Frequency))
    start = time(draw(st.sampled_from([0, 1, 2, 3, 23])), draw(st.sampled_from([0, 15, 30, 45])))
    weekdays = frozenset(draw(st.sets(st.integers(0, 6), max_size=2))) | {6}  # clocks change then
    repeats = frequency != Frequency.CRON and draw(st.booleans())
    return Recurrence(
        frequency,
        ZoneInfo(zone),
        FIRST_DAY,
        start,
        every=draw(st.integers(1, 3)),
        weekdays=weekdays,
        day=draw(st.integers(25, 31)),
        months=frozenset(draw(st.sets(st.integers(1, 12), min_size=1))),
        cron=f"{start.minute} {start.hour} * * {','.join(str(day + 1) for day in weekdays)}",
        repeat_every=draw(st.integers(1, 9)) * STEP if repeats else None,
        repeat_for=draw(st.sampled_from([10, 12, 16])) * STEP if repeats else DAY,
    )


@pytest.mark.parametrize("zone", ZONES)
@settings(max_examples=25)
@given(data=st.data())
def test_no_run_is_missed_or_doubled(zone, data):
    rule, late = data.draw(rules(zone)), timedelta(seconds=data.draw(st.integers(0, 899)))
    expected = oracle(rule)
    assert list(takewhile(lambda run: run < END, runs_after(rule, BEGIN))) == expected
    # As the tick does it: each run is found anew, a little after the one before.
    assert [next_run(rule, run + late) for run in expected[:-1]] == expected[1:]
