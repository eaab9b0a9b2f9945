"""Estimating how often a document changes, from checks that only tell whether it has.

Changes are assumed to come at random, at one of a few rates. After the time t, a check finds no
change with the probability exp(-rate * t), and otherwise finds one or more. This allows for changes
that were missed between checks. The prior, which is what to expect before any check, is learnt from
the documents in the same folder. Times are in days.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from operator import mul
from typing import NamedTuple

from jobs.policy.scheduling.check_history import Check, Finding

Weights = Sequence[float]
"""One for each rate."""
Belief = Sequence[tuple[float, float]]
"""Rates with their chances."""

SECONDS_A_DAY = 86_400
_STEP = 2.5
_FOLDER_LEVELS = 3
# A folder's own documents outweigh the folder above it once there are this many.
_TRUST = 4
_MOST_FOLDERS = 200


class Gap(NamedTuple):
    """The time between two successful checks, and whether the document changed in it."""

    days: float
    has_changed: bool


def gaps_in(checks: Sequence[Check]) -> list[Gap]:
    good = [check for check in checks if check.finding != Finding.FAILED]
    return [
        Gap(max((b.at - a.at).total_seconds(), 1) / SECONDS_A_DAY, b.finding == Finding.CHANGED)
        for a, b in pairwise(good)
    ]


def rates_for(shortest: float, longest: float) -> list[float]:
    """The rates to consider: from never, up to faster than the shortest interval can follow."""
    steps = math.ceil(math.log(100 * longest / shortest, _STEP))
    return [0.0, *(4 / shortest / _STEP**n for n in range(steps, -1, -1))]


def likelihoods(gaps: Sequence[Gap], rates: Sequence[float]) -> list[float]:
    still = sum(gap.days for gap in gaps if not gap.has_changed)
    changed = [gap.days for gap in gaps if gap.has_changed]
    logs = [
        sum(math.log(-math.expm1(-rate * days)) for days in changed) - rate * still
        if rate
        else -math.inf
        if changed
        else 0
        for rate in rates
    ]
    highest = max(logs)
    return [math.exp(log - highest) for log in logs]


def belief(rates: Sequence[float], expected: Weights, likelihood: Weights) -> Belief:
    chances = _posterior(expected, likelihood)
    return [(rate, chance) for rate, chance in zip(rates, chances, strict=True) if chance > 1e-4]


def typical_rate(found: Belief) -> float:
    """The median of the rates that the document may have."""
    below = 0.0
    return next(rate for rate, chance in found if (below := below + chance) >= 0.5)


def learn(documents: Sequence[tuple[str, Weights]], size: int) -> dict[str, list[float]]:
    """The prior for the whole job, under "", and for each folder that has enough documents.

    `documents`: each address, with the likelihood of its checks at each rate.
    """
    members = defaultdict(list)
    for address, likelihood in documents:
        for folder in ("", *_folders(address)) if min(likelihood) < 1 else ():
            members[folder].append(likelihood)
    largest = sorted(members, key=lambda folder: (-len(members[folder]), len(folder)))
    expected = {"": _fitted([1 / size] * size, members[""], 20)}
    for folder in largest[1:_MOST_FOLDERS]:
        above = _nearest(expected, folder)
        if _TRUST <= len(members[folder]) < len(members[above]):
            expected[folder] = _fitted(expected[above], members[folder], 4)
    return expected


def expected_of(address: str, expected: Mapping[str, Weights]) -> Weights:
    return expected[_nearest(expected, address)]


def _nearest(expected: Mapping[str, Weights], address: str) -> str:
    return max((folder for folder in _folders(address) if folder in expected), default="", key=len)


def _folders(address: str) -> Iterator[str]:
    parts = address.partition("?")[0].split("/")[:-1]
    return (
        "/".join(parts[:end]) + "/" for end in range(3, min(len(parts), 3 + _FOLDER_LEVELS) + 1)
    )


def _posterior(expected: Weights, likelihood: Weights) -> list[float]:
    products = list(map(mul, expected, likelihood))
    total = sum(products)
    return [product / total for product in products]


def _fitted(above: Weights, members: Sequence[Weights], rounds: int) -> list[float]:
    """Fits a folder's prior by expectation maximisation, pulled towards the prior `above` it."""
    fitted = list(above)
    for _ in range(rounds):
        chances = [_posterior(fitted, likelihood) for likelihood in members]
        sums = map(sum, zip([_TRUST * weight for weight in above], *chances, strict=True))
        fitted = [total / (len(members) + _TRUST) for total in sums]
    return fitted
