"""Recognising a "not found" page that a site sends with status 200.

A *probe* is a request for an address that cannot exist. A page that is the same as the probe's
answer is the site's "not found" page.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from posixpath import splitext
from urllib.parse import unquote

from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.routes import application_of, page_and_route, route_as_path, with_route
from jobs.policy.addresses.urls import origin_of, path_of, route_of, without_route
from jobs.policy.content.results import Page
from jobs.policy.judging.copies import shorter_spellings
from jobs.policy.scope.families import without_ids

_LONGEST_TEXT = 20_000
_LONGEST_STAMPED = 2000
_FEWEST_WORDS = 3
_DIGIT = re.compile(r"\d")
# A time of day, a long number or a duration.
_STAMP = re.compile(r"\d\d?:\d\d[\d:.,]*(?: ?[AP]M)?|\d{6,}|\d[\d.,]* ?(?:ms|s|secs?|seconds)\b")
_NAME = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE = re.compile(rf"\d+[-./]\d+[-./]\d+|\b(?:\d\d? )?{_NAME}\b(?: +\d+)?")
_WORD = re.compile(r"\w+")
_QUOTES = ('""', "''", "“”", "‘’", "„“", "«»", "「」")
# A name such as old-page or page12, which is unlikely to stand in a text by chance.
_NO_WORD = re.compile(r"(?=.*[^\W\d_])(?=.*[\d_.-]).{5}")
# Many sites ignore all that follows an id or a script, as in /topic/123/any-title.
_ID_OR_SCRIPT = re.compile(r"^\d+$|\d.*\d|\.")
_PAGE_ENDING = re.compile(r"(?i)(?:/|\.(?:s?html?|php|aspx?|jsp|cfm))$")


def echo_key(page: Page, address: str) -> int | None:
    """A hash of the page without what it says of the request: its address, its time and its id.

    None if the page says none of those.
    """
    if not 0 < len(page.text) <= _LONGEST_TEXT:
        return None
    said = masked = f"{page.title}\n{page.text}"
    path = path_of(page_and_route(address)[-1]).strip("/")
    if (name := splitext(path.rpartition("/")[2])[0]) in said or unquote(name) in said:
        for quotation in sorted(set(_quotations(address)), key=lambda one: (-len(one), one)):
            # Looking for one character is far faster, and most texts lack a slash or such marks.
            if quotation[0] in masked and quotation in masked:
                masked = _without(quotation, masked)
    if len(page.text) <= _LONGEST_STAMPED:
        title, *lines = masked.split("\n")
        masked = "\n".join([title, *map(_without_stamps, lines)])
    return digest(masked) if masked != said and _has_a_message(masked) else None


def _without_stamps(line: str) -> str:
    """Leaves out ids and times. A date goes only with those, and other numbers stay."""
    if not _DIGIT.search(line):
        return line
    bare = _STAMP.sub("", without_ids(line))
    return _DATE.sub("", bare) if bare != line else line


def _has_a_message(text: str) -> bool:
    """A page with little more than its address, such as a picture's, is told apart by that."""
    return not text.isascii() or len(set(_WORD.findall(text.lower()))) >= _FEWEST_WORDS


def _quotations(address: str) -> Iterator[str]:
    if route := route_of(address):
        page = without_route(address)
        starts = (page, page.partition("//")[2], page[len(origin_of(page)) :], "")
        for one in (start + end for start in starts for end in (route, route.partition("?")[0])):
            yield from (one, unquote(one))
        address = route_as_path(address)
    for spelling in {address, unquote(address)}:
        origin = origin_of(spelling)
        whole = spelling[len(origin) :]
        for path in (whole, whole.partition("?")[0], whole.partition("?")[0].rstrip("/")):
            yield from (start + path for start in (origin, origin.partition("//")[2], "") if path)
        path = whole.partition("?")[0].strip("/")
        for name in filter(None, {path, path.rpartition("/")[2]}):
            if _NO_WORD.match(name):
                yield name
            yield from (marks[0] + name + marks[1] for marks in _QUOTES)


def _without(quotation: str, text: str) -> str:
    """Masks the quotation wherever it is no part of a longer word. Quotation marks stay."""
    marks = quotation[0] + quotation[-1]
    mask = f"{marks[0]}\0{marks[1]}" if marks in _QUOTES else "\0"
    first, *rest = text.split(quotation)
    pieces = [first]
    for piece in rest:
        is_joined = pieces[-1][-1:].isalnum() or piece[:1].isalnum()
        pieces += [quotation if is_joined and mask == "\0" else mask, piece]
    return "".join(pieces)


def probe_addresses(addresses: Collection[str], name: str) -> list[str]:
    """Where to ask whether the page at these addresses of one host is its "not found" page.

    The first is best. The others are in deeper folders, for a source whose scope lacks the first.
    Where most of them are routes of one application, it is asked for a route that cannot exist.
    """
    application, count = Counter(map(application_of, sorted(addresses))).most_common(1)[0]
    are_most = count >= max(len(addresses) / 2, 2)
    if application and are_most and without_route(application) not in addresses:
        routed = [address for address in addresses if application_of(address) == application]
        probes = _probe_paths([route_as_path(address) for address in routed], name)
        return [with_route(routed[0], probe) for probe in probes]
    return _probe_paths({without_route(address) for address in addresses}, name)


def _probe_paths(addresses: Collection[str], name: str) -> list[str]:
    places = {_place(address).casefold(): _place(address) for address in sorted(addresses)}
    paths = [place.split("/")[1:] for place in places.values()]
    way, best = _way_to_most(paths), 0
    while len(paths) > 1 and best < len(way):
        if way[: best + 1] in paths or _ID_OR_SCRIPT.search(way[best]):
            break
        best += 1
    # A server may pass only the addresses with one ending to the application.
    endings = {found[0] if (found := _PAGE_ENDING.search(path_of(a))) else "" for a in addresses}
    name += endings.pop() if len(endings) == 1 and len(paths) > 1 else ""
    origin = origin_of(min(addresses))
    return ["/".join([origin, *way[:depth], name]) for depth in range(best, len(way) + 1)]


def _place(address: str) -> str:
    """The path, without what differs between the spellings of one page."""
    path = path_of(min({address, *shorter_spellings(address)}, key=len))
    return _PAGE_ENDING.sub("", path)


def _way_to_most(paths: list[list[str]]) -> list[str]:
    """The segments of the deepest folder that holds half of the paths, and several of them."""
    way: list[str] = []
    enough = max(len(paths) / 2, min(len(paths), 2))
    while below := Counter(p[len(way)] for p in paths if p[:-1][: len(way)] == way != p[:-1]):
        segment, count = min(below.items(), key=lambda item: (-item[1], item[0]))
        if count < enough:
            break
        way.append(segment)
    return way


def folder_pages(probe: str) -> set[str]:
    """The addresses of the probe's folder itself.

    If the folder's own page is the probe's answer, the site gives a real page for any address.
    An application's own page counts for each of its routes.
    """
    if route_of(probe):
        folders = folder_pages(route_as_path(probe))
        return {without_route(probe), *(with_route(probe, folder) for folder in folders)}
    folder = probe.rstrip("/").rpartition("/")[0]
    names = ("", "index.html", "index.htm", "index.php", "default.aspx", "Default.aspx")
    return {f"{folder}/{name}" for name in names} | ({folder} - {origin_of(probe)})
