"""Counting events over a sliding window, in bounded space."""

from datetime import datetime, timedelta

_BUCKETS = 24

Tally = list[list[float]]
"""For each stretch with events: when it ends, and their number."""


def counted(tally: Tally, count: int, window: timedelta, now: datetime) -> Tally:
    """Adds `count` events to the tally, and drops those that have left the window.

    Events are kept in buckets, so one may stay up to a twenty-fourth of the window too long.
    """
    kept = _within(tally, window, now)
    if kept and now.timestamp() < kept[-1][0]:
        return [*kept[:-1], [kept[-1][0], kept[-1][1] + count]]
    return [*kept, [(now + window / _BUCKETS).timestamp(), count]] if count else kept


def total(tally: Tally, window: timedelta, now: datetime) -> int:
    return int(sum(count for _, count in _within(tally, window, now)))


def _within(tally: Tally, window: timedelta, now: datetime) -> Tally:
    return [bucket for bucket in tally if bucket[0] > (now - window).timestamp()]
