"""The phases of a sweep that bring the texts of links to the built-in search."""

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents.redirects import chains_from
from jobs.engine.run import sweep_chunks
from jobs.models import Crawl, Document
from jobs.models.crawl import CrawlPhase
from jobs.policy.content.results import Answer
from jobs.store import link_texts


def heirs(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Has the links to a redirect or to a copy count for the page that is indexed."""
    if not work.keeps_link_texts:
        return CrawlPhase.RESEND
    doubtful = link_texts.with_doubtful_heirs(work.job.pk)
    if (chunk := sweep_chunks.next_chunk(work, crawl, doubtful)) is None:
        return CrawlPhase.LINK_TEXTS
    chain_from = chains_from(work, chunk, _onward)
    ends = {document.pk: chain_from(document).members[-1] for document in chunk}
    found = {pk: end.pk if end.indexed and end.pk != pk else None for pk, end in ends.items()}
    work.settle_link_texts(link_texts.pass_on(work.job.pk, found))
    return None


def _onward(document: Document) -> int | None:
    if document.indexed:
        return None
    return document.points_to if document.answer == Answer.REDIRECT else document.copy_of


def settle(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    targets = link_texts.unsettled_targets(work.job.pk, sweep_chunks.CHUNK)
    if targets:
        work.settle_link_texts(link_texts.mark_settled(work.job.pk, targets))
    return None if len(targets) == sweep_chunks.CHUNK else CrawlPhase.RESEND
