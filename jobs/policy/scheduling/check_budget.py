"""Spending a number of checks a day where they buy the most freshness.

This follows Cho and Garcia-Molina, "Effective Page Refresh Policies for Web Crawlers". A page with
the rate r that is checked every t days is fresh for (1 - exp(-rt)) / rt of the time. The sum over
all pages is highest when one more check a day would add the same to each: the *price*. For a page
that changes very fast, no check is worth that. Since rates are only estimated, a check's worth is
averaged over the rates that the page may have. Times are in days.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from jobs.policy.common.durations import LONGEST, roughly
from jobs.policy.scheduling import change_rates
from jobs.policy.scheduling.change_rates import SECONDS_A_DAY, Belief, Gap, Weights

_STEP = 1.25
_CURVE_POINTS = 14


def days(length: timedelta) -> float:
    return length.total_seconds() / SECONDS_A_DAY


def freshness(belief: Belief, interval: float) -> float:
    return sum(
        chance * (-math.expm1(-rate * interval) / (rate * interval) if rate else 1)
        for rate, chance in belief
    )


class CheckValue:
    """What one page's checks are worth, at each interval from the shortest to the longest."""

    def __init__(self, belief: Belief, shortest: float, longest: float) -> None:
        self.belief = belief
        steps = max(math.ceil(math.log(longest / shortest, _STEP)), 1)
        self._shortest, self._ratio = shortest, (longest / shortest) ** (1 / steps)
        changing = [(rate, chance / rate) for rate, chance in belief if rate]
        self._worths = [
            sum(w * (-math.expm1(-r * t) - r * t * math.exp(-r * t)) for r, w in changing)
            for t in (shortest * self._ratio**step for step in range(steps + 1))
        ]

    def interval(self, price: float) -> float:
        worths = self._worths
        step: float = (above := bisect_left(worths, price))
        if above == len(worths):
            step -= 1
        elif above:
            step -= (worths[above] - price) / (worths[above] - worths[above - 1])
        return self._shortest * self._ratio**step


def price_for(demands: Sequence[CheckValue], checks: float) -> float:
    """The lowest price, if there is one, at which the pages need at most `checks` a day."""
    low, high = 1e-18, 1e6
    for _ in range(26):
        price = math.sqrt(low * high)
        is_over = sum(1 / demand.interval(price) for demand in demands) > checks
        low, high = (price, high) if is_over else (low, price)
    return high


@dataclass(frozen=True)
class Terms:
    """The budget's settings. Without `checks`, there is no budget, and `recrawl` sets intervals."""

    checks: int | None
    minimum: timedelta
    maximum: timedelta | None

    @property
    def range(self) -> tuple[float, float]:
        return days(self.minimum), days(self.maximum or LONGEST)

    @cached_property
    def rates(self) -> list[float]:
        return change_rates.rates_for(*self.range)


class BudgetPlan(NamedTuple):
    """The price of a check and the priors of the rates, which give any document its interval."""

    price: float
    expected: Mapping[str, Weights]


class SampledPage(NamedTuple):
    """A page in a sample of a job's pages.

    `interval` is its present interval. `is_fixed`: no plan can change that interval. `stands_for`:
    how many of the job's pages it represents.
    """

    address: str
    gaps: Sequence[Gap]
    interval: float = 1
    is_fixed: bool = False
    stands_for: float = 1


class Point(NamedTuple):
    checks: float
    freshness: float


class BudgetSample:
    """Plans a budget from a sample of pages. All that are not fixed must have equal weight."""

    def __init__(self, pages: Sequence[SampledPage], terms: Terms) -> None:
        self._terms, self._pages = terms, pages
        evidence = [(p.address, change_rates.likelihoods(p.gaps, terms.rates)) for p in pages]
        expected = change_rates.learn(evidence, len(terms.rates))
        self._demands = [
            CheckValue(_belief(address, likelihood, expected, terms), *terms.range)
            for address, likelihood in evidence
        ]
        self._free = [d for d, page in zip(self._demands, pages, strict=True) if not page.is_fixed]
        self._fixed = sum(page.stands_for / page.interval for page in pages if page.is_fixed)
        self._each = next((page.stands_for for page in pages if not page.is_fixed), 1)
        self.plan = BudgetPlan(self._price(terms.checks or 0), expected)

    @property
    def present(self) -> Point:
        if self._terms.checks:
            return self._at(self.plan.price)
        return self._point(page.interval for page in self._pages)

    def curve(self) -> list[Point]:
        """Freshness for a range of budgets: from the least possible to three times the present."""
        least, present = self._at(math.inf).checks, self.present.checks
        span, last = max(3 * present - least, 0), _CURVE_POINTS - 1
        wanted = [least + span * (n / last) ** 2 for n in range(_CURVE_POINTS)]
        return sorted({self._at(self._price(checks)) for checks in (*wanted, present * 1.000001)})

    def _price(self, checks: float) -> float:
        return price_for(self._free, (checks - self._fixed) / self._each)

    def _at(self, price: float) -> Point:
        return self._point(
            page.interval if page.is_fixed else demand.interval(price)
            for page, demand in zip(self._pages, self._demands, strict=True)
        )

    def _point(self, intervals: Iterable[float]) -> Point:
        rows = list(zip(self._pages, self._demands, intervals, strict=True))
        fresh = sum(page.stands_for * freshness(demand.belief, t) for page, demand, t in rows)
        checks = sum(page.stands_for / t for page, _, t in rows)
        return Point(checks, fresh / sum(page.stands_for for page in self._pages))


def _belief(
    address: str, likelihood: Weights, expected: Mapping[str, Weights], terms: Terms
) -> Belief:
    return change_rates.belief(terms.rates, change_rates.expected_of(address, expected), likelihood)


class Allotment(NamedTuple):
    interval: timedelta
    reason: str


def allot(
    page: SampledPage, terms: Terms, plan: BudgetPlan | None, documents: int, lot: float
) -> Allotment:
    """A page's interval under the budget, with the reason.

    `lot`, from 0 to 1, spreads out the first rechecks of pages that were found together.
    """
    (shortest, longest), checks = terms.range, terms.checks or 1
    reason = f"its share of {checks:,} checks a day"
    if plan is None:
        interval = min(documents / checks, longest)
    else:
        likelihood = change_rates.likelihoods(page.gaps, terms.rates)
        belief = _belief(page.address, likelihood, plan.expected, terms)
        interval = CheckValue(belief, shortest, longest).interval(plan.price)
        reason += f", as {_told(belief, page, interval)}"
    interval = max(interval * (1 if page.gaps else lot), shortest)
    return Allotment(min(timedelta(days=interval), terms.maximum or LONGEST), reason)


def _told(belief: Belief, page: SampledPage, interval: float) -> str:
    rate = change_rates.typical_rate(belief)
    if not page.gaps:
        return "its neighbours are all there is to go by"
    if not any(gap.has_changed for gap in page.gaps) or not rate:
        return "it has not been seen to change"
    if rate * interval > 10:
        return "it changes too often for more checks to keep it fresh"
    return f"it seems to change about every {roughly(timedelta(days=1 / rate))}"
