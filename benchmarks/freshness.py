"""Freshness for fetches: a year of pages that change at random, under our own policies."""

import heapq
import math
import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.measure import print_table
from jobs.policy.scheduling import check_budget, recrawl
from jobs.policy.scheduling.change_rates import Gap
from jobs.policy.scheduling.check_budget import BudgetSample, CheckValue, Point, SampledPage, Terms
from jobs.policy.scheduling.check_history import RECENT, ChangeHistory

_PAGES, _DAYS, _USUAL_GAP, _SURVEY_EVERY = 600, 365, 7, 14
_HOUR, _MONTH = timedelta(hours=1), timedelta(days=30)
_START = datetime(2026, 1, 1, tzinfo=UTC)
_KEEP_TO_THEIR_FOLDER = 0.7
# The share of the pages for each mean time between changes, in days, give or take a factor of 2.
MIXES = {
    "Intranet": {0.25: 0.05, 2: 0.1, 10: 0.15, 45: 0.2, 200: 0.2, math.inf: 0.3},
    "Busy site": {0.25: 0.25, 2: 0.15, 10: 0.15, 45: 0.15, 200: 0.1, math.inf: 0.2},
}

Rule = Callable[[int, float, list[list[Gap]]], float]
"""From a page's number, today and all pages' checks to that page's next interval."""


def live(rates: list[float], rule: Rule, seed: int) -> Point:
    """A page changes at the same moments under every rule."""
    dice = [random.Random(f"{seed} {page}") for page in range(len(rates))]
    changes_at = [d.expovariate(r) if r else math.inf for d, r in zip(dice, rates, strict=True)]
    gaps: list[list[Gap]] = [[] for _ in rates]
    due = sorted((rule(page, 0, gaps), 0.0, page) for page in range(len(rates)))
    checks, fresh_days = 0, 0.0
    while due:
        today, last, page = heapq.heappop(due)
        fresh_days += min(changes_at[page], today, _DAYS) - last
        if today < _DAYS:
            checks += 1
            gaps[page].append(Gap(today - last, changes_at[page] <= today))
            while changes_at[page] <= today:
                changes_at[page] += dice[page].expovariate(rates[page])
            heapq.heappush(due, (today + rule(page, today, gaps), today, page))
    return Point(checks / _DAYS, fresh_days / _DAYS / len(rates))


def evenly(checks: float) -> Rule:
    return lambda page, today, _: _PAGES / checks * (1 if today else _lot(page))


def manifoldcf(minimum: float, maximum: float) -> Rule:
    intervals = recrawl.Intervals(timedelta(days=minimum), timedelta(days=maximum))

    def rule(page: int, today: float, gaps: list[list[Gap]]) -> float:
        now, versions = _START + timedelta(days=today), 1 + sum(g.has_changed for g in gaps[page])
        planned = recrawl.next_check(
            ChangeHistory(_START, now, versions), intervals, recrawl.Bounds()
        )
        assert planned.at
        return check_budget.days(planned.at - now)

    return rule


def by_budget(addresses: list[str], checks: float) -> Rule:
    terms, plans = Terms(round(checks), _HOUR, _MONTH), {}

    def rule(page: int, today: float, gaps: list[list[Gap]]) -> float:
        def known(number: int) -> SampledPage:
            return SampledPage(addresses[number], gaps[number][1 - RECENT :])

        if (period := today // _SURVEY_EVERY) not in plans:
            plans[period] = BudgetSample([known(number) for number in range(_PAGES)], terms).plan
        return check_budget.days(
            check_budget.allot(known(page), terms, plans[period], _PAGES, _lot(page))[0]
        )

    return rule


def oracle(rates: list[float], checks: float) -> Rule:
    demands = [
        CheckValue([(rate, 1)], check_budget.days(_HOUR), check_budget.days(_MONTH))
        for rate in rates
    ]
    price = check_budget.price_for(demands, checks)
    return lambda page, today, _: demands[page].interval(price) * (1 if today else _lot(page))


def _lot(page: int) -> float:
    return (page + 1) * 0.6180339887 % 1


def _weekly(rates: list[float], maximum: float, seed: int) -> Point:
    """ManifoldCF's rule, with the minimum interval that gives one check a week."""
    low, high = 0.0, float(_USUAL_GAP)
    for _ in range(6):
        point = live(rates, manifoldcf(minimum := (low + high) / 2, maximum), seed)
        low, high = (minimum, high) if point.checks > _PAGES / _USUAL_GAP else (low, minimum)
    return point


def _compared(mix: dict[float, float], in_folders: bool, seed: int) -> dict[str, list[float]]:
    """For each policy, its freshness, and what it saves against each setting of ManifoldCF's."""
    dice = random.Random(seed)
    means = dice.choices(list(mix), list(mix.values()), k=_PAGES)
    rates = [2 ** dice.uniform(-1, 1) / mean for mean in means]
    folders = [m if dice.random() < _KEEP_TO_THEIR_FOLDER else dice.choice(means) for m in means]
    addresses = [f"http://site.test/{f if in_folders else 0}/{n}" for n, f in enumerate(folders)]
    goals = [_weekly(rates, maximum, seed) for maximum in (30, 14, 9)]
    goals[1:] = [max(goals, key=lambda point: point.freshness)]
    results = {
        "ManifoldCF’s rule": [goals[0].freshness],
        "The same, with its maximum tuned too": [goals[1].freshness],
    }
    policies: dict[str, Callable[[float], Rule]] = {
        "Even spacing": evenly,
        "By budget": partial(by_budget, addresses),
        "Oracle": partial(oracle, rates),
    }
    for name, make in policies.items():
        points = [live(rates, make(_PAGES / _USUAL_GAP), seed)]
        while points[-1].freshness > goals[0].freshness:
            points.append(live(rates, make(0.72 * points[-1].checks), seed))
        usual = points[0].freshness
        while points[0].freshness < goals[1].freshness:
            points.insert(0, live(rates, make(1.25 * points[0].checks), seed))
        results[name] = [usual, *(1 - _needed(points, g.freshness) / g.checks for g in goals)]
    return results


def _needed(points: list[Point], wanted: float) -> float:
    """On the straight line between two runs, which errs towards too many."""
    a, b = next((a, b) for a, b in pairwise(points) if a.freshness >= wanted >= b.freshness)
    return a.checks + (wanted - a.freshness) / (b.freshness - a.freshness) * (b.checks - a.checks)


def run(folder: Path, pages: int, repeat: int) -> None:
    rows = []
    cases = [(title, mix, False) for title, mix in MIXES.items()]
    for title, mix, in_folders in (*cases, ("Intranet, in folders", MIXES["Intranet"], True)):
        runs = [_compared(mix, in_folders, seed) for seed in range(repeat)]
        for name in runs[0]:
            fresh, *saved = map(median, zip(*(run[name] for run in runs), strict=True))
            rows.append([title, name, f"{fresh:.1%}", *([f"{s:.0%}" for s in saved] or ["", ""])])
    print_table(
        f"A year of {_PAGES} pages",
        ["Mix", "Policy", "Fresh", "Fetches saved", "Against the tuned maximum"],
        rows,
    )
