"""Link discovery: storing the links found on pages, and adding the documents they lead to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from django.conf import settings

from jobs.connectors import connector_of, guarded
from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents import address_variants, hop_counts
from jobs.models import Document
from jobs.policy.addresses.urls import server_of
from jobs.policy.common.limits import variable
from jobs.policy.content.results import Answer
from jobs.policy.scope.crawl_rules import Action, Verdict
from jobs.policy.scope.hops import HopMode, LinkKind, Offer
from jobs.store import bulk, documents, frontier, graph, links
from jobs.store.documents import KnownAddress, NewDocument
from jobs.store.graph import Step
from jobs.store.links import LinkSet


class Outlinks(NamedTuple):
    """All the addresses that one document now links or redirects to."""

    parent: Document
    addresses: Sequence[str] = ()
    kind: LinkKind = LinkKind.LINK
    complete: bool = True
    left_out: Sequence[str] = ()

    @property
    def names_sitemaps(self) -> bool:
        moves_one = self.kind == LinkKind.REDIRECT and self.parent.is_sitemap
        return moves_one or self.kind in (LinkKind.SITEMAP, LinkKind.ROBOTS)


@dataclass
class Met:
    """What links have led to, by document id, for the watch for traps."""

    new: dict[int, Verdict] = field(default_factory=dict)
    suspects: dict[int, int] = field(default_factory=dict)  # each with its family's key


def register(
    work: UnitOfWork, addresses: Mapping[str, int], met: Met | None = None
) -> dict[str, int]:
    """Returns the document id of each address, and adds documents for the new addresses.

    `addresses` gives, for each, how many redirects in a row led to it. Once the source has reached
    its limit on documents, new addresses are left out.
    """
    scope, job = work.profile.scope, work.job
    keys = {address: scope.identity.key(address) for address in addresses}
    shortest: dict[int, str] = {}
    for address, key in keys.items():
        if key not in shortest or len(address) < len(shortest[key]):
            shortest[key] = address
    known = documents.by_key(job.pk, shortest)
    _revisit(work, {known[key]: shortest[key] for key in known}, addresses)

    unknown = [(key, address) for key, address in shortest.items() if key not in known]
    room = max(settings.LIMITS.documents - job.known, 0)
    if len(unknown) > room:
        work.report(
            f"The source has reached {settings.LIMITS.documents:,} known addresses "
            f"({variable('documents')}), so new ones were left out."
        )
    slot_of = partial(guarded.slot, connector_of(work.profile))
    if new := [
        NewDocument(k, a, scope.judge(a), slot_of(a), addresses[a]) for k, a in unknown[:room]
    ]:
        known |= documents.add(job.pk, new, work.now, len(job.moves))
        job.known += len(new)
    if met:
        met.new |= {known[document.key].id: document.verdict for document in new}
        met.suspects |= {k.id: k.family for k in known.values() if k.family is not None}
    return {address: known[key].id for address, key in keys.items() if key in known}


def _revisit(
    work: UnitOfWork, linked: Mapping[KnownAddress, str], in_a_row: Mapping[str, int]
) -> None:
    """Updates known documents that are now linked by another spelling or by fewer redirects."""
    if respelled := {k.id: address for k, address in linked.items() if address != k.address}:
        address_variants.notice(work, respelled)
    nearer = {k.id: in_a_row[a] for k, a in linked.items() if in_a_row[a] < k.redirects_in_a_row}
    if nearer:
        for document in work.load(Document.objects.filter(id__among=nearer)):
            document.redirects_in_a_row = nearer[document.pk]


def relink(work: UnitOfWork, pages: Sequence[Outlinks], met: Met | None = None) -> dict[str, int]:
    """Replaces each page's links, adds their targets, and returns the targets' ids.

    Links that come from robots.txt must be passed in a separate call.
    """
    addresses: dict[str, int] = {}
    # Plain links are handled last, so that an address that a page links to counts as the head of a
    # chain of redirects, even if a redirect leads to it too.
    for parent, targets, kind, *_ in sorted(pages, key=lambda page: page.kind != LinkKind.REDIRECT):
        in_a_row = parent.redirects_in_a_row + 1 if kind == LinkKind.REDIRECT else 0
        addresses |= dict.fromkeys(targets, in_a_row)
    ids = register(work, addresses, met)
    _admit_sitemaps(
        work, [ids[a] for page in pages if page.names_sitemaps for a in page.addresses if a in ids]
    )

    sets, servers = {}, {address: server_of(address) for address in ids}
    for parent, linked, kind, complete, left_out in pages:
        here = server_of(parent.address)
        found = [ids[a] if servers[a] == here else -ids[a] for a in linked if a in ids]
        targets_of_page = set(found) - {parent.pk, -parent.pk}
        is_a_page = parent.answer == Answer.PAGE
        sets[parent.pk] = LinkSet(
            targets_of_page, kind, complete, _known_ids(work, left_out), is_a_page
        )
        if len(found) < len(linked):
            # Some targets were over the limit on documents. The next fetch downloads the page
            # again, in case there is room for them by then.
            parent.links_fingerprint = parent.generation = None

    if work.profile.store_links:
        lost_at = None if work.profile.hop_mode == HopMode.KEEP_FOREVER else work.now
        links.replace(sets, lost_at, of_robots=pages[0].kind == LinkKind.ROBOTS)
        hop_counts.lower(work, graph.offers_from(sets))
    else:
        hop_counts.lower(work, _unstored_offers([page.parent for page in pages], sets))
    return ids


def _known_ids(work: UnitOfWork, addresses: Sequence[str]) -> set[int]:
    keys = set(map(work.profile.scope.identity.key, addresses))
    return {known.id for known in documents.by_key(work.job.pk, keys).values()} if keys else set()


def _admit_sitemaps(work: UnitOfWork, ids: Sequence[int]) -> None:
    """Marks documents as sitemaps, which are read even outside the source's servers or folder.

    The addresses that a sitemap lists must still pass the scope.
    """
    rows = []
    for document in Document.objects.filter(id__among=ids, is_sitemap=False) if ids else ():
        action, reason, _, is_trap, _ = work.profile.scope.judge(document.address, is_sitemap=True)
        in_scope = action != Action.EXCLUDE and work.profile.hop_limits.admit(document.distances)
        rows.append((True, action.value, reason, is_trap, in_scope, document.pk))
        if in_scope and not document.in_scope:
            graph.enqueue_by_depth(work.job.pk, Step.SPREAD, [(document.pk, document.depth or 0)])
            frontier.wake_queues(work.job.pk, [document.host_id], work.now)
    bulk.update(Document, ["is_sitemap", "verdict", "verdict_reason", "is_trap", "in_scope"], rows)


def _unstored_offers(parents: Sequence[Document], sets: Mapping[int, LinkSet]) -> graph.Offers:
    """Offers for a job that stores no links. It has no hop limits, so any parent will do."""
    offers: graph.Offers = defaultdict(list)
    unplaced = graph.unplaced({abs(target) for page in sets.values() for target in page.targets})
    for parent in parents:
        if parent.in_scope and (distances := parent.distances):
            for target in (page := sets[parent.pk]).targets:
                if abs(target) in unplaced:
                    offers[abs(target)].append(Offer(None, distances.across(page.kind, target < 0)))
    return offers
