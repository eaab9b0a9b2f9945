import random
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.scheduling import change_rates, check_budget
from jobs.policy.scheduling.change_rates import Gap
from jobs.policy.scheduling.check_budget import BudgetSample, CheckValue, SampledPage, Terms, allot

TERMS = Terms(30, timedelta(hours=1), timedelta(days=30))


def test_cho_and_garcia_molinas_example():
    demands = [CheckValue([(rate, 1)], 0.01, 10_000) for rate in (1, 2, 3, 4, 5)]
    price = check_budget.price_for(demands, 5)
    checks = [1 / demand.interval(price) for demand in demands]
    assert checks == pytest.approx([1.15, 1.36, 1.35, 1.14, 0], abs=0.015)


@given(st.lists(st.floats(0.01, 5), min_size=2, max_size=2), st.floats(0.2, 8))
def test_no_other_split_of_the_same_checks_is_fresher(rates, checks):
    demands = [CheckValue([(rate, 1)], 0.1, 30) for rate in rates]
    price = check_budget.price_for(demands, checks)
    ours = [1 / demand.interval(price) for demand in demands]

    def freshness(split):
        return sum(
            check_budget.freshness([(r, 1)], 1 / f) for r, f in zip(rates, split, strict=True)
        )

    others = [(n / 100 * sum(ours), (1 - n / 100) * sum(ours)) for n in range(101)]
    best = max((freshness(split) for split in others if min(split) >= 1 / 30), default=0)
    assert sum(ours) <= checks
    assert freshness(ours) > best - 0.002


@pytest.mark.parametrize("rate", [0.2, 1, 3])
def test_changes_between_two_checks_are_allowed_for(rate):
    """Counting the checks that found one would never give more than one a day."""
    dice, rates = random.Random(1), [0.05 * 1.1**n for n in range(60)]
    gaps = [Gap(1, dice.expovariate(rate) < 1) for _ in range(1000)]
    found = change_rates.belief(rates, [1] * 60, change_rates.likelihoods(gaps, rates))
    assert change_rates.typical_rate(found) == pytest.approx(rate, rel=0.15)


def site():
    """Folders whose pages change all the time, every few days, and never."""
    checks = {
        "live": [Gap(0.05, True)] * 19,
        "news": [Gap(2, n % 2 == 0) for n in range(19)],
        "old": [Gap(30, False)] * 10,
    }
    return [
        SampledPage(f"http://a.test/{name}/{n}", checks[name]) for name in checks for n in range(40)
    ]


def test_the_budget_goes_to_pages_that_checks_can_keep_fresh():
    survey = BudgetSample(pages := site(), TERMS)
    live, news, old = (allot(page, TERMS, survey.plan, 120, 1) for page in pages[::40])
    assert (live.interval.days, news.interval.days, old.interval.days) == (30, 1, 30)
    assert "too often" in live.reason
    assert survey.present.checks == pytest.approx(30, rel=0.01)
    freshness = [point.freshness for point in survey.curve()]
    assert freshness == sorted(freshness)
    assert freshness[0] < survey.present.freshness < freshness[-1]


def test_a_new_page_borrows_from_its_neighbours():
    plan = BudgetSample(site(), TERMS).plan
    new = [SampledPage(f"http://a.test/{name}/new", []) for name in ("news", "old")]
    among_news, among_old = (allot(page, TERMS, plan, 120, 1).interval for page in new)
    assert among_news < timedelta(days=2) < timedelta(days=5) < among_old


@pytest.mark.parametrize(("checks", "interval"), [(1, TERMS.maximum), (10**9, TERMS.minimum)])
def test_the_intervals_hold_whatever_the_budget(checks, interval):
    terms, pages = Terms(checks, TERMS.minimum, TERMS.maximum), site()
    for plan in (None, BudgetSample(pages, terms).plan):
        found = allot(pages[50], terms, plan, 120, 1).interval
        assert found.total_seconds() == pytest.approx(interval.total_seconds())
