"""When a continuous job looks at a document again."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from jobs.policy.common.durations import LONGEST, exactly, roughly
from jobs.policy.scheduling.check_budget import Allotment, Terms
from jobs.policy.scheduling.check_history import ChangeHistory

DEFAULT_MINIMUM = timedelta(hours=1)
DEFAULT_MAXIMUM = timedelta(days=7)
DEFAULT_RESEED = timedelta(hours=1)
SHORTEST_TTL = timedelta(minutes=15)


@dataclass(frozen=True)
class Intervals:
    """With no `minimum`, documents are not rechecked. With no `maximum`, there is no cap."""

    minimum: timedelta | None = DEFAULT_MINIMUM
    maximum: timedelta | None = DEFAULT_MAXIMUM
    reseed: timedelta = DEFAULT_RESEED
    expiry: timedelta | None = None
    checks_a_day: int | None = None

    @cached_property
    def terms(self) -> Terms | None:
        return Terms(self.checks_a_day, self.minimum, self.maximum) if self.minimum else None

    @property
    def cycle(self) -> timedelta:
        """How long a lost link stays in force, and how far back the brake counts."""
        return self.maximum or DEFAULT_MAXIMUM

    def capped(self, interval: timedelta) -> timedelta:
        return min(interval, self.maximum or LONGEST)


@dataclass(frozen=True)
class Bounds:
    """What the site says about a document's next check: not before `lower`, not after `upper`."""

    lower: datetime | None = None
    upper: datetime | None = None


class NextCheck(NamedTuple):
    at: datetime | None
    reason: str


def interval_errors(intervals: Intervals) -> dict[str, str]:
    """What is wrong with the intervals, as a message for the name of each one at fault."""
    errors, minimum = {}, intervals.minimum
    if minimum and intervals.maximum and intervals.maximum < minimum:
        errors["maximum"] = (
            f"The maximum interval ({exactly(intervals.maximum)}) is below the minimum "
            f"({exactly(minimum)})."
        )
    if intervals.checks_a_day and minimum is None:
        errors["minimum"] = "A budget of checks needs a minimum interval."
    return errors


def cache_bounds(fresh_until: datetime | None, intervals: Intervals, now: datetime) -> Bounds:
    """A cache lifetime, cut to the maximum interval, is a lower bound."""
    if fresh_until is None or fresh_until <= now:
        return Bounds()
    return Bounds(lower=now + intervals.capped(fresh_until - now))


def feed_bounds(ttl: timedelta, now: datetime) -> Bounds:
    at = now + min(max(ttl, SHORTEST_TTL), LONGEST)
    return Bounds(at, at)


def next_check(
    history: ChangeHistory, intervals: Intervals, bounds: Bounds, allotted: Allotment | None = None
) -> NextCheck:
    """When to look at a document again after its last check, and why then."""
    if allotted:
        planned = NextCheck(history.last_check + allotted.interval, allotted.reason)
    else:
        planned = _by_its_changes(history, intervals)
    if bounds.lower and (planned.at is None or planned.at < bounds.lower):
        wait = roughly(bounds.lower - history.last_check)
        planned = NextCheck(bounds.lower, f"the site says that it will not change for {wait}")
    if bounds.upper and (planned.at is None or planned.at > bounds.upper):
        wait = roughly(bounds.upper - history.last_check)
        planned = NextCheck(bounds.upper, f"the site asks for a check after {wait}")
    return planned


def _by_its_changes(history: ChangeHistory, intervals: Intervals) -> NextCheck:
    if intervals.minimum is None:
        return NextCheck(None, "the job has no minimum interval, so it does not recheck")
    average = history.average
    reason = f"{exactly(intervals.minimum)} minimum + "
    reason += f"{roughly(average)} average" if average else "no average yet"
    interval = intervals.capped(intervals.minimum + average)
    if interval < intervals.minimum + average:
        reason += f", cut to the {exactly(interval)} maximum"
    return NextCheck(history.last_check + interval, reason)


def after_failures(count: int, intervals: Intervals, now: datetime) -> NextCheck:
    """A failure says nothing of how often a document changes, so it has a back-off of its own."""
    first = intervals.minimum or intervals.reseed
    wait = timedelta(
        seconds=min(
            first.total_seconds() * 2 ** min(count - 1, 30), intervals.cycle.total_seconds()
        )
    )
    times = "once" if count == 1 else f"{count} times in a row, and each failure doubles the wait"
    times += " up to this" if count > 1 and wait == intervals.cycle else ""
    return NextCheck(now + wait, f"{exactly(wait)}, as it has failed {times}")


def reseeded(planned: NextCheck, intervals: Intervals, now: datetime) -> NextCheck:
    """A start address is checked at least every reseed interval, whatever its bounds."""
    if planned.at is not None and planned.at <= now + intervals.reseed:
        return planned
    reason = f"{exactly(intervals.reseed)}, the reseed interval for start addresses"
    return NextCheck(now + intervals.reseed, reason)
