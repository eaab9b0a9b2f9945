"""The small chart of a source's trend, on the list of sources."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from django.utils import timezone

from jobs.models import Job
from jobs.store import trends

# Of the chart's viewBox, less a margin for the width of the lines.
_WIDTH, _TOP, _BOTTOM = 100, 2, 22


class Sparkline(NamedTuple):
    """The `points` of two polylines, and the same in words. `failed` is "" if none has failed."""

    indexed: str
    failed: str
    words: str


def sparkline_of(job: Job) -> Sparkline | None:
    points = trends.of_job(job)
    if len(points) < 2:
        return None
    indexed, failed = [point.indexed for point in points], [point.failed for point in points]
    since = timezone.localtime(datetime.fromtimestamp(points[0].at, UTC))
    words = (
        f"Since {since.day} {since:%b}: documents {_course(indexed)}, failures {_course(failed)}."
    )
    # Both scales start at zero, so a small change looks small. Failures keep to the lower half.
    return Sparkline(_line(indexed, 1), _line(failed, 0.5) if any(failed) else "", words)


def _line(counts: Sequence[int], height: float) -> str:
    step, scale = _WIDTH / (len(counts) - 1), height * (_BOTTOM - _TOP) / (max(counts) or 1)
    return " ".join(f"{n * step:.0f},{_BOTTOM - one * scale:.1f}" for n, one in enumerate(counts))


def _course(counts: Sequence[int]) -> str:
    first, last, least, most = counts[0], counts[-1], min(counts), max(counts)
    if least == most:
        return f"stayed at {last:,}"
    told = f"went from {first:,} to {last:,}"
    told += f" with a low of {least:,}" if least < min(first, last) else ""
    return told + (f" with a peak of {most:,}" if most > max(first, last) else "")
