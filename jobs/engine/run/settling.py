"""Settled jobs: those whose next crawl need not look at the documents unless an inventory changes.

A job is settled once a crawl has left each document as its inventory lists it, with nothing failed,
held or due. It stays so until it is edited, or until a fetch gives anything but an unchanged start
address. Meanwhile a crawl queues only the start addresses, and needs neither a sweep nor a census.
"""

from django.db.models import F, Q

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Crawl
from jobs.models.crawl import CrawlKind
from jobs.models.scan import ScanStage
from jobs.store import documents, scans


def as_listed(work: UnitOfWork) -> Q:
    """The documents that need no fetch until their folder's listing gives another stamp."""
    return is_up_to_date(work) & Q(etag=F("listed_stamp")) & ~Q(etag="")


def is_up_to_date(work: UnitOfWork) -> Q:
    return Q(generation=work.job.generation, due_at=None, failed_crawls=0)


def note_end(work: UnitOfWork, crawl: Crawl) -> None:
    """Call it once the crawl has ended."""
    job = work.job
    if job.is_settled:
        checks = [(crawl.started_at.timestamp(), job.indexed)]
        job.census = job.census | {"last_checks": checks}
    elif work.profile.traits.has_inventory and crawl.kind != CrawlKind.PARTIAL:
        work.flush()
        fine = as_listed(work) | (Q(is_start=True) & is_up_to_date(work))
        matter = documents.of_job(job.pk).filter(Q(in_scope=True) | Q(indexed=True))
        unsettled = matter.exclude(fine & Q(in_scope=True, held=False))
        if not (unsettled.exists() or scans.uses(job.pk).exclude(stage=ScanStage.DONE).exists()):
            job.settled_revision = job.revision
