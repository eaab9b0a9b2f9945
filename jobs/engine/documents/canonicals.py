"""Following canonical addresses, while each page says much the same as the one that it names."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents.redirects import chains_from, is_unread
from jobs.engine.documents.replaced_versions import said_by
from jobs.models import Document
from jobs.policy.addresses.identity import digest
from jobs.policy.judging.copies import Candidate, says_much_the_same
from jobs.policy.scope.chains import follow
from jobs.store import documents

_TEXTS_AT_ONCE = 100


class Canonical(NamedTuple):
    """The page that a page's canonical addresses lead to, which may be the page itself.

    `is_unread`: an address on the way is about to be fetched.
    """

    page: Document
    is_unread: bool


def canonicals_of(work: UnitOfWork, pages: Sequence[Document]) -> dict[int, Canonical]:
    """By document id. In a cycle of canonical addresses, the shortest address wins."""
    chain_from = chains_from(work, pages, lambda d: d.points_to if d.in_scope else None)
    chains = {page.pk: chain_from(page) for page in pages}
    on_the_way = {member for chain in chains.values() for member in chain.members}
    named = {}
    for page in on_the_way:
        target = next((d for d in chain_from(page).members[1:] if d.indexable), None)
        if target and page.indexable and _may_give_way(page, target):
            named[page] = target
    _compare(named.items())
    agreeing = {page: target for page, target in named.items() if _agree(page, target)}
    found = {}
    for page in pages:
        members, cycle = follow(page, agreeing.get)
        end = min(cycle, key=lambda d: Candidate(d.address).rank) if cycle else members[-1]
        ahead = chains[page.pk]._replace(members=chains[page.pk].members[1:])
        found[page.pk] = Canonical(end, is_unread(ahead))
    return found


def _may_give_way(page: Document, target: Document) -> bool:
    """A failure neither takes a page out of the index, nor puts it in the place of another."""
    if (page.failed_crawls and page.indexed) or (target.failed_crawls and not target.indexed):
        return False
    return target.may_stand_for(page)


def _agree(page: Document, target: Document) -> bool:
    is_equal = page.content_key is not None and page.content_key == target.content_key
    return is_equal or page.comparison == _comparison(page, target, agree=True)


def _comparison(page: Document, target: Document, agree: bool) -> int:
    return digest(f"{page.content_key} {target.content_key} {agree}")


def _compare(pairs: Iterable[tuple[Document, Document]]) -> None:
    """Compares the texts that have changed since they were last compared."""
    unknown = [
        (page, target)
        for page, target in pairs
        if not _agree(page, target) and page.comparison != _comparison(page, target, agree=False)
    ]
    for start in range(0, len(unknown), _TEXTS_AT_ONCE):
        some = unknown[start : start + _TEXTS_AT_ONCE]
        texts = documents.read_texts({document.pk for pair in some for document in pair})
        for page, target in some:
            agree = says_much_the_same(said_by(texts.get(page.pk)), said_by(texts.get(target.pk)))
            page.comparison = _comparison(page, target, agree)
