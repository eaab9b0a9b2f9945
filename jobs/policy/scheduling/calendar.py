"""When schedules run and windows are open.

Everything is worked out on the wall clock of the schedule's zone, and placed in real time last. So
a time that a clock change skips runs right after the gap, and a repeated one runs once.
"""

from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from functools import cache
from itertools import count, takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
MOST_EVERY = 365
_CRON_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_CRON_HINT = "Give minute, hour, day of month, month and day of week, such as 30 2 * * 1-5."


class Frequency(StrEnum):
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    CRON = "cron"


class CalendarError(ValueError):
    """The message says what to type instead."""


@dataclass(frozen=True)
class Recurrence:
    """`every` counts days or weeks from `first_day`. Monday is weekday 0."""

    frequency: Frequency
    zone: ZoneInfo
    first_day: date
    start: time = time()
    every: int = 1
    weekdays: frozenset[int] = frozenset()
    day: int = 1
    months: frozenset[int] = frozenset()
    cron: str = ""
    repeat_every: timedelta | None = None
    repeat_for: timedelta = DAY


@dataclass(frozen=True)
class Window:
    """Open from each of `opens` until the clock next shows `end`."""

    opens: Recurrence
    end: time


class Span(NamedTuple):
    start: datetime
    end: datetime


@cache
def zone_names() -> dict[str, str]:
    """The names of all time zones, keyed by their lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def read_zone(text: str) -> str:
    typed = "_".join(text.lower().split())
    if typed in zone_names():
        return zone_names()[typed]
    alike = [name for lower, name in zone_names().items() if lower.endswith(f"/{typed}")]
    hint = f"Did you mean {alike[0]}?" if alike else "Give a name such as Europe/Berlin or UTC."
    raise CalendarError(f"There is no time zone “{text.strip()[:60]}”. {hint}")


def _lacks_only_its_day(expression: str, now: datetime) -> bool:
    """Whether a refused cron expression names the 30th or 31st, and would do with the 1st."""
    minute, hour, day, month, weekday = expression.split()
    try:
        CronSim(f"{minute} {hour} 1 {month} {weekday}", now.replace(tzinfo=None))
    except CronSimError:
        return False
    return day in ("30", "31")


def read_cron(text: str, now: datetime) -> str:
    expression = " ".join(text.split())
    expression = _CRON_NAMES.get(expression.lower(), expression)
    if len(expression.split()) != 5:
        raise CalendarError(f"Cron has five fields, not {len(expression.split())}. {_CRON_HINT}")
    try:
        next(CronSim(expression, now.replace(tzinfo=None)))
    except CronSimError as error:
        if _lacks_only_its_day(expression, now):
            raise CalendarError("Its months have no such day, so it can never run.") from None
        ranges = "A range must rise (write 22-23,0-2 or 6,0), and “any” is *."
        raise CalendarError(f"{error}. {_CRON_HINT} {ranges}") from None
    except StopIteration:
        raise CalendarError("No day matches it, so it can never run.") from None
    return expression


def runs_after(recurrence: Recurrence, moment: datetime) -> Iterator[datetime]:
    """The times of the runs after `moment`: in UTC, in order, and each only once."""
    for wall in _walls_after(recurrence, _wall(moment, recurrence.zone)):
        if (run := _placed(wall, recurrence.zone)) > moment:
            yield (moment := run)


def next_run(recurrence: Recurrence, moment: datetime) -> datetime | None:
    return next(runs_after(recurrence, moment), None)


def spans_after(window: Window, moment: datetime) -> Iterator[Span]:
    """The window's open times that end after `moment`, in order. The first may have begun."""
    zone = window.opens.zone
    for opens in _walls_after(window.opens, _wall(moment, zone) - DAY):
        closes = datetime.combine(opens, window.end)
        closes += DAY if closes <= opens else timedelta()
        span = Span(_placed(opens, zone), _placed(closes, zone))
        if span.end > max(moment, span.start):
            yield span


def first_day_from(rule: Recurrence | Window, now: datetime) -> date:
    """The first day of a schedule that holds from now on: today, in the schedule's zone.

    It is yesterday if yesterday's window or repeats are still going on, unless the schedule counts
    days or weeks from its first day.
    """
    recurrence = rule.opens if isinstance(rule, Window) else rule
    today = now.astimezone(recurrence.zone).date()
    if recurrence.every > 1 and recurrence.frequency in (Frequency.DAILY, Frequency.WEEKLY):
        return today

    def first(day: date) -> Span | datetime | None:
        begun = replace(recurrence, first_day=day)
        if isinstance(rule, Window):
            return next(spans_after(Window(begun, rule.end), now), None)
        return next_run(begun, now)

    return today if first(today) == first(today - DAY) else today - DAY


def open_spans(windows: Sequence[Window], start: datetime, end: datetime) -> list[Span]:
    """When one window or another is open between two moments."""
    merged: list[Span] = []
    for span in sorted(
        span
        for window in windows
        for span in takewhile(lambda span: span.start < end, spans_after(window, start))
    ):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return [Span(max(span.start, start), min(span.end, end)) for span in merged]


def window_at(windows: Sequence[Window], now: datetime) -> tuple[bool, datetime | None]:
    """Whether a job may run, and when to ask again. A job with no window always may."""
    spans = [span for window in windows if (span := next(spans_after(window, now), None))]
    if ends := [span.end for span in spans if span.start <= now]:
        return True, max(ends)
    return not windows, min((span.start for span in spans), default=None)


def _walls_after(recurrence: Recurrence, wall: datetime) -> Iterator[datetime]:
    if recurrence.frequency == Frequency.CRON:
        eve = datetime.combine(recurrence.first_day, time()) - timedelta(seconds=1)
        yield from CronSim(recurrence.cron, max(wall, eve))
        return
    step = recurrence.repeat_every or recurrence.repeat_for
    # Yesterday's repeats may run past midnight.
    for day in _days_from(recurrence, max(wall.date() - DAY, recurrence.first_day)):
        first = datetime.combine(day, recurrence.start)
        offset = step * max((wall - first) // step + 1, 0)
        while offset < recurrence.repeat_for:
            yield first + offset
            offset += step


def _days_from(recurrence: Recurrence, day: date) -> Iterator[date]:
    if _names_no_day(recurrence):
        return
    for ordinal in count(day.toordinal()):
        if _runs_on(recurrence, day := date.fromordinal(ordinal)):
            yield day


def _names_no_day(recurrence: Recurrence) -> bool:
    if recurrence.frequency == Frequency.WEEKLY:
        return not recurrence.weekdays
    return recurrence.frequency == Frequency.MONTHLY and not recurrence.months


def _runs_on(recurrence: Recurrence, day: date) -> bool:
    days = (day - recurrence.first_day).days
    if recurrence.frequency == Frequency.DAILY:
        return days % recurrence.every == 0
    if recurrence.frequency == Frequency.WEEKLY:
        weeks = (days + recurrence.first_day.weekday()) // 7
        return day.weekday() in recurrence.weekdays and weeks % recurrence.every == 0
    last = monthrange(day.year, day.month)[1]
    return day.month in recurrence.months and day.day == min(recurrence.day, last)


def _wall(moment: datetime, zone: ZoneInfo) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None, fold=0)


def _placed(wall: datetime, zone: ZoneInfo) -> datetime:
    """The first moment at which the zone's clock shows this time, or has jumped past it."""
    moment = wall.replace(tzinfo=zone, fold=0).astimezone(UTC)
    # For a time that a clock change skips, `moment` is too late by up to the length of the gap.
    while _wall(moment - MINUTE, zone) >= wall and _wall(moment, zone) != wall:
        moment -= MINUTE
    return moment
