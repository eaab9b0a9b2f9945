"""Whether a crawl will fit between its starts, and into its windows."""

from collections import deque
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import islice, pairwise
from math import ceil
from typing import NamedTuple

from jobs.policy.common.durations import LONGEST, exactly, roughly
from jobs.policy.politeness.host_rules import HostPace
from jobs.policy.politeness.quotas import HOUR, Line
from jobs.policy.scheduling.calendar import (
    Recurrence,
    Span,
    Window,
    open_spans,
    runs_after,
    window_at,
)

_STARTS_EXAMINED = 30
_HORIZON = timedelta(days=62)


class Estimate(NamedTuple):
    """`basis` is a sentence that gives the length and where it comes from."""

    length: timedelta
    basis: str


def at_pace(addresses: int, pace: HostPace) -> list[Estimate]:
    delay, per_round = pace.delay.value, pace.per_round.value
    found = [_estimate(addresses, f"{delay:g} s apart", addresses * delay)]
    if per_round:
        seconds = (addresses - 1) // per_round * pace.round.total_seconds()
        found.append(_estimate(addresses, f"{per_round:,} every {exactly(pace.round)}", seconds))
    return found


def under_quota(addresses: int, line: Line) -> Estimate:
    hours = max(addresses - 1, 0) // line.per_hour if line.per_hour else 0
    rate = f"{line.per_hour or 0:,} an hour under the quota of {line.site}"
    return _estimate(addresses, rate, hours * HOUR.total_seconds())


def _estimate(addresses: int, rate: str, seconds: float) -> Estimate:
    length = timedelta(seconds=min(seconds, LONGEST.total_seconds()))
    return Estimate(length, f"{addresses:,} addresses, {rate}, take at least {roughly(length)}.")


def start_warning(
    starts: Recurrence, windows: Sequence[Window], estimate: Estimate | None, now: datetime
) -> str:
    runs = list(islice(runs_after(starts, now), _STARTS_EXAMINED))
    return _too_long(runs, windows, estimate) or _outside(runs, windows)


def _outside(runs: Sequence[datetime], windows: Sequence[Window]) -> str:
    for run in runs:
        is_open, opens_at = window_at(windows, run)
        if opens_at and not is_open:
            wait = roughly(opens_at - run)
            return f"Some starts lie outside the run windows. The first such crawl waits {wait}."
    return ""


def _too_long(
    runs: Sequence[datetime], windows: Sequence[Window], estimate: Estimate | None
) -> str:
    if estimate is None or len(runs) < 2:
        return ""
    gaps = [Span(*pair) for pair in pairwise(runs) if pair[0] < runs[0] + _HORIZON]
    if windows:
        spans = open_spans(windows, runs[0], gaps[-1].end)
        room = min(sum((_overlap(gap, span) for span in spans), timedelta()) for gap in gaps)
    else:
        room = min(gap.end - gap.start for gap in gaps)
    if estimate.length <= room:
        return ""
    if not room:
        return "No run window is open between some starts, so they will find a crawl still waiting."
    within = " of open window" if windows else ""
    return (
        f"{estimate.basis} There is only {roughly(room)}{within} between some starts, so they "
        "will find a crawl unfinished."
    )


def window_warning(windows: Sequence[Window], estimate: Estimate | None, now: datetime) -> str:
    spans = open_spans(windows, now, now + _HORIZON)
    # The first and the last span may be cut short by the ends of the period that is examined.
    whole = [end - start for start, end in spans if now < start and end < now + _HORIZON]
    if estimate is None or not whole or estimate.length <= min(whole):
        return ""
    return (
        f"{estimate.basis} The shortest window is {roughly(min(whole))}, so a crawl may need "
        f"{ceil(estimate.length / min(whole)):,} of them. It waits in between, then continues."
    )


def busy_spans(
    runs: Iterable[datetime], length: timedelta, open_times: Sequence[Span]
) -> list[Span]:
    """When crawls of this length fetch, if they start at `runs` and only in `open_times`."""
    busy: list[Span] = []
    ahead = deque(open_times)
    for run in runs:
        while ahead and ahead[0].end <= run:
            ahead.popleft()
        left = length
        for opens, closes in ahead:
            start = max(opens, run)
            end = min(closes, start + left)
            if not busy or start > busy[-1].end:
                busy.append(Span(start, end))
            elif end > busy[-1].end:
                busy[-1] = Span(busy[-1].start, end)
            if not (left := left - (end - start)):
                break
    return busy


def _overlap(one: Span, other: Span) -> timedelta:
    return max(min(one.end, other.end) - max(one.start, other.start), timedelta())
