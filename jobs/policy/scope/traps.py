"""When a family of addresses is a trap: it keeps bringing new addresses and no new content.

A link that only varies its page's address (the next month, one more filter) makes its target a
*suspect* of a family, unless the page brought something new. Each suspect that brings nothing new
adds to the family's *strain*, and one that does resets it. At `PATIENCE` the family is cut: its
suspects are no longer fetched. An address that any other link leads to is no suspect, so whatever
a site lists is fetched.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from datetime import timedelta
from enum import StrEnum
from functools import cached_property
from typing import Protocol
from zlib import crc32

from jobs.policy.scope.families import Family, FamilyKind, Shape, literal, without_ids

PATIENCE = 150
# A cut family gets this much patience back after `SECOND_LOOK`, or once it has shown new content.
SECOND_PATIENCE = 60
SECOND_LOOK = timedelta(days=30)
# A family with this many suspects is reported while some of them wait, though it is not cut.
LARGE = 1000
# A page counts as given at many addresses once this many others are equal to it.
MANY_COPIES = 5

# A list must remember the words of all that it lists. A calendar needs only those of its dates.
_MOST_MARKS, _MOST_MARKS_OF_LISTS = 2000, 30_000
_COPY_STRAIN = 3.0
# For a page that may well be content: a roster, a table of figures, or a catalogue that branches.
_LIGHT_STRAIN = 0.04
_BRANCHES = 3
_FILTER_LINKS = 4
_WORD = re.compile(r"[^\W\d_]+")
_FIGURE = re.compile(r"\d+")
_NO_DIGITS = bytes.maketrans(b"0123456789", b" " * 10)
_LARGEST_DATE_PART = 60


class FamilyState(StrEnum):
    WATCHED = "watched"
    CUT = "cut"
    LIFTED = "lifted"  # by an operator
    CLEARED = "cleared"  # a part that seemed needless has turned out to matter


_WHAT = {
    FamilyKind.CALENDAR: "a calendar whose pages differ only in their dates",
    FamilyKind.SERIES: "a chain of pages that differ only in numbers, and lead to nothing new",
    FamilyKind.FACETS: "combinations of filters and sort orders that show nothing new",
    FamilyKind.FACET_PAGES: "further pages of filtered lists that show nothing new",
    FamilyKind.COPIES: "ever new addresses that give the same page",
    FamilyKind.REPEATS: "addresses that repeat a path segment or a parameter over and over",
}


def in_words(kind: FamilyKind) -> str:
    return _WHAT[kind]


def of_a_large_one(waiting: str) -> str:
    return (
        f"Possible trap: {waiting} variations of other pages’ addresses wait to be fetched. "
        "The crawl follows them for as long as some bring something new."
    )


def reason(kind: FamilyKind) -> str:
    return f"Suspected trap: {_WHAT[kind]}. Only such pages link to it."


def repeats_on(origin: str) -> Family:
    """The family of a host's addresses that `crawl_rules.trap_in` objects to."""
    return Family.of(FamilyKind.REPEATS, f"^{literal(origin)}/")


def memory_of_calendars(origin: str) -> Family:
    """A host's calendars share what they have said, so that each view need not learn the months."""
    return Family.of(FamilyKind.CALENDAR, f"^{literal(origin)}/")


def remember(known: set[int], marks: set[int], kind: FamilyKind) -> bool:
    """Adds a page's marks to those of its family. True if one of them is new."""
    if marks <= known:
        return False
    is_list = kind in (FamilyKind.FACETS, FamilyKind.FACET_PAGES)
    if len(known) > (_MOST_MARKS_OF_LISTS if is_list else _MOST_MARKS) + 2 * len(marks):
        known.clear()
    known |= marks
    return True


class PageText(Protocol):
    title: str
    text: str
    link_text: str

    @property
    def content_key(self) -> int | None: ...


class WatchedPage:
    """A page that was read, with those of its links that are new or lead to suspects.

    `kind` is that of the family of which the page is itself a suspect.
    """

    def __init__(
        self, shape: Shape, page: PageText, links: Mapping[int, Shape], kind: FamilyKind | None
    ) -> None:
        self.shape, self.page, self.links, self.kind = shape, page, links, kind

    def shortcuts(self) -> dict[int, list[str]]:
        """By link, the addresses of which one must be known for the link to be a facet."""
        page = self.shape
        refining = {pk: link for pk, link in self.links.items() if link.refines(page)}
        return {pk: list(link.shortcuts(page)) for pk, link in refining.items()}

    def variations(self, facets: Container[int], copies: int) -> dict[int, Family]:
        """The family of each link that only varies the page's address.

        `facets`: the links with a known shortcut. `copies`: how many pages are equal to this one.
        """
        page, found = self.shape, {}
        is_list = self.kind in (FamilyKind.FACETS, FamilyKind.FACET_PAGES)
        swaps = self._swaps()
        for pk, link in self.links.items():
            if link.origin != page.origin:
                continue
            if self._goes_on_in_time(link):
                found[pk] = Family.of(FamilyKind.CALENDAR, link.calendar)
            elif is_list and link.turns_the_page_of(page):
                found[pk] = Family.of(FamilyKind.FACET_PAGES, link.facets)
            elif copies >= MANY_COPIES and not (link.terms and (is_list or pk in facets)):
                name = f"{page.origin} {self.page.content_key}"
                found[pk] = Family.of(FamilyKind.COPIES, self._growth or link.series, name)
            elif pk in facets or pk in swaps or (is_list and self._recombines(link)):
                found[pk] = Family.of(FamilyKind.FACETS, link.facets)
            elif page.numbers and self._goes_on_in_series(link):
                found[pk] = Family.of(FamilyKind.SERIES, link.series)
        return found

    def has_as_part(self, link_id: int) -> bool:
        """Whether the link leads to a part or a view of the page, of which there are few."""
        link, page = self.links[link_id], self.shape
        is_view = link.echoes(page) and not page.is_dated and len(link.numbers) == len(page.numbers)
        return link.lies_within(page) or (is_view and link.series != page.series)

    @cached_property
    def _growth(self) -> str:
        """An expression for paths that hold two of the page's relative links, or "" without any."""
        folder = self.shape.path.rpartition("/")[0] + "/"
        below = (x.path[len(folder) :] for x in self.links.values() if x.path.startswith(folder))
        firsts = {rest.partition("/")[0] for rest in below if "/" in rest}
        names = sorted(literal(first) for first in firsts if "#" not in first)
        one = f"(?:{'|'.join(names)})"
        return f"^{literal(self.shape.origin)}/(?:.*/)?{one}/(?:.*/)?{one}/" if names else ""

    @cached_property
    def _may_count_weeks(self) -> bool:
        """Whether it may be a calendar that counts from today, as with ?week=-3."""
        page = self.shape
        if len(page.numbers) != 1 or page.is_paged:
            return False
        return any(x.is_next_to(page) and x.series == page.series for x in self.links.values())

    def _goes_on_in_time(self, link: Shape) -> bool:
        page = self.shape
        if self.kind == FamilyKind.CALENDAR and link.calendar == page.calendar:
            return True  # even to a year that no date is expected in
        if page.is_dated or self._may_count_weeks:
            return link.is_dated
        return bool(page.years and link.years & page.years) and link.is_dated

    def _goes_on_in_series(self, link: Shape) -> bool:
        """A chain without links of its own form may go on through another, such as a redirect.

        A calendar's link with an id may lead to a form with a new token each time, so it counts
        as a find only once its page has said something new.
        """
        page = self.shape
        return (
            link.series == page.series
            or link.echoes(page)
            or (link.is_next_to(page) and not self._links_to_its_series)
            or (self._may_count_weeks and link.adds_a_day_to(page))
            or (page.is_dated and bool(link.ids))
            or (bool(page.ids) and not link.ids.isdisjoint(self._new_visit_ids))
        )

    @cached_property
    def _new_visit_ids(self) -> set[str]:
        """The ids that several links carry in the place of the page's own."""
        page, links = self.shape, self.links.values()
        counts = Counter(one for link in links for one in link.ids)
        swapped = {one for link in links if link.series == page.series for one in link.ids}
        return {one for one in swapped - page.ids if counts[one] >= _BRANCHES}

    @cached_property
    def _links_to_its_series(self) -> bool:
        return any(link.series == self.shape.series for link in self.links.values())

    def _swaps(self) -> set[int]:
        """The links that change one filter, on a site whose addresses always name them all."""
        page = self.shape
        if len(page.filters) < 2:
            return set()
        alike = {pk: link for pk, link in self.links.items() if link.names == page.names}
        changed = {pk: set(link.filters) - set(page.filters) for pk, link in alike.items()}
        names = Counter(
            t.partition("=")[0] for one in changed.values() if len(one) == 1 for t in one
        )
        if len(names) < 2 or names.total() < _FILTER_LINKS:
            return set()
        return {pk for pk, terms in changed.items() if len(terms) <= 2}

    def _recombines(self, link: Shape) -> bool:
        page = self.shape
        if link.terms:
            # One script may give the items too. Their links bring an id, and drop the filters.
            terms = (term.partition("=")[::2] for term in link.filters)
            added = (value for name, value in terms if value and name not in page.names)
            has_an_id = any(value.isdigit() or not without_ids(value) for value in added)
            is_item = has_an_id and not set(page.names) <= set(link.names)
            return link.path == page.path and len(link.filters) > 1 and not is_item
        return len(link.pieces) > 2 and link.pieces <= page.pieces

    def marks(self, kind: FamilyKind) -> set[int]:
        """What the page says, as hashes. It says something new if its family lacks one of them.

        A calendar or a list goes by words, so the names of months and filters are soon all known,
        in any language. Any other page goes by its whole text, less its numbers and ids.
        """
        if kind in (FamilyKind.SERIES, FamilyKind.COPIES):
            return {self._wording()}
        words = set(_WORD.findall(self._said))
        if kind != FamilyKind.CALENDAR:  # a list's links name what it lists
            words -= set(_WORD.findall(self.page.link_text))
        return _hashes(words)

    @cached_property
    def _said(self) -> str:
        return without_ids(f"{self.page.title} {self.page.text}")

    def _wording(self) -> int:
        plain = self._said.encode(errors="replace").translate(_NO_DIGITS, b"-")
        return crc32(b" ".join(plain.split()))

    def details(self) -> set[int]:
        """As hashes, what may make a calendar's page content although it has no new word.

        That is the order of its words, as in a roster or a menu, and its numbers that cannot be
        part of a date or a time.
        """
        numbers = {int(number[:20]) for number in _FIGURE.findall(self._said)}
        own = {n + step for n in self.shape.numbers for step in (-1, 0, 1)}
        large = (n for n in numbers - own if n > _LARGEST_DATE_PART and not 1800 <= n < 2200)
        return {self._wording(), *_hashes(map(str, large))}

    def strain(self, has_new_details: bool, new_suspects: int) -> float:
        """What the page adds to its family's strain, if it has brought nothing new."""
        if self.kind == FamilyKind.COPIES:
            return _COPY_STRAIN
        branches = self.kind == FamilyKind.SERIES and new_suspects >= _BRANCHES
        return _LIGHT_STRAIN if branches or has_new_details else 1.0


def _hashes(words: Iterable[str]) -> set[int]:
    return {crc32(word.encode(errors="replace")) for word in words}
