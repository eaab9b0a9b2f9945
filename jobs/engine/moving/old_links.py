"""Reading a link to a moved document's old address as a link to that document.

Pages, sitemaps and canonical addresses go on naming the old place for years. Followed as they are,
such links would bring each page in a second time, or lead out of the scope and lose it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.moving import moves
from jobs.policy.content.results import Failed, Page, Read, Redirected, Result
from jobs.policy.scope.crawl_rules import Action
from jobs.store import documents

Sitemaps = Mapping[int, Sequence[str] | None]


def redirected(
    work: UnitOfWork, results: Mapping[int, Result], sitemaps: Sitemaps
) -> tuple[Mapping[int, Result], Sitemaps]:
    """A batch's results, and the sitemaps that robots.txt names, with the new addresses."""
    if not (work.job.moves and work.profile.traits.follows_links):
        return results, sitemaps
    named = {address for result in results.values() for address in _named_by(result)}
    new = _new_addresses(work, named.union(*filter(None, sitemaps.values())))
    if not new:
        return results, sitemaps
    return (
        {pk: _rewritten(result, new) for pk, result in results.items()},
        {pk: listed and _each(listed, new) for pk, listed in sitemaps.items()},
    )


def _named_by(result: Result) -> Iterator[str]:
    match result:
        case Read(page=page):
            yield from (*page.links, *page.links_left_out, *filter(None, [page.canonical]))
            yield from (entry.address for entry in (page.listing.entries if page.listing else ()))
        case Redirected(target):
            yield target
        case Failed(links=addresses):
            yield from addresses


def _new_addresses(work: UnitOfWork, addresses: Iterable[str]) -> dict[str, str]:
    """Only where the job knows the new address, and has no page of its own at the old one.

    So whatever is new at the old place is crawled like any other address. A start address there
    says that the place is in use again, and that its links mean what they say.
    """
    made, starts, found = moves.of_job(work.job), work.profile.start_addresses, {}
    old = [address for address in addresses if any(m.of_link(address) != address for m in made)]
    in_force = [move for move in made if old and not any(map(move.takes, starts))]
    for address in old:
        there = address
        for move in in_force:
            there = move.of_link(there)
        if there != address:
            found[address] = there
    key_of = work.profile.scope.identity.key
    keys = {address: key_of(address) for address in (*found, *found.values())}
    rows = documents.of_job(work.job.pk).filter(key__among=keys.values())
    verdicts = dict(rows.values_list("key", "verdict")) if found else {}
    return {
        address: there
        for address, there in found.items()
        if keys[there] in verdicts and verdicts.get(keys[address], Action.EXCLUDE) == Action.EXCLUDE
    }


def _each(addresses: Iterable[str], new: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(new.get(address, address) for address in addresses))


def _rewritten(result: Result, new: Mapping[str, str]) -> Result:
    match result:
        case Read(page=page):
            return replace(result, page=_rewritten_page(page, new))
        case Redirected(target):
            return replace(result, target=new.get(target, target))
        case Failed(links=addresses):
            return replace(result, links=tuple(_each(addresses, new)))
    return result


def _rewritten_page(page: Page, new: Mapping[str, str]) -> Page:
    texts: dict[str, list[str]] = {}
    for address, said in page.link_texts.items():
        texts.setdefault(new.get(address, address), []).extend(said)
    if listing := page.listing:
        entries = [
            one._replace(address=new.get(one.address, one.address)) for one in listing.entries
        ]
        listing = replace(listing, entries=entries)
    return replace(
        page,
        links=_each(page.links, new),
        links_left_out=_each(page.links_left_out, new),
        link_texts=texts,
        canonical=page.canonical and new.get(page.canonical, page.canonical),
        listing=listing,
    )
