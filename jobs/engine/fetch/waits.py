"""Why a request cannot be made now, as a value that the one who asked decides what to do with."""

from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from django.conf import settings

from jobs.engine.fetch.quota_reservations import UsedUp

# A host that must wait longer than this is let go, and holds no worker meanwhile.
LONGEST_WAIT = timedelta(seconds=2)


def last_resort_seconds() -> float:
    """When a request is cut off, unless the connector has ended it with a reason of its own."""
    return settings.LIMITS.fetch_seconds + 1


class WaitCause(Enum):
    PACE = auto()  # the delay between requests, or a login that is being checked
    RULE = auto()  # a pause, a round or a quota: no fault of the host's
    RETRY_AFTER = auto()  # the host has asked for it
    LEASE = auto()  # the worker may have lost the host to another


class Wait(NamedTuple):
    """`waits_for` completes the sentence "Waiting for …"."""

    cause: WaitCause
    until: datetime
    waits_for: str = ""


class Postponed(BaseException):
    """The request was not made, and its document stays due. Without `wait`, nothing is new.

    Like a cancellation it is no Exception, so a connector's error handling lets it through.
    """

    def __init__(self, wait: Wait | None = None) -> None:
        self.wait = wait


class OverQuota(Postponed):
    def __init__(self, used_up: UsedUp) -> None:
        super().__init__(Wait(WaitCause.RULE, used_up.until, used_up.waits_for))
        self.line = used_up.line
