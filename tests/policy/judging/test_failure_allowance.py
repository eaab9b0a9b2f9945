from datetime import UTC, datetime, timedelta

import pytest

from jobs.engine.documents.canonicals import chosen
from jobs.policy.judging.failure_allowance import Allowance
from jobs.policy.scope.chains import follow

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("crawls", "days", "used_up"), [(10, 10, True), (9, 99, False), (99, 9, False)]
)
def test_the_allowance_needs_both_crawls_and_days(crawls, days, used_up):
    assert Allowance().used_up(crawls, NOW - timedelta(days=days), NOW) is used_up


@pytest.mark.parametrize(
    ("canonicals", "indexable", "choice"),
    [
        ({"c": "b", "b": "d"}, "bcd", "d"),
        ({"c": "b", "b": "d"}, "bc", "b"),
        ({"c": "d", "d": "b", "b": "c"}, "bcd", "b"),
        ({"c": "e", "e": "d", "d": "e"}, "cde", "d"),
        ({"c": "e", "e": "d", "d": "e"}, "c", "c"),
    ],
)
def test_the_choice_among_canonical_pages(canonicals, indexable, choice):
    assert chosen(follow("c", canonicals.get), indexable.__contains__, str) == choice
