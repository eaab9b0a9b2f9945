"""A host's statistics, and the variables by which expressions read them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# Percentiles are exact for this many of the latest answers.
RECENT = 200

# Each of a host's documents in scope is in one of these counts. The key is the count's database
# column, and the value its variable in expressions.
COUNTS = {
    "unfetched": "unfetched",
    "fetched": "fetched",
    "not_modified": "notModified",
    "moved_temporarily": "redirTemp",
    "moved_permanently": "redirPerm",
    "gone": "gone",
}
_PERCENTILES = (50, 75, 95, 99)
_TIMES = ("min", "avg", "max", *(f"pct{percent}" for percent in _PERCENTILES))


@dataclass(frozen=True)
class Statistics:
    """`response_times` are in milliseconds."""

    counts: Mapping[str, int] = field(default_factory=dict)
    dns_failures: int = 0
    connection_failures: int = 0
    response_times: Sequence[int] = ()

    @property
    def addresses(self) -> int:
        return sum(self.counts.get(column, 0) for column in COUNTS)

    @property
    def times(self) -> dict[str, float]:
        """Empty until the host has answered. Percentiles are by nearest rank."""
        if not (times := sorted(self.response_times)):
            return {}
        ranks = (math.ceil(percent * len(times) / 100) for percent in _PERCENTILES)
        values = (times[0], sum(times) / len(times), times[-1], *(times[r - 1] for r in ranks))
        return dict(zip(_TIMES, values, strict=True))

    @property
    def variables(self) -> dict[str, float | None]:
        times = self.times
        return {
            **{name: self.counts.get(column, 0) for column, name in COUNTS.items()},
            "dnsFailures": self.dns_failures,
            "connectionFailures": self.connection_failures,
            **{f"{name}._rs_": times.get(name) for name in _TIMES},
        }


VARIABLES = frozenset(Statistics().variables)
