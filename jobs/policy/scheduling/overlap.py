"""Where crawls on one host run at the same time, and starts that keep them apart."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from jobs.policy.scheduling.calendar import DAY, MINUTE, Frequency, Recurrence, Span, runs_after

_RUNS_EXAMINED = 30


class Overlap(NamedTuple):
    """A stretch in which two or more jobs crawl. `most`: how many do so at once."""

    start: datetime
    end: datetime
    most: int
    jobs: frozenset[int]


def merged(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for span in sorted(span for span in spans if span.start < span.end):
        if found and span.start <= found[-1].end:
            found[-1] = Span(found[-1].start, max(span.end, found[-1].end))
        else:
            found.append(span)
    return found


def overlaps(busy: Mapping[int, Iterable[Span]]) -> list[Overlap]:
    """`busy`: by job id, when it crawls. A crawl that starts as another ends overlaps nothing."""
    events = sorted(
        event
        for job, spans in busy.items()
        for start, end in merged(spans)
        for event in ((start, True, job), (end, False, job))
    )
    found: list[Overlap] = []
    crawling: set[int] = set()
    involved: set[int] = set()
    since, most = None, 0
    for at, starts, job in events:
        if not starts:
            crawling.remove(job)
            if since and len(crawling) < 2:
                found.append(Overlap(since, at, most, frozenset(involved)))
                since = None
            continue
        crawling.add(job)
        if since:
            involved.add(job)
            most = max(most, len(crawling))
        elif len(crawling) == 2:
            since, most, involved = at, 2, set(crawling)
    return found


def shared_with(spans: Sequence[Span], found: Iterable[Overlap]) -> Iterator[Span]:
    """The parts of a job's spans that lie in overlaps on one of its hosts."""
    for overlap in found:
        for start, end in spans:
            if start < overlap.end and overlap.start < end:
                yield Span(max(start, overlap.start), min(end, overlap.end))


class Starter(NamedTuple):
    """A job that needs a start. Its first host is the one that it has most to do with."""

    job: int
    minutes: int
    hosts: Sequence[str]


def staggered(
    starters: Sequence[Starter], room: int, taken: Mapping[str, Collection[range]]
) -> dict[int, int]:
    """By job id, by how many minutes to delay its start. Each delay is less than `room`, or 0.

    Jobs on one host follow each other, the longest last, with the spare time between them. If they
    do not fit, each gets its share of the room. Hosts are out of step with each other, for the
    workers' sake. `taken`: by host, the minutes in which other jobs crawl it.
    """
    groups: dict[str | int, list[Starter]] = defaultdict(list)
    for starter in sorted(starters, key=lambda one: (one.minutes, one.job)):
        groups[starter.hosts[0] if starter.hosts else starter.job].append(starter)
    used: dict[str, int] = defaultdict(int)  # one bit for each minute
    for host, ranges in taken.items():
        for minutes in ranges:
            used[host] |= _bits(minutes.start, len(minutes))
    delays = {}
    for number, group in enumerate(sorted(groups.values(), key=len, reverse=True)):
        *before, total = accumulate((one.minutes for one in group), initial=0)
        gap, phase = (room - before[-1]) / len(group), number / len(groups)
        wanted = [
            int(minutes + (place + phase) * gap) if gap > 0 else minutes * room // total
            for place, minutes in enumerate(before)
        ]
        placed = _around(group, wanted, room, used) if gap > 0 else None
        # The gaps between the starts may be what leaves no room beside other jobs' crawls.
        placed = placed or (gap > 0 and _around(group, before, room, used)) or wanted
        for starter, delay in zip(group, placed, strict=True):
            delays[starter.job] = delay
            for host in starter.hosts:
                used[host] |= _bits(delay, starter.minutes)
    return delays


def _bits(first: int, count: int) -> int:
    return ((1 << count) - 1) << first


def _around(
    group: Sequence[Starter], wanted: Sequence[int], room: int, used: Mapping[str, int]
) -> list[int] | None:
    """The nearest delays at which the hosts are free, or None if one job has no such delay."""
    placed, own = [], 0
    for starter, near in zip(group, wanted, strict=True):
        busy, length = own, _bits(0, starter.minutes)
        for host in starter.hosts:
            busy |= used.get(host, 0)
        nearest = (near + sign * step for step in range(room) for sign in (1, -1))
        delay = next((n for n in nearest if 0 <= n < room and not busy >> n & length), None)
        if delay is None:
            return None
        placed.append(delay)
        own |= length << delay
    return placed


def most_delay(recurrence: Recurrence, now: datetime) -> timedelta:
    """Starts are spread over less than this, so that none passes the schedule's next run.

    A schedule that counts months or weeks cannot always be moved to the next day.
    """
    runs = islice(runs_after(recurrence, now), _RUNS_EXAMINED)
    most = min([DAY, *(later - run for run, later in pairwise(runs))])
    counts_weeks = recurrence.frequency == Frequency.WEEKLY and recurrence.every > 1
    if counts_weeks or recurrence.frequency == Frequency.MONTHLY:
        return min(most, DAY - MINUTE * (60 * recurrence.start.hour + recurrence.start.minute))
    return most


def delayed(recurrence: Recurrence, minutes: int) -> Recurrence:
    """The same runs, later by the clock. `minutes` is less than `most_delay`."""
    first = datetime.combine(recurrence.first_day, recurrence.start) + minutes * MINUTE
    days = (first.date() - recurrence.first_day).days
    weekdays = frozenset((day + days) % 7 for day in recurrence.weekdays)
    return replace(recurrence, first_day=first.date(), start=first.time(), weekdays=weekdays)
