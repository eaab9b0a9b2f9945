"""The phases of a sweep that take documents out: brake, hold, remove, forget and purge."""

from django.db.models import Exists, OuterRef, Q

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import (
    listings,
    removals,
    transitions,
)
from jobs.engine.judging import sweep_judging
from jobs.engine.run.sweep_chunks import all_of, has_read_all, next_chunk
from jobs.models import Crawl, Document, DocumentText
from jobs.models.crawl import CrawlPhase
from jobs.policy.content.results import Answer
from jobs.store import crawl_log, documents, links
from jobs.store import removals as stored


def _leaving(work: UnitOfWork, crawl: Crawl) -> Q:
    """A filter for the indexed documents that should be removed or held."""
    leaving = ~stored.BELONGS if has_read_all(crawl) else ~stored.BELONGS & ~stored.MAY_RETURN
    if crawl.is_continuous and not crawl.allow_removals:
        leaving &= ~Q(pk__in=sweep_judging.possible_detours(work, crawl).values("pk"))
    return leaving


def brake(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Counts the removals for the brake, and releases held documents that have returned."""
    if not crawl.cursor:
        crawl.removals = 0
    candidates = all_of(work).filter(_leaving(work, crawl) | Q(held=True), indexed=True)
    if (chunk := next_chunk(work, crawl, candidates)) is None:
        return (
            CrawlPhase.HOLD if removals.brakes(work, crawl, crawl.removals) else CrawlPhase.REMOVE
        )
    for document in chunk:
        if document.indexable and not document.is_copy:
            document.held = False
        else:
            crawl.removals += 1
    return None


def _next_leaving(work: UnitOfWork, crawl: Crawl) -> list[Document] | None:
    if not crawl.removals:
        return None
    return next_chunk(work, crawl, all_of(work).filter(_leaving(work, crawl), indexed=True))


def hold(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    if (chunk := _next_leaving(work, crawl)) is None:
        return CrawlPhase.FORGET
    removals.hold(work, chunk)
    return None


def remove(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Removes documents. Those that the brake held earlier stay held, however few they are."""
    if (chunk := _next_leaving(work, crawl)) is None:
        return CrawlPhase.FORGET
    # Remove no more than the brake has counted. Any found since then wait for the next sweep.
    chunk = chunk[: crawl.removals]
    crawl.removals -= len(chunk)
    going = [d for d in chunk if crawl.allow_removals or not d.held]
    removals.hold(work, [d for d in chunk if d.held and not crawl.allow_removals])
    removals.remove(work, going)
    if crawl.allow_removals:
        removals.count_anew(work)
    elif work.job.continuous:
        work.tally("removed", len(going), work.job.intervals.cycle)
    return None


def forget(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Deletes the texts and links of documents that have left the index.

    This is skipped while removals are held, since the pages that led to those may be needed again.
    """
    if not has_read_all(crawl) or stored.held(work.job.pk).exists():
        return CrawlPhase.HEIRS
    has_text = Exists(DocumentText.objects.filter(document=OuterRef("pk")))
    left = Q(in_scope=False, checked_at__isnull=False) | (~Q(answer=Answer.PAGE) & has_text)
    if (chunk := next_chunk(work, crawl, all_of(work).filter(left, indexed=False))) is None:
        return CrawlPhase.PURGE
    out_of_scope = [document for document in chunk if not document.in_scope]
    sitemaps = [document.pk for document in out_of_scope if document.answer == Answer.SITEMAP]
    if sitemaps:
        listings.stop_trusting(work, sitemaps, but=set())
    for document in out_of_scope:
        transitions.forget(work, document)
        document.checked_at = None
    links.delete_from([document.pk for document in out_of_scope])
    documents.drop_texts(chunk)
    return None


def purge(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    unlinked = all_of(work).filter(~links.is_linked(), depth=None, indexed=False)
    if (chunk := next_chunk(work, crawl, unlinked)) is None:
        return CrawlPhase.HEIRS
    crawl_log.keep_withheld(work.job.pk, chunk)
    documents.erase([document.pk for document in chunk])
    work.job.known -= len(chunk)
    return None
