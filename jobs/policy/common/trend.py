"""A source's trend: its counts of documents after each of its last crawls."""

from collections.abc import Sequence
from typing import NamedTuple

MOST_POINTS = 20
_DAY = 86_400


class TrendPoint(NamedTuple):
    """`at` is a timestamp. `is_final`: that crawl had ended."""

    at: int
    crawl: int
    is_final: bool
    indexed: int
    failed: int


def extended(points: Sequence[TrendPoint], new: TrendPoint) -> list[TrendPoint]:
    """A crawl under way keeps one point a day, so a continuous one has a trend too."""
    if not points:
        return [new]
    last = points[-1]
    if last[1:] == new[1:] and (last.is_final or last.at // _DAY == new.at // _DAY):
        return list(points)
    is_replaced = not last.is_final and last.crawl == new.crawl
    is_replaced &= last.at // _DAY == new.at // _DAY
    return [*(points[:-1] if is_replaced else points), new][-MOST_POINTS:]
