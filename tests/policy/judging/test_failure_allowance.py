from datetime import UTC, datetime, timedelta

import pytest

from jobs.policy.judging.failure_allowance import Allowance

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("crawls", "days", "used_up"), [(10, 10, True), (9, 99, False), (99, 9, False)]
)
def test_the_allowance_needs_both_crawls_and_days(crawls, days, used_up):
    assert Allowance().used_up(crawls, NOW - timedelta(days=days), NOW) is used_up
