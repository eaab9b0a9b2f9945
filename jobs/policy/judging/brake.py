"""The brake: when so many documents would be removed that a person must approve it first."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

MANY, SHARE = 25, 0.2
SEVERAL, MOST = 5, 0.75
MEMORY = timedelta(days=7)

_BUCKET_SECONDS = 3600

Highs = list[list[float]]
"""The recent peaks of a job's indexed documents, as [last time reached, count], highest first."""


class BrakeCause(StrEnum):
    MANY = "many"
    MOST = "most"
    DECLINE = "decline"


@dataclass(frozen=True)
class Removals:
    """`count` of the `indexed` documents would be removed.

    `staying` is how many would then be indexed, including new ones. `high` is the most that were
    indexed within `MEMORY`.
    """

    count: int
    indexed: int
    staying: int
    high: int = 0


@dataclass(frozen=True)
class Hold:
    cause: BrakeCause
    reason: str


def brake(removals: Removals) -> Hold | None:
    count, indexed, high = removals.count, removals.indexed, removals.high
    share = f"{count:,} removals from {indexed:,} documents"
    if _is_many(count, indexed):
        return Hold(BrakeCause.MANY, f"{share} are more than {MANY}, and more than {SHARE:.0%}.")
    if count >= SEVERAL and count > MOST * indexed:
        return Hold(BrakeCause.MOST, f"{share} are more than {MOST:.0%}.")
    if count and _is_many(high - removals.staying, high):
        told = f"The source would fall to {removals.staying:,} documents, from {high:,} within "
        return Hold(BrakeCause.DECLINE, f"{told}{MEMORY.days} days.")
    return None


def _is_many(count: int, total: int) -> bool:
    return count > MANY and count > SHARE * total


def noted(highs: Highs, count: int, now: datetime) -> Highs:
    """Adds the present count to the peaks, and drops old ones. At most one an hour is kept."""
    time = now.timestamp()
    kept = [[at, high] for at, high in highs if at > time - MEMORY.total_seconds() and high > count]
    is_same_hour = kept and kept[-1][0] // _BUCKET_SECONDS == time // _BUCKET_SECONDS
    return kept if is_same_hour else [*kept, [time, count]]


def highest(highs: Highs) -> int:
    return int(highs[0][1]) if highs else 0


def lowered(highs: Highs, count: int) -> Highs:
    """Lowers each peak by `count`, as if that many documents had never been indexed."""
    return [[at, high - count] for at, high in highs]
