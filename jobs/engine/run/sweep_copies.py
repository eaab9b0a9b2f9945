"""The phases of a sweep that compare pages: false "not found" pages, and copies."""

from django.db.models import Q

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import copies
from jobs.engine.judging import not_found_pages
from jobs.engine.run.sweep_chunks import next_chunk
from jobs.models import Crawl
from jobs.models.crawl import CrawlPhase
from jobs.store import copies as stored


def probes(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    job_id = work.job.pk
    has_twins = stored.has_a_twin(job_id) | stored.has_a_twin(job_id, "echo_key")
    speaks_for_them = Q(copy_of=None) | stored.is_an_unsettled_copy(job_id)
    pages = stored.pages(job_id).filter(speaks_for_them, has_twins)
    if (chunk := next_chunk(work, crawl, pages)) is not None:
        not_found_pages.ask_about(work, chunk)
        return None
    if not not_found_pages.send_probes(work):
        return CrawlPhase.NOT_FOUND
    # Ends this step, so that a crawl which has nothing else to fetch waits for the answers.
    crawl.phase, crawl.cursor = CrawlPhase.NOT_FOUND, 0
    return None


def not_found(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    found = not_found_pages.findings(work)
    if (chunk := next_chunk(work, crawl, found.at_stake(work.job.pk))) is None:
        return CrawlPhase.HOLD_WITHDRAWN
    not_found_pages.apply(work, found, chunk)
    return None


def originals(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    """Chooses again for the pages that are no copies so far."""
    undecided = Q(indexed=False)
    if work.profile.traits.follows_links:
        undecided |= Q(points_to__isnull=False) | stored.has_a_twin(work.job.pk)
    pages = stored.pages(work.job.pk).filter(undecided, copy_of=None)
    if (chunk := next_chunk(work, crawl, pages)) is None:
        return CrawlPhase.COPIES if work.profile.traits.follows_links else CrawlPhase.BRAKE
    copies.choose(work, chunk)
    return None


def their_copies(work: UnitOfWork, crawl: Crawl) -> CrawlPhase | None:
    pages = stored.pages(work.job.pk).filter(stored.is_an_unsettled_copy(work.job.pk))
    if (chunk := next_chunk(work, crawl, pages)) is None:
        return CrawlPhase.BRAKE
    copies.choose(work, chunk)
    return None
