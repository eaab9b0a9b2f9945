"""Moving documents between a folder and its shards, when the folder grows or shrinks.

A document that has only moved is not missing, so it is neither removed nor downloaded again.
"""

from collections import defaultdict
from collections.abc import Mapping

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents.link_discovery import Outlinks, relink
from jobs.models import Document, Link
from jobs.policy.addresses.shards import shard_below
from jobs.policy.content.listing import Listing, ListingKind
from jobs.policy.scope.hops import LinkKind
from jobs.store import graph, links


def follow(work: UnitOfWork, listings: Mapping[int, Listing], ids: Mapping[str, int]) -> None:
    """Call it once the listings' links are stored, and before their stamps are applied."""
    sharded = [pk for pk, listing in listings.items() if listing.kind == ListingKind.SHARDS]
    while _hand_down(work, sharded, ids):  # a shard and its own shards may be in one batch
        pass
    had_shards = Link.objects.filter(parent__among=listings.keys() - sharded, kind=LinkKind.SHARD)
    for pk in set(had_shards.values_list("parent", flat=True)):
        named = [ids[entry.address] for entry in listings[pk].entries if entry.address in ids]
        of_shards = Link.objects.filter(child__among=named).exclude(parent=pk)
        _cut(work, list(of_shards.values_list("id", flat=True)))


def _hand_down(work: UnitOfWork, sharded: list[int], ids: Mapping[str, int]) -> bool:
    """Gives each entry to its shard, whose own listing then decides whether it still exists.

    False if there was none to give.
    """
    direct = Link.objects.filter(parent__among=sharded, kind=LinkKind.LINK)
    moving, old_links = defaultdict(list), []
    for pk, listing, entry in direct.values_list("id", "parent__address", "child__address"):
        if shard_id := ids.get(shard_below(listing, entry)):
            moving[shard_id].append(entry)
            old_links.append(pk)
    if not moving:
        return False
    shards = work.load(Document.objects.filter(id__among=moving))
    for shard in shards:
        shard.etag = ""
    relink(work, [Outlinks(shard, moving[shard.pk], complete=False) for shard in shards])
    work.flush()
    _cut(work, old_links)
    return True


def _cut(work: UnitOfWork, link_ids: list[int]) -> None:
    graph.enqueue(work.job.pk, graph.Step.CHECK, links.cut(link_ids))
