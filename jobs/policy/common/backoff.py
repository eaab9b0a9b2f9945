"""How long to leave alone an output or an alert channel that has failed."""

from datetime import datetime, timedelta

TRIES = 3

_FIRST_SECONDS = 0.5
_LONGEST = timedelta(minutes=1)
_LONGEST_ASKED = timedelta(hours=1)
_LONGEST_POSTPONEMENT = timedelta(minutes=15)


def next_attempt(failures: int, asked: datetime | None, now: datetime) -> datetime:
    """`failures`: in a row, with this one. `asked`: the time that its Retry-After gave."""
    wait = min(timedelta(seconds=_FIRST_SECONDS * 2 ** min(failures - 1, 16)), _LONGEST)
    return max(now + wait, min(asked or now, now + _LONGEST_ASKED))


def postponed_until(postponements: int, now: datetime) -> datetime:
    """For one document that fails while its output works. `postponements`: the earlier ones."""
    return now + min(timedelta(seconds=2 ** min(postponements + 1, 16)), _LONGEST_POSTPONEMENT)


def next_try(tries: int, wait: float, now: datetime) -> datetime | None:
    """When to try again after `tries` failures in this crawl, or None if that was the last."""
    return now + timedelta(seconds=wait * tries) if tries < TRIES else None
