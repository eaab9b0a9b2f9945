"""The figures of crawls as people read them: beside those of the crawl before, and over time."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from jobs.engine.overview import summaries
from jobs.engine.overview.summaries import CrawlComparison
from jobs.models import CrawlSummary, Job
from jobs.policy.common.durations import roughly

MOST_CHARTED = 60
_LABELS = {
    "documents": "Documents in the index",
    "added": "Added",
    "changed": "Changed",
    "removed": "Removed",
    "errors": "Errors",
    "seconds": "Duration",
}
_CHARTED = {"documents": "indexed", "errors": "failed", "seconds": "busy"}
# The tones of a rise and of a fall.
_TONES = {"documents": ("added", "removed"), "errors": ("failed", "good")}


def _written(name: str, value: int | None) -> str:
    if value is None:
        return "–"
    return roughly(timedelta(seconds=value)) if name == "seconds" else f"{value:,}"


class ComparedLine(NamedTuple):
    label: str
    before: str
    after: str
    difference: str
    tone: str


def lines_of(comparison: CrawlComparison) -> list[ComparedLine]:
    lines = []
    for figure in comparison.figures:
        name, step = figure.name, figure.difference
        before, after = _written(name, figure.before), _written(name, figure.after)
        told, tone = "–" if step is None else "none", "calm"
        if step:
            told = f"{'+' if step > 0 else '−'}{_written(name, abs(step))}"
            tone = _TONES.get(name, ("", ""))[step < 0]
        lines.append(ComparedLine(_LABELS[name], before, after, told, tone))
    return lines


class ChartedRow(NamedTuple):
    at: str
    link: str
    documents: str
    errors: str
    seconds: str


class ChartDot(NamedTuple):
    """Its position is in percent of the chart's width and height."""

    x: str
    y: str
    title: str


class LineChart(NamedTuple):
    label: str
    tone: str
    first: str
    last: str
    top: str
    dots: list[ChartDot]


class OverTime(NamedTuple):
    rows: list[ChartedRow]
    charts: list[LineChart]


def over_time(job: Job) -> OverTime | None:
    """The job's latest summaries, the oldest first. None until there are two."""
    latest = summaries.of_job(job.pk).only(
        "at", "documents", "errors", "crawl__kind", "crawl__started_at"
    )
    if len(found := list(latest[:MOST_CHARTED])[::-1]) < 2:
        return None
    rows = [
        ChartedRow(
            f"{timezone.localtime(one.at):%-d %b %H:%M}",
            one.crawl.get_absolute_url(),
            *(_written(name, getattr(one, name)) for name in _CHARTED),
        )
        for one in found
    ]
    return OverTime(rows, [chart for name in _CHARTED if (chart := _chart(name, found, rows))])


def _chart(
    name: str, found: Sequence[CrawlSummary], rows: Sequence[ChartedRow]
) -> LineChart | None:
    known = [
        (one.at, value, row)
        for one, row in zip(found, rows, strict=True)
        if (value := getattr(one, name)) is not None
    ]
    if not known:
        return None
    start, top = found[0].at, max(value for _, value, _ in known)
    length = max(found[-1].at - start, timedelta(milliseconds=1))
    dots = [
        ChartDot(
            f"{min(max(100 * (at - start) / length, 0), 100):.1f}",
            f"{100 - 100 * value / (top or 1):.1f}",
            f"{row.at}: {getattr(row, name)}",
        )
        for at, value, row in known
    ]
    first, last = (_written(name, known[n][1]) for n in (0, -1))
    return LineChart(_LABELS[name], _CHARTED[name], first, last, _written(name, top), dots)
