"""Reading and saving what a job has learnt of its sites' parts."""

from collections.abc import Sequence
from dataclasses import astuple, fields
from datetime import datetime

from django.db.models import F, QuerySet

from jobs.models import Document, SitePart
from jobs.policy.rendering.parts import GIVE_UP_AFTER, Part, Parts
from jobs.store import bulk, frontier

_COLUMNS = [field.name for field in fields(Part)]
_COUNTS = ", ".join(f"{name} = excluded.{name}" for name in ("pages", "renderings", "needless"))


def read(job_id: int) -> Parts:
    return Parts(Part(*row) for row in SitePart.objects.filter(job=job_id).values_list(*_COLUMNS))


def needing_rendering(job_id: int) -> QuerySet[SitePart]:
    """The rows for which `Part.needs_rendering` holds."""
    have_added = SitePart.objects.filter(job=job_id, needless__lt=F("renderings"))
    return have_added.filter(needless__lt=GIVE_UP_AFTER)


def save(job_id: int, parts: Sequence[Part], now: datetime) -> None:
    """Where a part has turned out to need rendering, its skipped pages become due again."""
    rows = [(job_id, *astuple(part)) for part in parts]
    bulk.insert(SitePart, ["job", *_COLUMNS], rows, f"(job_id, key) DO UPDATE SET {_COUNTS}")
    if keys := [part.key for part in parts if part.needs_rendering]:
        skipped = Document.objects.filter(job=job_id, skipped_part__among=keys)
        if hosts := set(skipped.values_list("host", flat=True).distinct()):
            skipped.update(skipped_part=None, etag="", last_modified="", due_at=now, tries=0)
            frontier.wake_queues(job_id, hosts, now)
