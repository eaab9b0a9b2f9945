"""Watching a batch of pages for traps. `policy.scope.traps` gives the method.

Only links that are new or lead to suspects are looked at, so a crawl of a known site does no work
here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jobs.engine.core.unit_of_work import UnitOfWork
from jobs.engine.documents.link_discovery import Met, Outlinks, relink
from jobs.engine.traps import cutting, dropping
from jobs.models import AddressFamily, Document
from jobs.policy.addresses.urls import origin_of
from jobs.policy.content.results import Page
from jobs.policy.scope import traps
from jobs.policy.scope.crawl_rules import Action
from jobs.policy.scope.families import Family, FamilyKind, Shape
from jobs.policy.scope.hops import LinkKind
from jobs.policy.scope.traps import FamilyState, WatchedPage
from jobs.store import documents, families
from jobs.store.families import Families

_MOST_FEEDERS = 8
_WITH_PARTS = (FamilyKind.CALENDAR, FamilyKind.SERIES)


@dataclass
class _ReadPage:
    """`is_fresh`: it is read for the first time, or has changed."""

    document: Document
    page: Page
    is_first: bool
    is_fresh: bool
    copies: int = 0
    variations: dict[int, Family] = field(default_factory=dict)


class TrapWatch:
    def __init__(self, work: UnitOfWork) -> None:
        self._work = work
        self._is_on = work.profile.traits.follows_links
        self._read: dict[int, _ReadPage] = {}
        self._met = Met()
        self._families = Families(work.job.pk)
        self._marks: dict[int, set[int]] = {}
        self._accused: dict[int, AddressFamily] = {}  # by document id
        self._vouched: set[int] = set()
        self._strained: dict[int, AddressFamily] = {}
        self._fruitful: dict[int, AddressFamily] = {}

    def note(self, document: Document, page: Page) -> None:
        """Call it before the document takes the page's fingerprint."""
        if self._is_on and document.in_scope:
            is_fresh = page.fingerprint != document.fingerprint
            self._read[document.pk] = _ReadPage(document, page, not document.fingerprint, is_fresh)

    def relink(self, pages: Sequence[Outlinks]) -> dict[str, int]:
        """Stores the links as `link_discovery.relink` does, and cuts those that lead into traps."""
        if not pages:
            return {}
        if not self._is_on:
            return relink(self._work, pages)
        dropping.keep_what_is_chosen(self._work, pages)
        ids = relink(self._work, pages, self._met)
        self._review(pages, ids)
        return ids

    def look_again(self) -> None:
        if self._is_on:
            cutting.look_again(self._work)

    def _review(self, pages: Sequence[Outlinks], ids: Mapping[str, int]) -> None:
        met = self._met
        open_ids = {pk for pk, verdict in met.new.items() if verdict.action != Action.EXCLUDE}
        open_ids.update(met.suspects)
        wanted = {address for address, pk in ids.items() if pk in open_ids}
        self._families.read(p.parent.family for p in pages if p.parent.family is not None)
        shapes = {address: Shape(self._identity_of(address)) for address in wanted}
        visits = []
        for parent, addresses, kind, *_ in pages:
            links = {ids[a]: shapes[a] for a in addresses if a in wanted} if wanted else {}
            own = self._families.get(parent.family)
            if read := self._read.get(parent.pk):
                if links or (own and read.is_fresh):
                    shape = Shape(self._identity_of(parent.address))
                    own_kind = FamilyKind(own.kind) if own else None
                    visits.append((read, WatchedPage(shape, read.page, links, own_kind)))
            elif own and kind == LinkKind.REDIRECT:
                self._accused |= dict.fromkeys(links, own)
            elif parent.in_scope:
                self._vouched.update(links)
        equals = self._equal_pages([read for read, _ in visits])
        self._find_variations(visits)
        for read, visit in visits:
            self._weigh(read, visit)
        self._accuse_repeats(ids)
        self._apply([page.parent.pk for page in pages])
        fresh = [read.document for read in self._read.values() if read.is_first]
        dropping.learn(self._work, self._families, fresh, equals)
        for key, marks in self._marks.items():
            if row := self._families.get(key):
                row.marks = marks
        self._families.save()

    def _identity_of(self, address: str) -> str:
        return self._work.profile.scope.identity.of(address)

    def _equal_pages(self, visited: Sequence[_ReadPage]) -> dict[int, dict[int, str]]:
        """By content key, the documents that are equal to a new or visited page, itself too."""
        pages = [*visited, *(read for read in self._read.values() if read.is_first)]
        keyed = [(key, read) for read in pages if (key := read.document.content_key) is not None]
        equals = families.equal_pages(self._work.job.pk, {key for key, _ in keyed})
        for key, read in keyed:
            others = equals.setdefault(key, {})
            read.copies = len(others) - (read.document.pk in others)
            others[read.document.pk] = read.document.address
        return equals

    def _find_variations(self, visits: Sequence[tuple[_ReadPage, WatchedPage]]) -> None:
        key_of = self._work.profile.scope.identity.key
        shortcuts = [
            {pk: set(map(key_of, found)) for pk, found in visit.shortcuts().items()}
            for _, visit in visits
        ]
        keys = {key for of_page in shortcuts for found in of_page.values() for key in found}
        known = documents.by_key(self._work.job.pk, keys).keys() if keys else set[int]()
        for (read, visit), of_page in zip(visits, shortcuts, strict=True):
            facets = {pk for pk, found in of_page.items() if not known.isdisjoint(found)}
            read.variations = visit.variations(facets, read.copies)
        needed = {family for read, _ in visits for family in read.variations.values()}
        needed |= {_home_of(visit, read.variations) for read, visit in visits if read.variations}
        dated = {visit.shape.origin for _, visit in visits if visit.shape.is_dated}
        self._families.read(f.key for f in (*needed, *map(traps.memory_of_calendars, dated)))

    def _weigh(self, read: _ReadPage, visit: WatchedPage) -> None:
        """Decides whether the page has brought something new, and so what its links are worth."""
        own, varied = self._families.get(read.document.family), read.variations
        others = visit.links.keys() - varied.keys()
        if own is None and not varied:
            self._vouched |= others
            return
        home = own or self._families.row(_home_of(visit, varied))
        kind = FamilyKind(home.kind)
        says_more = read.is_fresh and not read.copies
        if says_more and kind != FamilyKind.COPIES:
            # What a scan says is not known yet.
            says_more = bool(read.page.scans) or self._remember(
                self._memory_of(home, visit), visit.marks(kind)
            )
        # To list what is only suspected so far, as the items of a catalogue may be, is a find too.
        found = others if kind == FamilyKind.SERIES else others & self._met.new.keys()
        leads_on = read.is_fresh and any(self._met.suspects.get(pk) != home.key for pk in found)
        self._vouched |= others if own is None or read.is_fresh else others & self._met.new.keys()
        for pk, family in varied.items():
            is_listed = own is None and family.kind in _WITH_PARTS and visit.has_as_part(pk)
            if is_listed or _vouches(family.kind, says_more, leads_on):
                self._vouched.add(pk)
                continue
            row = self._accused[pk] = self._families.row(family)
            if own and own is not row and own.key not in row.feeders:
                row.feeders = [*row.feeders, own.key][-_MOST_FEEDERS:]
        if says_more or leads_on:
            if read.is_first:
                self._fruitful[home.key] = home
        elif own and read.is_first:
            has_details = kind == FamilyKind.CALENDAR and self._remember(own, visit.details())
            branches = sum(pk in self._met.new and f.key == own.key for pk, f in varied.items())
            own.strain += visit.strain(has_details, 0 if read.copies else branches)
            self._strained[own.key] = own

    def _memory_of(self, row: AddressFamily, visit: WatchedPage) -> AddressFamily:
        """The row that keeps the words of a family's pages."""
        if row.kind != FamilyKind.CALENDAR:
            return row
        return self._families.row(traps.memory_of_calendars(visit.shape.origin))

    def _remember(self, row: AddressFamily, marks: set[int]) -> bool:
        if row.key not in self._marks:
            self._marks[row.key] = row.marks
        return traps.remember(self._marks[row.key], marks, FamilyKind(row.kind))

    def _accuse_repeats(self, ids: Mapping[str, int]) -> None:
        """Files the addresses that are excluded for their repeats under their host's family."""
        if repeating := {pk for pk, verdict in self._met.new.items() if verdict.is_trap}:
            for address, pk in ids.items():
                if pk in repeating:
                    row = self._accused[pk] = self._families.row(
                        traps.repeats_on(origin_of(address))
                    )
                    if row.state == FamilyState.WATCHED:
                        row.state, row.cut_at = FamilyState.CUT.value, self._work.now

    def _apply(self, parents: Sequence[int]) -> None:
        work, met = self._work, self._met
        self._families.read(key for row in self._fruitful.values() for key in row.feeders)
        for row in self._fruitful.values():
            for credited in filter(None, (row, *map(self._families.get, row.feeders))):
                cutting.relieve(credited, may_reopen=credited is row)
        accused = {
            pk: row
            for pk, row in self._accused.items()
            if pk in met.new and pk not in self._vouched
        }
        for row in accused.values():
            row.size += 1
        families.mark({pk: row.key for pk, row in accused.items()})
        cutting.acquit(work, self._vouched & met.suspects.keys())
        for row in self._strained.values():
            if row.state == FamilyState.WATCHED and row.strain >= traps.PATIENCE:
                cutting.cut(work, row, spared=self._vouched.union(parents))
        cutting.admit_or_refuse(work, accused)


def _home_of(visit: WatchedPage, varied: Mapping[int, Family]) -> Family:
    """The family that remembers what a page says, if the page is no suspect of any."""
    if visit.shape.is_dated:
        return Family.of(FamilyKind.CALENDAR, visit.shape.calendar)
    first = (
        f
        for kind in (FamilyKind.FACETS, FamilyKind.COPIES)
        for f in varied.values()
        if f.kind == kind
    )
    return next(first, Family.of(FamilyKind.SERIES, visit.shape.series))


def _vouches(kind: FamilyKind, says_more: bool, leads_on: bool) -> bool:
    """Whether a page's news frees one of its variations from suspicion.

    A list has too many combinations of filters for that, and a copy is a copy wherever it leads.
    """
    return kind not in (FamilyKind.FACETS, FamilyKind.COPIES) and (says_more or leads_on)
