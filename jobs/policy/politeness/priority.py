"""Who goes first where jobs compete. A low priority gets less, and never nothing."""

from datetime import datetime
from enum import IntEnum
from math import inf


class Priority(IntEnum):
    """The value is a weight: a job gets turns and requests in proportion to it."""

    LOW = 1
    NORMAL = 3
    HIGH = 9


def claim(priority: int, served_at: datetime | None, now: datetime) -> float:
    """A job's claim to the next turn. The highest wins, and it grows while the job waits."""
    return inf if served_at is None else priority * (now - served_at).total_seconds()


def cost(priority: int, requests: int = 1) -> float:
    """What requests to a shared host cost a job. The job that has spent least asks next."""
    return requests / priority


def rejoining(spent: float, most_spent: float) -> float:
    """What a job counts as having spent when it returns to a host.

    It is brought close to the busiest job, so that an idle time earns it no long run of requests.
    """
    return max(spent, most_spent - cost(Priority.LOW))
