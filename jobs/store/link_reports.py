"""What the screens show of a job's link graph."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from jobs.models import Document, Link
from jobs.models.document import State
from jobs.policy.content.results import Answer
from jobs.policy.scope.hops import DEEPER
from jobs.store import documents, keyset
from jobs.store.trimming import Trimming

LONGEST_PATH = 100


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


def links_into(visible: Trimming, document: Document) -> QuerySet[Link]:
    links = visible.rows(Link.objects.filter(child=document), document.job_id)
    return links.select_related("parent").order_by("parent_id")


def links_out_of(visible: Trimming, document: Document) -> QuerySet[Link]:
    links = visible.rows(Link.objects.filter(parent=document), document.job_id)
    return links.select_related("child").order_by("child_id")


def broken(job_id: int) -> QuerySet[Document]:
    """Addresses in scope that are missing or failing."""
    # A separate subquery, or SQLite would read all of the job's documents to get them in order.
    suspects = documents.of_job(job_id).filter(state__in=[State.GONE, State.FAILED, State.HELD])
    is_broken = Q(in_scope=True) & (Q(answer=Answer.GONE) | Q(failed_crawls__gt=0))
    return Document.objects.filter(~Q(state=State.HELD) | is_broken, pk__in=suspects.values("pk"))


def _held(visible: Trimming, job_id: int) -> QuerySet[Link]:
    return visible.rows(Link.objects.filter(lost_at=None, parent__in_scope=True), job_id)


def holding_addresses(visible: Trimming, child: Document, most: int) -> Iterator[list[str]]:
    """The addresses of all pages in scope that link to a document, `most` at a time."""
    links = _held(visible, child.job_id).filter(child=child)
    for rows in keyset.value_chunks(links, ("parent_id", "parent__address"), most):
        yield [address for _, address in rows]


class Holders(NamedTuple):
    some: list[Link]
    more: int


def holders(
    visible: Trimming, job_id: int, child_ids: Collection[int], most: int
) -> dict[int, Holders]:
    """For each document, a few of the links to it that pages in scope still hold."""
    links = (
        _held(visible, job_id)
        .filter(child__among=child_ids)
        .annotate(
            place=Window(RowNumber(), partition_by=F("child"), order_by="parent_id"),
            total=Window(Count("*"), partition_by=F("child")),
        )
        .filter(place__lte=most)
        .select_related("parent")
    )
    some: dict[int, list[Link]] = defaultdict(list)
    totals = {}
    for link in links:
        some[link.child_id].append(link)
        totals[link.child_id] = link.total
    return {pk: Holders(found, totals[pk] - len(found)) for pk, found in some.items()}
