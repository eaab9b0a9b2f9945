"""What the screens show of a job's link graph."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from jobs.models import Document, Link
from jobs.models.document import State
from jobs.policy.content.results import Answer
from jobs.policy.scope.hops import DEEPER, LinkKind
from jobs.store import documents, keyset, packed_links
from jobs.store.trimming import Trimming

LONGEST_PATH = 100
_READ_AT_ONCE = 5000


class Hop(NamedTuple):
    """A document on a path, and the link that leads to it. The first has none."""

    document: Document
    link: Link | None


def shortest_path(visible: Trimming, document: Document) -> list[Hop]:
    """The path with the fewest links from a start address.

    A very long one is cut to its end, and so is one that leads through a hidden document.

    It follows supports backwards. The search is breadth first, because redirects add no depth and
    can form a cycle.
    """
    onward: dict[int, Link | None] = {document.pk: None}
    level = [document]
    for _ in range(LONGEST_PATH):
        if any(member.is_start for member in level):
            break
        parents = []
        supports = Link.objects.filter(supports=True, child__in=level, parent__in_scope=True)
        for link in supports.select_related("parent", "child").order_by("id"):
            offered = (link.parent.depth or 0) + (link.kind in DEEPER)
            if offered == link.child.depth and link.parent_id not in onward:
                onward[link.parent_id] = link
                parents.append(link.parent)
        if not parents:
            return []
        level = parents
    path = [Hop(max(level, key=lambda member: member.is_start), None)]
    while step := onward[path[-1].document.pk]:
        path.append(Hop(step.child, step))
    return list(takewhile(lambda hop: visible.sees(hop.document), reversed(path)))[::-1]


def links_into(
    visible: Trimming, document: Document, only_held: bool = False, only_in_scope: bool = False
) -> keyset.Reader[Link]:
    """In the order of their pages' ids. A packed link comes as a `Link` that is not saved."""
    rows = visible.rows(Link.objects.filter(child=document), document.job_id)
    pages = visible.rows(Document.objects.all(), document.job_id)
    if only_held:
        rows = rows.filter(lost_at=None)
    if only_in_scope:
        rows, pages = rows.filter(parent__in_scope=True), pages.filter(in_scope=True)

    def read(last: int | None, size: int) -> list[Link]:
        found = list(keyset.after(rows.select_related("parent"), last, "parent_id")[:size])
        holding = (pk for ids in _holding(document.pk, last, size, pages) for pk in ids)
        parents = Document.objects.filter(id__among=list(islice(holding, size)))
        found += [Link(parent=page, child=document, kind=LinkKind.LINK) for page in parents]
        return sorted(found, key=attrgetter("parent_id"))[:size]

    return read


def _holding(
    document_id: int, last: int | None, size: int, pages: QuerySet[Document]
) -> Iterator[list[int]]:
    """Those of `pages` that have a packed link to the document, in order, and a part at a time."""
    while ids := packed_links.pages_holding(document_id, last, size):
        yield sorted(pages.filter(id__among=ids).values_list("id", flat=True))
        last, size = ids[-1], _READ_AT_ONCE


def links_out_of(visible: Trimming, document: Document) -> keyset.Reader[Link]:
    """In the order of their targets' ids. A packed link comes as a `Link` that is not saved."""
    rows = visible.rows(Link.objects.filter(parent=document), document.job_id)
    packed = map(abs, packed_links.read([document.pk]).get(document.pk, ()))
    targets = visible.rows(Document.objects.filter(id__among=list(packed)), document.job_id)

    def read(last: int | None, size: int) -> list[Link]:
        found = list(keyset.after(rows.select_related("child"), last, "child_id")[:size])
        children = keyset.after(targets, last)[:size]
        found += [Link(parent=document, child=child, kind=LinkKind.LINK) for child in children]
        return sorted(found, key=attrgetter("child_id"))[:size]

    return read


def broken(job_id: int) -> QuerySet[Document]:
    """Addresses in scope that are missing or failing."""
    # A separate subquery, or SQLite would read all of the job's documents to get them in order.
    suspects = documents.of_job(job_id).filter(state__in=[State.GONE, State.FAILED, State.HELD])
    is_broken = Q(in_scope=True) & (Q(answer=Answer.GONE) | Q(failed_crawls__gt=0))
    return Document.objects.filter(~Q(state=State.HELD) | is_broken, pk__in=suspects.values("pk"))


def holding_addresses(visible: Trimming, child: Document, most: int) -> Iterator[list[str]]:
    """The addresses of all pages in scope that link to a document, `most` at a time."""
    held = links_into(visible, child, only_held=True, only_in_scope=True)
    for some in keyset.chunks(held, most, attrgetter("parent_id")):
        yield [link.parent.address for link in some]


class Holders(NamedTuple):
    some: list[Link]
    more: int


def holders(
    visible: Trimming, job_id: int, child_ids: Collection[int], most: int
) -> dict[int, Holders]:
    """For each document, a few of the links to it that pages in scope still hold."""
    rows = (
        visible.rows(Link.objects.filter(lost_at=None, parent__in_scope=True), job_id)
        .filter(child__among=child_ids)
        .annotate(
            place=Window(RowNumber(), partition_by=F("child"), order_by="parent_id"),
            total=Window(Count("*"), partition_by=F("child")),
        )
        .filter(place__lte=most)
        .select_related("parent")
    )
    some: dict[int, list[Link]] = defaultdict(list)
    totals: Counter[int] = Counter()
    for link in rows:
        some[link.child_id].append(link)
        totals[link.child_id] = link.total
    pages = visible.rows(Document.objects.filter(in_scope=True), job_id)
    packed = Document.objects.filter(packed_links.IsHeld("pk"), id__among=child_ids)
    firsts: dict[int, list[int]] = defaultdict(list)
    for child in packed.values_list("id", flat=True):
        for ids in _holding(child, None, _READ_AT_ONCE, pages):
            totals[child] += len(ids)
            firsts[child] = (firsts[child] + ids)[:most]
    parents = Document.objects.in_bulk({pk for ids in firsts.values() for pk in ids})
    for child, ids in firsts.items():
        found = (parents[pk] for pk in ids if pk in parents)
        some[child] += [Link(parent=page, child_id=child, kind=LinkKind.LINK) for page in found]
    shown = {pk: sorted(some[pk], key=attrgetter("parent_id"))[:most] for pk in +totals}
    return {pk: Holders(found, totals[pk] - len(found)) for pk, found in shown.items()}
