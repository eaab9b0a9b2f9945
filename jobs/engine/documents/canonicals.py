"""Choosing the canonical page: which of the pages joined by rel=canonical is indexed."""

from collections.abc import Callable, Sequence

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents.redirects import chains_from, is_unread
from jobs.models import Document
from jobs.models.crawl import Outcome
from jobs.policy.scope.chains import Chain, T


def choose_canonicals(work: UnitOfWork, pages: Sequence[Document]) -> None:
    """Marks a page as a duplicate if its canonical page can be indexed, or else indexes it."""
    chain_from = chains_from(work, pages, lambda d: d.points_to if d.in_scope else None)
    for page in pages:
        if is_unread(chain := chain_from(page)):
            continue
        choice = chosen(chain, lambda d: d.indexable, lambda d: d.address)
        if choice is not None and choice is not page:
            page.duplicate = True
            page.answer_reason = f"Its canonical page, {choice.address}, is indexed in its place."
            continue
        if page.duplicate:
            page.duplicate, page.answer_reason = False, ""
        if not page.indexed:
            work.index(page)
            work.count(page, Outcome.ADDED)


def chosen(
    chain: Chain[T], indexable: Callable[[T], bool], address: Callable[[T], str]
) -> T | None:
    """The last indexable page of a canonical chain. In a cycle, the lowest address wins."""
    if candidates := [member for member in chain.cycle if indexable(member)]:
        return min(candidates, key=address)
    return next((member for member in reversed(chain.members) if indexable(member)), None)
