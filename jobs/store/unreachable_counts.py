"""Counting the documents that would leave the scope if a page's lost links were cut."""

from collections import defaultdict
from heapq import heapify, heappop, heappush

from django.db.models import Exists, Min, OuterRef, Q

from jobs.models import Document, Link
from jobs.policy.scope.hops import DEEPER, LinkKind
from jobs.store import bulk, graph, links

_MOST_FOLLOWED = 2000
_STAYS = Q(lost_at=None) | Q(kind=LinkKind.ITEM)


def count_below(page_id: int, most_depth: int | None) -> int:
    """How many indexed documents depend on the page's lost links. Looks at 2,000 at most."""
    supported = Link.objects.filter(_STAYS, child=OuterRef("child"), supports=True)
    lost = Link.objects.filter(~_STAYS, ~Exists(supported), parent=page_id, child__is_start=False)
    edge = set(lost.values_list("child", flat=True))
    if not edge:
        return 0
    below: set[int] = set()
    while edge and (room := _MOST_FOLLOWED - len(below)):
        taken = set(sorted(edge)[:room])
        below |= taken
        edge = (edge | graph.supported_by(taken)) - below
    stranded = below - _still_reached(below, edge, most_depth)
    return Document.objects.filter(id__among=stranded, indexed=True, in_scope=True).count()


def _still_reached(below: set[int], unfollowed: set[int], most_depth: int | None) -> set[int]:
    table, parameters = links.into(below)
    staying = (
        f"FROM {table} l CROSS JOIN jobs_document p WHERE p.id = parent_id AND p.in_scope "
        f"AND (lost_at IS NULL OR kind = {LinkKind.ITEM:d})"
    )
    parameters, is_inside = (*parameters, bulk.numbers(below)), bulk.among("parent_id")
    offers = bulk.query(
        f"SELECT child_id, kind, min(p.depth) {staying} AND NOT {is_inside} GROUP BY 1, 2",
        *parameters,
    )
    # The search was cut short. A parent as deep as the unvisited documents may itself depend on the
    # lost links, so only nearer parents count.
    if unfollowed:
        nearest = Document.objects.filter(id__among=unfollowed).aggregate(depth=Min("depth"))
        offers = [offer for offer in offers if offer[2] < (nearest["depth"] or 0)]
    reached = [(depth + (kind in DEEPER), child) for child, kind, depth in offers]
    onwards = defaultdict(list)
    inside = f"SELECT parent_id, child_id, kind {staying} AND {is_inside}"
    for parent, child, kind in bulk.query(inside, *parameters) if reached else ():
        onwards[parent].append((child, kind))
    heapify(reached)
    found: set[int] = set()
    while reached:
        depth, pk = heappop(reached)
        if pk not in found and (most_depth is None or depth <= most_depth):
            found.add(pk)
            for child, kind in onwards[pk]:
                heappush(reached, (depth + (kind in DEEPER), child))
    return found
