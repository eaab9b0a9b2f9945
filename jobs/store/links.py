"""A job's stored links: replacing a page's links, marking lost ones and cutting them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from jobs.models import Document, Link
from jobs.policy.content.results import Answer
from jobs.policy.scope.hops import LinkKind
from jobs.store import bulk

_OVER = (Answer.GONE, Answer.EXPIRED, Answer.GIVEN_UP)
COLUMNS = ("parent", "child", "kind", "changes_server")
_REVIVE = (
    "(parent_id, child_id, kind, changes_server) DO UPDATE SET lost_at = NULL "
    "WHERE excluded.lost_at IS NULL"
)

Edge = tuple[int, int, bool]
"""A link as its page holds it: the target's id, the kind, and whether it changes server."""


class LinkSet(NamedTuple):
    """What a page links to. Unless the set is `complete`, no stored link counts as lost.

    `left_out` holds the ids of targets past the limit on links. Those are neither added nor lost.
    """

    edges: set[Edge]
    complete: bool = True
    left_out: Collection[int] = ()


def replace(
    pages: Mapping[int, LinkSet], lost_at: datetime | None, of_robots: bool = False
) -> None:
    """Stores each page's links. A lost link is only marked, and counts until `cut` deletes it.

    A page's own links and those that robots.txt gives it are separate sets: see `of_robots`.
    """
    if not pages:
        return
    stored = bulk.query(
        "SELECT id, parent_id, child_id, kind, changes_server, lost_at IS NOT NULL FROM jobs_link "
        f"WHERE {bulk.among('parent_id')} AND (kind = {LinkKind.ROBOTS:d}) = %s",
        bulk.numbers(pages),
        of_robots,
    )
    new = {parent: set(page.edges) for parent, page in pages.items()}
    marks: list[tuple[datetime | None, int]] = []
    for pk, parent, child, kind, changes_server, lost in stored:
        edge = (child, kind, changes_server)
        if edge in new[parent]:
            new[parent].remove(edge)
            if lost:
                marks.append((None, pk))
        elif child in pages[parent].left_out:
            continue
        elif lost_at and not lost and pages[parent].complete:
            marks.append((lost_at, pk))
    bulk.update(Link, ["lost_at"], marks)
    fans: dict[tuple[int, int, bool], list[int]] = defaultdict(list)
    for parent, edges in new.items():
        for child, kind, changes_server in edges:
            fans[parent, kind, changes_server].append(child)
    rows = [(*fan, sorted(children)) for fan, children in fans.items()]
    bulk.insert_fanned(Link, ["parent", "kind", "changes_server", "child"], rows)


def add(lost_at: Mapping[tuple[Any, ...], datetime | None]) -> None:
    """Stores links, given by their `COLUMNS`. One that is there stays lost only if both are."""
    bulk.insert(Link, [*COLUMNS, "lost_at"], [(*link, at) for link, at in lost_at.items()], _REVIVE)


def restore(parent_ids: Collection[int]) -> None:
    """Unmarks the pages' lost links, because their new versions turned out to be failures."""
    if parent_ids:
        marked = Link.objects.filter(parent__among=parent_ids, lost_at__isnull=False)
        marked.exclude(kind=LinkKind.ROBOTS).update(lost_at=None)


def counts(parent_ids: Collection[int], lost_since: datetime | None = None) -> Counter[int]:
    """How many links each page holds or, with `lost_since`, has lost since then."""
    if not parent_ids:
        return Counter()
    chosen = Q(lost_at__gte=lost_since) if lost_since else Q(lost_at=None)
    own = Link.objects.filter(chosen, parent__among=parent_ids).exclude(kind=LinkKind.ROBOTS)
    return Counter(dict(own.values_list("parent").annotate(Count("id"))))


def newest_id() -> int:
    """The highest link id. Any link that is stored later has a higher one."""
    return Link.objects.aggregate(id=Max("id"))["id"] or 0


def newer(newest_ids: Mapping[int, int]) -> list[int]:
    """The links that pages have gained. `newest_ids` gives an earlier `newest_id` by page id."""
    own = Link.objects.filter(parent__among=newest_ids).exclude(kind=LinkKind.ROBOTS)
    return [pk for pk, parent in own.values_list("id", "parent") if pk > newest_ids[parent]]


def lost(job_id: int, of_held_too: bool = False) -> QuerySet[Link]:
    """The lost links that may be cut.

    An item that has scrolled off its feed stays linked until it is gone, expired or given up. A
    document whose removal is held keeps its links, unless `of_held_too`.
    """
    # Subqueries, because with joins SQLite would start from the job's far more numerous documents.
    of_job = Document.objects.filter(pk=OuterRef("parent"), job_id=job_id)
    if not of_held_too:
        of_job = of_job.filter(held=False)
    is_over = Document.objects.filter(pk=OuterRef("child"), answer__in=_OVER)
    may_go = ~Q(kind=LinkKind.ITEM) | Exists(is_over)
    return Link.objects.filter(Exists(of_job), may_go, lost_at__isnull=False)


def children(parent_ids: Collection[int]) -> QuerySet[Document]:
    """The documents that these pages link to, except the sitemaps that robots.txt names."""
    own = Link.objects.filter(parent__among=parent_ids).exclude(kind=LinkKind.ROBOTS)
    return Document.objects.filter(pk__in=own.values("child"))


def parents(child_ids: Collection[int]) -> QuerySet[Document]:
    """The documents that link to these."""
    inwards = Link.objects.filter(child__among=child_ids)
    return Document.objects.filter(pk__in=inwards.values("parent"))


def ends(parent_ids: Collection[int]) -> dict[tuple[int, bool], list[int]]:
    """The ids that these pages link to, by the link's kind and whether it changes server."""
    found = defaultdict(list)
    own = Link.objects.filter(parent__among=parent_ids)
    for kind, changes_server, child in own.values_list(
        "kind", "changes_server", "child"
    ).distinct():
        found[kind, changes_server].append(child)
    return found


def cut(link_ids: Collection[int]) -> set[int]:
    """Deletes the links. Returns the documents whose distances may have rested on them."""
    if not link_ids:
        return set()
    sql = f"DELETE FROM jobs_link WHERE {bulk.among('id')} RETURNING child_id, supports"
    return {child for child, supports in bulk.query(sql, bulk.numbers(link_ids)) if supports}


def delete_from(parent_ids: Collection[int]) -> None:
    Link.objects.filter(parent__among=parent_ids).delete()
