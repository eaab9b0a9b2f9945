"""The numbers behind the charts. Positions are percentages of the width."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from jobs.engine.documents.freshness import survey_of
from jobs.models import Job
from jobs.policy.common import sliding_window
from jobs.policy.scheduling.calendar import DAY
from jobs.policy.scheduling.check_history import Check

_HOUR = 3600


class Column(NamedTuple):
    start: datetime
    checks: int
    height: int


def columns_of(counts: Mapping[datetime, int]) -> list[Column]:
    most = max(*counts.values(), 1)
    return [
        Column(at, count, count and max(2, 100 * count // most)) for at, count in counts.items()
    ]


class Freshness(NamedTuple):
    """`checks` and `changes`: of the last day or, unless the job is continuous, the last crawl."""

    checks: int
    changes: int
    overdue: int = 0
    columns: Sequence[Column] = ()

    @property
    def coming(self) -> int:
        return sum(column.checks for column in self.columns)


def freshness_of(job: Job, now: datetime) -> Freshness:
    if not job.continuous:
        crawl = job.crawl or job.last_crawl
        return (
            Freshness(crawl.changed + crawl.unchanged, crawl.changed) if crawl else Freshness(0, 0)
        )
    changed, unchanged = (
        sliding_window.total(job.tallies.get(name, []), DAY, now)
        for name in ("changed", "unchanged")
    )
    rechecks = job.census.get("rechecks", {})
    hours, this_hour = dict(rechecks.get("hours", ())), now.timestamp() // _HOUR * _HOUR
    counts = {start: hours.get(start, 0) for start in (this_hour + n * _HOUR for n in range(24))}
    columns = columns_of({datetime.fromtimestamp(at, UTC): count for at, count in counts.items()})
    # A job that rests takes no new census.
    missed = sum(count for start, count in hours.items() if start < this_hour)
    return Freshness(changed + unchanged, changed, rechecks.get("overdue", 0) + missed, columns)


class Curve(NamedTuple):
    """Freshness against checks a day. `enough`: a smaller budget that gives the same."""

    checks: float
    percent: float
    enough: float | None
    is_over_budget: bool
    bottom: int
    top: int
    most: float
    line: str
    x: str
    y: str


def curve_of(job: Job) -> Curve | None:
    survey = survey_of(job) if job.continuous else None
    if not (survey and survey.has_evidence):
        return None
    points = [*survey.curve, (survey.checks, survey.freshness)]
    bottom = min(int(20 * min(fresh for _, fresh in points)) * 5, 95)
    top = min(int(20 * max(fresh for _, fresh in points)) * 5 + 5, 100)
    most = max(checks for checks, _ in points)
    *line, (x, y) = (
        (f"{100 * checks / most:.1f}", f"{100 * (top - 100 * fresh) / (top - bottom):.1f}")
        for checks, fresh in points
    )
    enough = next((n for n, fresh in survey.curve if fresh >= survey.freshness), most)
    return Curve(
        survey.checks,
        100 * survey.freshness,
        enough if not job.checks_a_day and enough < 0.9 * survey.checks else None,
        survey.checks > 1.05 * (job.checks_a_day or most),
        bottom,
        top,
        most,
        " ".join(map(",".join, line)),
        x,
        y,
    )


class Mark(NamedTuple):
    at: datetime
    kind: str
    x: str


def time_line(checks: Sequence[Check], next_at: datetime | None, now: datetime) -> list[Mark]:
    """From the first of the checks to the next one, or to now."""
    if not checks:
        return []
    events = [(check.at, check.finding.name.lower()) for check in checks] + [(now, "now")]
    events += [(next_at, "next")] if next_at else []
    first = checks[0].at
    length = max(max(at for at, _ in events) - first, timedelta(seconds=1))
    return [Mark(at, kind, f"{2 + 96 * (at - first) / length:.2f}%") for at, kind in sorted(events)]
