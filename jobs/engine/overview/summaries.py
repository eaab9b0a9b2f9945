"""Noting how a source stands after each crawl, and comparing that with the crawl before."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast, Left

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.overview import folder_counting
from jobs.models import Crawl, CrawlSummary, LogEntry
from jobs.models.crawl import CrawlKind, Outcome
from jobs.models.document import State
from jobs.policy.addresses.folders import FolderChange
from jobs.store import documents
from jobs.store.trimming import Trimming

INTERVAL = timedelta(hours=1)
_DAY = timedelta(days=1)


def of_job(job_id: int) -> QuerySet[CrawlSummary]:
    """The newest is first."""
    return CrawlSummary.objects.filter(job_id=job_id).select_related("crawl").order_by("-id")


def _of_crawl(crawl: Crawl) -> QuerySet[CrawlSummary]:
    return CrawlSummary.objects.filter(crawl=crawl).order_by("-id")


def note_end(work: UnitOfWork, crawl: Crawl) -> None:
    """A check of chosen documents is not compared, and a replaced crawl goes on in the next."""
    if crawl.kind != CrawlKind.PARTIAL and crawl.ending != Crawl.Ending.REPLACED:
        _note(work, crawl)
    folder_counting.ask(work, has_changed=bool(crawl.added or crawl.removed))


def note_sweep(work: UnitOfWork, crawl: Crawl) -> None:
    """For a continuous crawl, which has no end to wait for."""
    last = _of_crawl(crawl).values_list("at", flat=True).first()
    if crawl.full_pass or (last and work.now < last + INTERVAL):
        return
    _note(work, crawl)
    traded = LogEntry.objects.filter(crawl=crawl).order_by("-id").values_list("at", flat=True)
    times = (traded.filter(outcome=one).first() for one in (Outcome.ADDED, Outcome.REMOVED))
    folder_counting.ask(work, has_changed=any(at and not (last and at <= last) for at in times))


def _note(work: UnitOfWork, crawl: Crawl) -> None:
    errors = crawl.failed
    if crawl.is_continuous:
        work.flush()
        errors = documents.of_job(work.job.pk).filter(state=State.FAILED).count()
    CrawlSummary.objects.create(
        job=work.job,
        crawl=crawl,
        at=work.now,
        documents=work.job.indexed,
        errors=errors,
        awaits_folders=True,
    )


def outdated(now: datetime, history_from: datetime) -> QuerySet[CrawlSummary]:
    """After a day, a continuous crawl keeps one summary for each day of the history."""
    by_day = CrawlSummary.objects.annotate(day=Left(Cast("at", CharField()), 10))
    later = by_day.filter(crawl=OuterRef("crawl"), id__gt=OuterRef("id"))
    next_day = Subquery(later.order_by("id").values("day")[:1])
    found = by_day.filter(crawl__kind=CrawlKind.CONTINUOUS, at__lt=now - _DAY)
    return found.filter(Q(day=next_day) | Q(Exists(later), at__lt=history_from))


class Figure(NamedTuple):
    name: str
    before: int | None
    after: int | None

    @property
    def difference(self) -> int | None:
        return None if self.before is None or self.after is None else self.after - self.before


class CrawlComparison(NamedTuple):
    """`folders` is None if they are not known, or if `withholds_folders`."""

    summary: CrawlSummary
    earlier: CrawlSummary | None
    figures: list[Figure]
    folders: list[FolderChange] | None
    withholds_folders: bool

    @property
    def grown(self) -> list[FolderChange]:
        return [change for change in self.folders or () if change.growth > 0]

    @property
    def shrunk(self) -> list[FolderChange]:
        return [change for change in self.folders or () if change.growth < 0]


def compare(crawl: Crawl, visible: Trimming) -> CrawlComparison | None:
    """The crawl's last summary beside the one before it. None if it has none."""
    if (summary := _of_crawl(crawl).first()) is None:
        return None
    earlier = of_job(crawl.job_id).filter(id__lt=summary.pk).first()
    before = _figures(earlier) if earlier else {}
    figures = [Figure(name, before.get(name), after) for name, after in _figures(summary).items()]
    is_open = visible.sees_all_of(crawl.job_id) and not summary.names_refused
    withholds = not (is_open or visible.reader.sees_everything)
    stored = None if withholds else summary.folders
    folders = None if stored is None else [FolderChange(*values) for values in stored]
    return CrawlComparison(summary, earlier, figures, folders, withholds)


def _figures(summary: CrawlSummary) -> dict[str, int | None]:
    """A continuous crawl's counters run from its start, so they compare with nothing."""
    crawl = summary.crawl
    if crawl.is_continuous:
        return {"documents": summary.documents, "errors": summary.errors}
    return {
        "documents": summary.documents,
        **{name: getattr(crawl, name) for name in ("added", "changed", "removed")},
        "errors": summary.errors,
        "seconds": summary.seconds,
    }
