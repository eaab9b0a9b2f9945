"""Families of addresses: the series that a site can make up without end, told by the address alone.

Belonging to a family is no fault. `traps.py` says when a family has become a trap.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.routes import application_of
from jobs.policy.addresses.urls import origin_of


class FamilyKind(StrEnum):
    CALENDAR = "calendar"
    SERIES = "series"  # the addresses differ only in numbers or ids
    FACETS = "facets"  # combinations of filters and sort orders
    FACET_PAGES = "facet_pages"  # the further pages of those combinations
    COPIES = "copies"  # what one page, given at many addresses, links to
    REPEATS = "repeats"  # see `crawl_rules.trap_in`
    NEEDLESS = "needless"  # see `needless_parts.py`


class Family(NamedTuple):
    """`expression` is a regular expression for its addresses, which a crawl rule can use."""

    key: int
    kind: FamilyKind
    expression: str

    @classmethod
    def of(cls, kind: FamilyKind, expression: str, name: str = "") -> "Family":
        """`name` tells the family from others of its kind, where its expression does not."""
        return cls(digest(f"{kind} {name or expression}"), kind, expression)


PAGE_PARAMETER = re.compile(
    r"(?i)(?:.*[_\[.-])?(?:p|pg|page[dn]?|page_?(?:no|nr|num|number|index)|seite|pagina|strona"
    r"|sida|start|offset|from|skip|limitstart)(?:\]|%5D)?"
)
_PAGE_IN_PATH = re.compile(r"/(?:page|seite|pagina)[/-]?\d+")
_YEAR = r"(?:1[89]|2[01])\d\d"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_SIGN = r"(?:[-/._]|%2F)"
_DATE = re.compile(
    rf"(?i)(?<![\da-z]{{2}})(?<!\d)(?:{_YEAR}(?:{_SIGN}(?:w|week/?)?\d\d?|w\d\d|(?:0[1-9]|1[0-2])"
    rf"(?:[0-3]\d)?)|{_MONTH}{_SIGN}{_YEAR}|1\d{{7}}00(?:000)?)(?!\d)"
)
_NAMED_YEAR = re.compile(
    r"(?i)[?&;/](?:y|yr|yy+|j|[^=&/]*(?:year|jahr|jaar|ann[eo]e?|anio|ano|rok|vuosi)[^=&/]*)"
    r"[=/][12]\d{3}(?!\d)"
)
_YEAR_AND_MONTH = re.compile(rf"={_YEAR}&[^=&]+=\d\d?(?:[&#]|$)|=\d\d?&[^=&]+={_YEAR}(?:[&#]|$)")
_YEAR_AND_NAME = re.compile(rf"[/=]{_YEAR}[/-][^\d/&?#-]+(?![^/&?#])|[/=][^\d/&?=-]+-{_YEAR}(?!\d)")
_UNIX_TIME = re.compile(r"[=/][12]\d{9}(?:\d{3})?(?![^/&?#])")
_IS_YEAR = re.compile(_YEAR)
_NUMBER = re.compile(r"\d+")
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_ID = _UUID + r"|(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[0-9a-zA-Z]{8,}"
_ID_IN_A_TEXT = re.compile(rf"\b(?=[a-zA-Z]*+[\d-])(?:{_ID})", re.ASCII)
_VARYING = re.compile(
    rf"(?P<escape>%[0-9A-Fa-f]{{2}})|(?<![0-9a-zA-Z])(?P<id>{_ID})|(?P<number>(?:(?<=[=/])-)?\d+)"
    r"|(?P<sign>[.^$*+?()\[\]{}|\\])"
)
_NAME_BY_A_YEAR = re.compile(r"(?<=-\?\\d\+/)[^/\\]+(?=/|$)|(?<=/)[^/\\-]+(?=-\\d\+)")
_VIEW = re.compile(r"(?i).*(?:view|mode|display|ansicht).*=\D*|.*=(?:day|week|month|year|list)")
_PIECE = re.compile(r"(?:(?!%2C|%7C)[^/?#&,|+])+")
_MOST_PIECES = 24


def literal(text: str) -> str:
    """The text as a regular expression."""
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)


def without_ids(text: str) -> str:
    return _ID_IN_A_TEXT.sub("", text)


def _masked(text: str) -> str:
    """The text as a regular expression in which any number or id will do."""

    def mask(found: re.Match[str]) -> str:
        if found["number"]:
            return r"-?\d+" if text[found.start() - 1] in "=/" else r"\d+"
        return "[0-9a-zA-Z-]+" if found["id"] else found["escape"] or f"\\{found[0]}"

    return _VARYING.sub(mask, text)


class _Half(NamedTuple):
    """What is sent to the server, or the route."""

    path: str
    terms: list[str]


def _apart(text: str) -> _Half:
    path, _, query = text.partition("?")
    return _Half(path, [term for term in query.split("&") if term])


def _of_any_date(half: _Half) -> str:
    path = _masked(half.path)
    if _YEAR_AND_NAME.search(half.path):
        path = _NAME_BY_A_YEAR.sub("[^/]+", path)
    query = "&".join(
        literal(term) if _VIEW.fullmatch(term) else f"{_masked(term.partition('=')[0])}[^&]*"
        for term in half.terms
    )
    return rf"{path}\?{query}" if query else path


def _joined(path: str, terms: list[str]) -> str:
    return f"{path}?{'&'.join(terms)}" if terms else path


class Shape:
    """An address taken apart. Pass its identity, so that dropped parameters play no part.

    A route's path goes on from `path`, with its `#`, and its parameters are among the `terms`.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        self.origin = origin_of(address)
        self.rest = address[len(self.origin) :]
        sent, sign, route = self.rest.partition("#")
        self._sent, self._route = _apart(sent), _apart(sign + route)
        self.path = self._sent.path + self._route.path
        self.terms = self._sent.terms + self._route.terms

    @cached_property
    def numbers(self) -> list[int]:
        return [int(number[:20]) for number in _NUMBER.findall(unquote(self.rest))]

    @cached_property
    def years(self) -> set[int]:
        return {number for number in self.numbers if _IS_YEAR.fullmatch(str(number))}

    @cached_property
    def is_dated(self) -> bool:
        return self.names_a_date or bool(_UNIX_TIME.search(self.rest))

    @cached_property
    def names_a_date(self) -> bool:
        """A Unix time counts only if it is round. Any other may be that of the visit."""
        forms = (_DATE, _NAMED_YEAR, _YEAR_AND_MONTH, _YEAR_AND_NAME)
        return any(n >= 1000 for n in self.numbers) and any(f.search(self.rest) for f in forms)

    @cached_property
    def ids(self) -> set[str]:
        return set(_ID_IN_A_TEXT.findall(self.rest))

    @cached_property
    def is_paged(self) -> bool:
        """Whether it names a page of a list."""
        return self.filters != self.terms or bool(_PAGE_IN_PATH.search(self.path))

    @cached_property
    def series(self) -> str:
        """An expression for the addresses that differ from this one only in numbers or ids."""
        return f"^{literal(self.origin)}{_masked(self.rest)}$"

    @cached_property
    def calendar(self) -> str:
        """An expression for the same view of any date, whatever its month is called."""
        return f"^{literal(self.origin)}{_of_any_date(self._sent)}{_of_any_date(self._route)}$"

    @cached_property
    def filters(self) -> list[str]:
        """The terms of its query, but for the number of a page."""
        return [t for t in self.terms if not _is_page_number(t)]

    @cached_property
    def pieces(self) -> frozenset[str]:
        """Its path's segments and its filters, with each value of a list by itself."""
        path = _PAGE_IN_PATH.sub("", self.path)
        values = (term.partition("=")[::2] for term in self.filters)
        chosen = (f"{name}={one}" for name, value in values for one in _PIECE.findall(value))
        return frozenset((*_PIECE.findall(path), *chosen))

    def turns_the_page_of(self, other: "Shape") -> bool:
        same_path = _PAGE_IN_PATH.sub("", self.path) == _PAGE_IN_PATH.sub("", other.path)
        return same_path and self.pieces == other.pieces

    def echoes(self, page: "Shape") -> bool:
        """Whether it is another view of a numbered page, such as its print version or a login."""
        if not page.numbers or set(self.numbers) != set(page.numbers):
            return False
        marks = [term for term in page.terms if _NUMBER.search(term)] or [page.path]
        return all(unquote(mark) in unquote(self.rest) for mark in marks)

    def is_next_to(self, page: "Shape") -> bool:
        """Whether it has the page's numbers, but for one step up or down."""
        if len(self.numbers) != len(page.numbers):
            return False
        return sum(abs(a - b) for a, b in zip(self.numbers, page.numbers, strict=True)) == 1

    def adds_a_day_to(self, page: "Shape") -> bool:
        """Whether it is the page's address with a further parameter, whose number is a day's."""
        is_longer = self.address.startswith(f"{page.address}&")
        return is_longer and 0 <= max(self.numbers[len(page.numbers) :], default=-1) <= 31

    def lies_within(self, page: "Shape") -> bool:
        """Whether its date is a part of the page's, as a day is of its month."""
        count = len(page.numbers)
        return (
            self.is_dated and 0 < count < len(self.numbers) and self.numbers[:count] == page.numbers
        )

    def refines(self, page: "Shape") -> bool:
        """Whether it is the page's address with one more filter, or one of them changed."""
        if self.origin != page.origin or len(self.pieces) < max(len(page.pieces), 2):
            return False
        added = self.pieces - page.pieces
        if not 0 < len(added) <= 2 or len(self.pieces) > _MOST_PIECES:
            return False
        # In a path, a bare number is more likely an item's than a filter's.
        return not all(piece.isdigit() for piece in added)

    def shortcuts(self, page: "Shape") -> Iterator[str]:
        """The addresses that make the same choice with one of the page's own choices left out.

        If one of them is known, the choices combine freely, as filters do and folders do not.
        """
        for term in self.filters:
            name, _, value = term.partition("=")
            values = _PIECE.findall(value)
            if term in page.terms:
                yield self._with(self.path, [t for t in self.filters if t != term])
            elif len(values) > 1:
                for one in (v for v in values if f"{name}={v}" in page.pieces):
                    fewer = f"{name}={_without(value, one)}"
                    yield self._with(self.path, [fewer if t == term else t for t in self.filters])
        if self.path != page.path:
            segments, top = self.path.split("/"), self._top.count("/")
            shared = [at for at, s in enumerate(segments) if at > top and s and s in page.pieces]
            for at in shared[-3:]:
                for start in (at, at - 1) if at > top + 1 else (at,):
                    path = "/".join(segments[:start] + segments[at + 1 :])
                    yield self._with(path, self.filters)

    def _with(self, path: str, terms: list[str]) -> str:
        if not self._route.path:
            return self.origin + _joined(path, terms)
        names = {term.partition("=")[0] for term in self._sent.terms}
        sent = [term for term in terms if term.partition("=")[0] in names]
        route = _joined(path[len(self._sent.path) :], [t for t in terms if t not in sent])
        return self.origin + _joined(self._sent.path, sent) + route

    @cached_property
    def _top(self) -> str:
        """The path as far as its top folder, or as far as that of its route."""
        application = application_of(self.address)
        start = self._sent.path + application[application.index("#") :] if application else "/"
        return start + self.path[len(start) :].partition("/")[0]

    @cached_property
    def facets(self) -> str:
        """An expression for all combinations of filters in the same top folder of the site."""
        folder = f"/{self._sent.path.split('/')[1]}" if self._sent.terms else self._top
        top = f"^{literal(self.origin + folder)}"
        return rf"{top}(?:/[^?]*)?\?.*(?:[&,|+]|%2C|%7C)" if self.filters else f"{top}/[^/]+/[^/]"

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (self.path, *sorted(term.partition("=")[0] for term in self.filters))


def _is_page_number(term: str) -> bool:
    name, _, value = term.partition("=")
    return value.isdigit() and bool(PAGE_PARAMETER.fullmatch(name))


def _without(values: str, one: str) -> str:
    sign = r"(?:[,|+]|%2C|%7C)"
    return re.sub(rf"^{re.escape(one)}{sign}|{sign}{re.escape(one)}(?={sign}|$)", "", values)
