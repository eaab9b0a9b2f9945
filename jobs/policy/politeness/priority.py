"""Who goes first where jobs compete. A low priority gets less, and never nothing."""

from datetime import datetime
from enum import IntEnum
from math import inf


class Priority(IntEnum):
    """The value is a job's share against the others'."""

    LOW = 1
    NORMAL = 3
    HIGH = 9


def claim(priority: int, served_at: datetime | None, now: datetime) -> float:
    """The highest claim is served next. It grows with waiting, so every job's time comes."""
    return inf if served_at is None else priority * (now - served_at).total_seconds()


def cost(priority: int, requests: int = 1) -> float:
    """What requests to a shared host cost a job. The job that has spent least asks next."""
    return requests / priority


def rejoining(spent: float, most_spent: float) -> float:
    """A job cannot save up for the time that it had no work on the host."""
    return max(spent, most_spent - cost(Priority.LOW))
