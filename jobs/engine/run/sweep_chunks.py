"""What all phases of a sweep share: going through a job's documents in resumable chunks."""

from django.db.models import QuerySet

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.models import Crawl, Document
from jobs.models.crawl import CrawlKind
from jobs.store import documents

CHUNK = 1000


def all_of(work: UnitOfWork) -> QuerySet[Document]:
    return documents.of_job(work.job.pk)


def next_chunk(work: UnitOfWork, crawl: Crawl, found: QuerySet[Document]) -> list[Document] | None:
    """The next chunk of `found`, or None at the end. An earlier chunk may be empty."""
    ids, crawl.cursor, more = documents.next_chunk(work.job.pk, found, crawl.cursor, CHUNK)
    return work.load(Document.objects.filter(id__among=ids).order_by("id")) if ids or more else None


def has_read_all(crawl: Crawl) -> bool:
    """Whether every page has been read. If not, an unread page may link to any document."""
    return crawl.kind != CrawlKind.PARTIAL and not (crawl.is_continuous and crawl.full_pass)
