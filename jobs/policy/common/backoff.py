"""Retry back-off: how long to wait after a fetch, an output or an alert channel has failed."""

from datetime import datetime, timedelta

TRIES = 3

_FIRST_SECONDS = 0.5
_LONGEST = timedelta(minutes=1)
_LONGEST_ASKED = timedelta(hours=1)
_LONGEST_POSTPONEMENT = timedelta(minutes=15)


def next_attempt(failures: int, asked: datetime | None, now: datetime) -> datetime:
    """When to try a failing output or alert channel again. The wait doubles with each failure.

    `failures` counts those in a row, including this one. `asked` is the time that the server gave
    in Retry-After.
    """
    wait = min(timedelta(seconds=_FIRST_SECONDS * 2 ** min(failures - 1, 16)), _LONGEST)
    return max(now + wait, min(asked or now, now + _LONGEST_ASKED))


def postponed_until(postponements: int, now: datetime) -> datetime:
    """When to resend one document that failed while its output works.

    `postponements`: how often the document has been put off before.
    """
    return now + min(timedelta(seconds=2 ** min(postponements + 1, 16)), _LONGEST_POSTPONEMENT)


def next_try(tries: int, wait: float, now: datetime) -> datetime | None:
    """When to fetch a document again after `tries` failures in this crawl. None: give up."""
    return now + timedelta(seconds=wait * tries) if tries < TRIES else None
