"""How fast a host is asked, and how long a failing one is waited for."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

DEFAULT_CONNECTIONS = 4
DEFAULT_DELAY = 0.25
MOST_CONNECTIONS = 256
LONGEST_DELAY = 3600
# The end of a wait that only an administrator can end.
NEVER = datetime(9000, 1, 1, tzinfo=UTC)
FAILURES_TO_SUSPEND = 10
QUICK_PROBES = 3
QUICK_PATIENCE = timedelta(seconds=60)

# The most seconds that each status adds to a host's delay. 429 means "too fast", so it may add
# many. 503 often means only that one page is broken.
_LONGEST_SLOWDOWN = {429: 30.0, 503: 2.0}


@dataclass(frozen=True)
class Pace:
    """The pace that a source asks for. `token` is its name in robots.txt, if it obeys that."""

    connections: int = DEFAULT_CONNECTIONS
    delay: float = DEFAULT_DELAY
    token: str | None = None
    source: str = "the default"


def slowdown_after(status: int, slowdown: float) -> float:
    """The seconds added to a host's delay after an answer."""
    if status in _LONGEST_SLOWDOWN:
        return max(slowdown, min(max(2 * slowdown, 0.25), _LONGEST_SLOWDOWN[status]))
    if status >= 400 and status not in (404, 410):
        return slowdown
    return slowdown * 0.8 if slowdown > 0.05 else 0.0


@dataclass(frozen=True)
class Patience:
    """How long a host that is down is tried again before it is given up.

    `quick` gives up within seconds. It is for when a person waits, or the host has never answered.
    """

    longest: timedelta
    quick: bool = False

    def next_probe(self, since: datetime, probes: int, now: datetime) -> datetime | None:
        """When to try again after `probes` failed probes, or None to give the host up."""
        if self.quick:
            return now + timedelta(seconds=0.25 * 2**probes) if probes < QUICK_PROBES else None
        if now >= since + self.longest:
            return None
        return min(now + timedelta(seconds=min(5 * 2 ** min(probes, 6), 300)), since + self.longest)

    def sits_out(self, retry_after: datetime, since: datetime) -> bool:
        return retry_after - since <= (
            min(QUICK_PATIENCE, self.longest) if self.quick else self.longest
        )
