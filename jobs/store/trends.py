"""Keeping each job's trend."""

from datetime import datetime

from jobs.models import Job, Trend
from jobs.policy.common.trend import TrendPoint, extended


def of_job(job: Job) -> list[TrendPoint]:
    trend = getattr(job, "trend", None)
    return [TrendPoint(*point) for point in trend.points] if trend else []


def note(job: Job, failed: int, now: datetime) -> None:
    """Call it with the job locked, after a census."""
    if crawl_id := job.crawl_id or job.last_crawl_id:
        new = TrendPoint(int(now.timestamp()), crawl_id, not job.crawl_id, job.indexed, failed)
        before = of_job(job)
        if (points := extended(before, new)) != before:
            Trend(job=job, points=points).save(force_insert=not before)
