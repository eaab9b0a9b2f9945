from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.judging.brake import Removals, brake, highest, noted

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("count", "indexed", "high", "cause"),
    [
        (25, 40, 40, None),
        (26, 130, 130, None),
        (26, 129, 129, "many"),
        (4, 4, 4, None),
        (6, 8, 8, None),
        (5, 6, 6, "most"),
        (1, 76, 100, None),
        (1, 75, 100, "decline"),
        (1, 801, 1000, None),
        (0, 10, 100, None),
    ],
)
def test_when_removals_are_held(count, indexed, high, cause):
    held = brake(Removals(count, indexed, indexed - count, high))
    assert (held and held.cause) == cause


@given(st.lists(st.tuples(st.integers(1, 100), st.integers(0, 50)), min_size=1))
def test_the_high_is_the_largest_count_of_seven_days(steps):
    highs, now, seen = [], NOW, []
    for hours, count in steps:
        now += timedelta(hours=hours)
        highs = noted(highs, count, now)
        seen.append((now, count))
    assert highest(highs) == max(count for at, count in seen if now - at < timedelta(days=7))
