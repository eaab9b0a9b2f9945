from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from jobs.policy.scheduling import overrun
from jobs.policy.scheduling.calendar import (
    CalendarError,
    Frequency,
    Recurrence,
    Window,
    read_cron,
    read_zone,
    runs_after,
    window_at,
)
from jobs.policy.scheduling.schedule_sentences import sentence

BERLIN = ZoneInfo("Europe/Berlin")
HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)
YEAR = frozenset(range(1, 13))


def rule(frequency="daily", start="02:30", **fields):
    return Recurrence(
        Frequency(frequency), BERLIN, date(2026, 1, 1), time.fromisoformat(start), **fields
    )


def local(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).astimezone(UTC)


@pytest.mark.parametrize(
    ("recurrence", "after", "expected"),
    [
        (rule(), "2026-03-28", "03-28 02:30 CET, 03-29 03:00 CEST, 03-30 02:30 CEST"),
        (rule(), "2026-10-24", "10-24 02:30 CEST, 10-25 02:30 CEST, 10-26 02:30 CET"),
        (rule("cron", cron="30 2 * * *"), "2026-03-29", "03-29 03:00 CEST, 03-30 02:30 CEST"),
        (rule("cron", cron="30 2 * * *"), "2026-10-25", "10-25 02:30 CEST, 10-26 02:30 CET"),
        (
            rule("monthly", day=31, months=YEAR),
            "2028-01-01",
            "01-31 02:30 CET, 02-29 02:30 CET, 03-31 02:30 CEST, 04-30 02:30 CEST",
        ),
        (rule("monthly", day=30, months={2}), "2026-01-01", "02-28 02:30 CET"),
        (rule(every=3), "2025-06-01", "01-01 02:30 CET, 01-04 02:30 CET"),
        (
            rule("weekly", every=2, weekdays={0, 4}),
            "2026-01-01",
            "01-02 02:30 CET, 01-12 02:30 CET, 01-16 02:30 CET",
        ),
        (
            rule(start="23:00", repeat_every=45 * MINUTE, repeat_for=135 * MINUTE),
            "2026-01-01",
            "01-01 23:00 CET, 01-01 23:45 CET, 01-02 00:30 CET, 01-02 23:00 CET",
        ),
    ],
)
def test_worked_values(recurrence, after, expected):
    runs = islice(runs_after(recurrence, local(after)), expected.count(",") + 1)
    assert ", ".join(f"{run.astimezone(BERLIN):%m-%d %H:%M %Z}" for run in runs) == expected


NIGHT = Window(rule(start="22:00"), time(6))


@pytest.mark.parametrize(
    ("now", "is_open", "until"),
    [
        ("2026-01-05 21:59", False, "2026-01-05 22:00"),
        ("2026-01-05 22:00", True, "2026-01-06 06:00"),
        ("2026-01-06 05:59", True, "2026-01-06 06:00"),
        ("2026-01-06 06:00", False, "2026-01-06 22:00"),
        ("2026-03-29 04:00", True, "2026-03-29 06:00"),
    ],
)
def test_a_window_may_cross_midnight(now, is_open, until):
    assert window_at([NIGHT], local(now)) == (is_open, local(until))


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        (rule(), "Every day at 02:30"),
        (rule("weekly", weekdays={0, 1, 2, 3, 4}), "Every Monday to Friday at 02:30"),
        (rule("weekly", every=2, weekdays={0, 5}), "Every 2 weeks on Monday and Saturday at 02:30"),
        (rule("monthly", day=31, months={1, 7}), "On the last day of January and July at 02:30"),
        (
            rule(repeat_every=15 * MINUTE, repeat_for=8 * HOUR),
            "Every day from 02:30, every 15 min for 8 h",
        ),
        (NIGHT, "Every day from 22:00 to 06:00 the next day"),
    ],
)
def test_a_schedule_reads_as_a_sentence(schedule, words):
    assert sentence(schedule) == f"{words} (Europe/Berlin)"


def test_zones_and_cron_are_read_as_typed():
    assert read_zone(" america/new york ") == "America/New_York"
    assert read_cron(" @Daily ", local("2026-01-01")) == "0 0 * * *"
    with pytest.raises(CalendarError, match="Did you mean Europe/Berlin"):
        read_zone("Berlin")
    with pytest.raises(CalendarError, match="no time zone"):
        read_zone("../../etc/passwd")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("* * * *", "five fields, not 4"),
        ("61 * * * *", "Bad minute"),
        ("*/0 * * * *", "Bad minute"),
        ("² * * * *", "Bad minute"),
        ("9" * 150 + " * * * *", "Bad minute"),
        ("0 0 30 2 *", "can never run"),
        ("0 0 31 4,6 *", "can never run"),
    ],
)
def test_bad_cron_is_refused_with_its_cause(text, cause):
    with pytest.raises(CalendarError, match=cause):
        read_cron(text, local("2026-01-01"))


def test_a_crawl_that_will_not_fit_is_warned_of():
    now, long = local("2026-01-05"), overrun.Estimate(9 * HOUR, "It takes 9 h.")
    assert overrun.start_warning(rule(), [], long, now) == ""
    assert "only 1 h between" in overrun.start_warning(rule(repeat_every=HOUR), [], long, now)
    assert "only 8 h of open window" in overrun.start_warning(rule(), [NIGHT], long, now)
    assert "may need 2 of them" in overrun.window_warning([NIGHT], long, now)
    assert overrun.window_warning([NIGHT, Window(rule(start="05:00"), time(8))], long, now) == ""
