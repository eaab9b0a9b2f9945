"""The causes for which a request must wait, and the exceptions that postpone its document."""

from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from django.conf import settings

from jobs.engine.fetch.quota_reservations import UsedUp

# A host that must wait longer than this is released, so that it does not occupy a worker.
LONGEST_WAIT = timedelta(seconds=2)


def last_resort_seconds() -> float:
    """The timeout of last resort: a second after the connector's own, which has a better reason."""
    return settings.LIMITS.fetch_seconds + 1


class WaitCause(Enum):
    PACE = auto()  # the delay between requests, or a login that is being checked
    RULE = auto()  # a pause, a round or a quota: no fault of the host's
    RETRY_AFTER = auto()  # the server sent Retry-After
    LEASE = auto()  # the worker may have lost the host to another


class Wait(NamedTuple):
    """`waits_for` completes the sentence "Waiting for …"."""

    cause: WaitCause
    until: datetime
    waits_for: str = ""


def login_wait(now: datetime) -> Wait:
    """For a source whose credentials have been refused, or are being checked."""
    return Wait(WaitCause.PACE, now + LONGEST_WAIT, "its login")


class Postponed(BaseException):
    """The request was not made, and its document stays due.

    `wait` is None if the queue already knows why. Like a cancellation, this is not an Exception, so
    that a connector's error handling lets it through.
    """

    def __init__(self, wait: Wait | None = None) -> None:
        self.wait = wait


class OverQuota(Postponed):
    def __init__(self, used_up: UsedUp) -> None:
        super().__init__(Wait(WaitCause.RULE, used_up.until, used_up.waits_for))
        self.line = used_up.line
