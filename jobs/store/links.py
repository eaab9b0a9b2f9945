"""A job's stored links: replacing a page's links, marking lost ones and cutting them.

A link is a `Link` row, or it is packed: see `packed_links`. Code that reads or edits rows must know
that the links it looks for are never packed, or `unpack` them first.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from jobs.models import Document, Link, ReplacedVersion
from jobs.policy.content.results import Answer
from jobs.policy.scope.hops import LinkKind
from jobs.store import bulk, packed_links
from jobs.store.packed_links import Sql

_OVER = (Answer.GONE, Answer.EXPIRED, Answer.GIVEN_UP)
COLUMNS = ("parent", "child", "kind", "changes_server")
_REVIVE = (
    "(parent_id, child_id, kind, changes_server) DO UPDATE SET lost_at = NULL "
    "WHERE excluded.lost_at IS NULL"
)
_PLAIN = LinkKind.LINK.value

PackedLink = tuple[int, int]
"""A page's id and a target."""


class LinkSet(NamedTuple):
    """What a document links to. Unless the set is `complete`, no stored link counts as lost.

    A target is a document's id, negative if the link changes server. `left_out` holds the ids past
    the limit on links. Those are neither added nor lost. A listing's links are never packed, since
    most of them are supports.
    """

    targets: set[int]
    kind: LinkKind = LinkKind.LINK
    complete: bool = True
    left_out: Collection[int] = ()
    is_a_page: bool = False


def replace(
    pages: Mapping[int, LinkSet], lost_at: datetime | None, of_robots: bool = False
) -> None:
    """Stores each page's links. A lost link is only marked, and counts until `cut` deletes it.

    A page's own links and those that robots.txt gives it are separate sets: see `of_robots`.
    """
    if not pages:
        return
    packable = _packable(pages)
    if not of_robots:
        unpack(pages.keys() - packable)
    new = _compare_rows(pages, packable, lost_at, of_robots)
    _pack({pk: pages[pk]._replace(targets=new.pop(pk)) for pk in packable}, lost_at)
    rows = [
        (parent, pages[parent].kind.value, changes_server, sorted(map(abs, some)))
        for parent, targets in new.items()
        for changes_server in (False, True)
        if (some := [target for target in targets if (target < 0) == changes_server])
    ]
    bulk.insert_fanned(Link, ["parent", "kind", "changes_server", "child"], rows)


def _packable(pages: Mapping[int, LinkSet]) -> set[int]:
    """While a page's new version may yet be taken back, `newer` needs an id for each link."""
    plain = {pk for pk, page in pages.items() if page.is_a_page and page.kind == LinkKind.LINK}
    in_doubt = ReplacedVersion.objects.filter(document__among=plain).values_list("pk", flat=True)
    return plain.difference(in_doubt) if plain else plain


def _compare_rows(
    pages: Mapping[int, LinkSet], packable: set[int], lost_at: datetime | None, of_robots: bool
) -> dict[int, set[int]]:
    """Marks the rows that are lost or back, and deletes those that can be packed.

    Returns each page's targets that have no row.
    """
    stored = bulk.query(
        "SELECT id, parent_id, child_id, kind, changes_server, lost_at IS NOT NULL, supports "
        f"FROM jobs_link WHERE {bulk.among('parent_id')} AND (kind = {LinkKind.ROBOTS:d}) = %s",
        bulk.numbers(pages),
        of_robots,
    )
    new = {parent: set(page.targets) for parent, page in pages.items()}
    marks: list[tuple[datetime | None, int]] = []
    needless = []
    for pk, parent, child, kind, changes_server, lost, supports in stored:
        page, target = pages[parent], -child if changes_server else child
        if kind != page.kind or target not in page.targets:
            if lost_at and not lost and page.complete and child not in page.left_out:
                marks.append((lost_at, pk))
        elif parent in packable and not supports:
            needless.append(pk)
        else:
            new[parent].remove(target)
            if lost:
                marks.append((None, pk))
    bulk.update(Link, ["lost_at"], marks)
    cut(needless)
    return new


def _pack(pages: Mapping[int, LinkSet], lost_at: datetime | None) -> None:
    """A packed link that its page has lost becomes a row."""
    stored, changed = packed_links.read(pages), {}
    lost: list[PackedLink] = []
    for pk, page in pages.items():
        before, gone = stored.get(pk, set()), set()
        if lost_at and page.complete:
            gone = {target for target in before - page.targets if abs(target) not in page.left_out}
            lost += ((pk, target) for target in gone)
        if (after := (before | page.targets) - gone) != before:
            changed[pk] = after
    packed_links.write(changed)
    _insert_rows(lost, lost_at=lost_at)


def _insert_rows(found: Iterable[PackedLink], **more: Any) -> None:
    rows = [(pk, abs(target), _PLAIN, target < 0, *more.values()) for pk, target in sorted(found)]
    bulk.insert(Link, [*COLUMNS, *more], rows)


def unpack(parent_ids: Collection[int]) -> None:
    """Gives each link of these pages a row."""
    stored = packed_links.read(parent_ids)
    packed_links.write(dict.fromkeys(stored, ()))
    _insert_rows((pk, target) for pk, targets in stored.items() for target in targets)


def unpack_into(child_ids: Collection[int]) -> None:
    """Gives each link to these documents a row."""
    sql, parameters = packed_links.into(child_ids)
    unpack_some(bulk.query(sql, *parameters))


def unpack_some(wanted: Collection[PackedLink], supports: bool = False) -> None:
    """Gives a row to those of these links that are packed."""
    stored = packed_links.read({pk for pk, _ in wanted})
    found = {(pk, target) for pk, target in wanted if target in stored.get(pk, ())}
    for pk, target in found:
        stored[pk].remove(target)
    packed_links.write({pk: stored[pk] for pk, _ in found})
    _insert_rows(found, supports=supports)


def out_of(parent_ids: Collection[int]) -> Sql:
    """A table of all links of these documents, with the columns of `Link`. See `_all`."""
    return _all("parent_id", parent_ids, packed_links.out_of(parent_ids))


def into(child_ids: Collection[int]) -> Sql:
    """A table of all links to these documents, with the columns of `Link`. See `_all`."""
    return _all("child_id", child_ids, packed_links.into(child_ids))


def _all(end: str, ids: Collection[int], packed: Sql) -> Sql:
    """A packed link has no `id`. The LIMIT keeps the planner from merging it into a join."""
    return Sql(
        "(SELECT id, parent_id, child_id, kind, changes_server, lost_at "
        f"FROM jobs_link WHERE {bulk.among(end)} UNION ALL "
        f"SELECT NULL, page_id, abs(target), {_PLAIN}, target < 0, NULL "
        f"FROM ({packed.text}) packed LIMIT {'-1' if bulk.is_sqlite() else 'ALL'})",
        (bulk.numbers(ids), *packed.parameters),
    )


def is_linked() -> Q:
    """A condition on documents: some link leads to it."""
    return Q(Exists(Link.objects.filter(child=OuterRef("pk")))) | Q(packed_links.IsHeld("pk"))


def add(lost_at: Mapping[tuple[Any, ...], datetime | None]) -> None:
    """Stores links, given by their `COLUMNS`. One that is there stays lost only if both are."""
    unpack_some([(p, -c if away else c) for p, c, kind, away in lost_at if kind == _PLAIN])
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
    found = Counter(dict(own.values_list("parent").annotate(Count("id"))))
    if not lost_since:
        found.update({pk: len(targets) for pk, targets in packed_links.read(parent_ids).items()})
    return found


def newest_id() -> int:
    """The highest id of a row. Any row that is stored later has a higher one."""
    return Link.objects.aggregate(id=Max("id"))["id"] or 0


def newer(newest_ids: Mapping[int, int]) -> list[int]:
    """The links that pages have gained. `newest_ids` gives an earlier `newest_id` by page id.

    Each page must have been unpacked before that, and have had a `ReplacedVersion` since.
    """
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
    table, parameters = out_of(parent_ids)
    sql = f"SELECT child_id FROM {table} l WHERE kind <> {LinkKind.ROBOTS:d}"
    return Document.objects.filter(pk__in=RawSQL(sql, parameters))


def parents(child_ids: Collection[int]) -> QuerySet[Document]:
    """The documents that link to these."""
    table, parameters = into(child_ids)
    return Document.objects.filter(pk__in=RawSQL(f"SELECT parent_id FROM {table} l", parameters))


def held_into(child_ids: Collection[int]) -> list[tuple[int, int]]:
    """The links to these documents that are not lost, as parent and child, in that order."""
    table, parameters = into(child_ids)
    sql = f"SELECT parent_id, child_id FROM {table} l WHERE lost_at IS NULL ORDER BY 1, 2"
    return bulk.query(sql, *parameters)


def ends(parent_ids: Collection[int]) -> dict[tuple[int, bool], list[int]]:
    """The ids that these pages link to, by the link's kind and whether it changes server."""
    found = defaultdict(list)
    table, parameters = out_of(parent_ids)
    sql = f"SELECT DISTINCT kind, changes_server, child_id FROM {table} l"
    for kind, changes_server, child in bulk.query(sql, *parameters):
        found[kind, bool(changes_server)].append(child)
    return found


def cut(link_ids: Collection[int]) -> set[int]:
    """Deletes the links. Returns the documents whose distances may have rested on them."""
    if not link_ids:
        return set()
    sql = f"DELETE FROM jobs_link WHERE {bulk.among('id')} RETURNING child_id, supports"
    return {child for child, supports in bulk.query(sql, bulk.numbers(link_ids)) if supports}


def delete_from(parent_ids: Collection[int]) -> None:
    Link.objects.filter(parent__among=parent_ids).delete()
    packed_links.write(dict.fromkeys(parent_ids, ()))
