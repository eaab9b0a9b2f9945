"""Learning that a parameter or a path segment, such as a visit's id, makes no other page.

The evidence is pairs of addresses that differ only in that part, and give the same text and, apart
from the part, the same links. Dropping a part that matters would lose pages, so it takes several
different pages, and values that are either many or look like random ids.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from jobs.policy.addresses.identity import Identity, NeedlessPart, PartKind
from jobs.policy.addresses.routes import route_as_path
from jobs.policy.addresses.urls import origin_of, path_of, without_route
from jobs.policy.scope.families import PAGE_PARAMETER, Shape

LEAST_PAGES = 3
# A few plain values, such as languages or views, may well matter on a page that is not read yet.
LEAST_PLAIN_VALUES = 8
# A page that links to one address with this many values of the part is choosing by it.
CHOICES = 3
MOST_KEPT = 20

_SHORTEST_ID = 8
_LONG_ID = 20
_SEMICOLON = re.compile(r";([^/;=]+)=([^/;]*)")
_WORDY = re.compile(r"[a-z]{3,}[-_]|[-_][a-z]{3,}(?![0-9a-z])", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-fA-F-]+")
_OF_PAGES = PartKind.PARAMETER, PartKind.SEGMENT
_OF_ROUTES = PartKind.ROUTE_PARAMETER, PartKind.ROUTE_SEGMENT

K = TypeVar("K")


@dataclass(frozen=True)
class PartInQuestion:
    """A part in which two addresses differ, and its values there."""

    origin: str
    kind: PartKind
    name: str
    values: frozenset[str]

    @property
    def label(self) -> str:
        return f"{self.origin} {self.kind} {self.name}"

    @property
    def dropped(self) -> NeedlessPart:
        return NeedlessPart(self.origin, self.kind, self.name, _form(self.kind, self.values))


def is_id(value: str) -> bool:
    if len(value) < _SHORTEST_ID or (_WORDY.search(value) and not _HEX.fullmatch(value)):
        return False
    return len(value) >= _LONG_ID or any(sign.isdigit() for sign in value)


def differences(one: str, other: str) -> list[PartInQuestion]:
    """The parts in which two addresses differ, if they might all be needless. Else none."""
    if origin_of(one) != origin_of(other):
        return []
    sent = _differences(without_route(one), without_route(other), *_OF_PAGES)
    routed = _differences(route_as_path(one), route_as_path(other), *_OF_ROUTES)
    if sent is None or routed is None:
        return []
    found = sent + routed
    are_ids = all(is_id(value) for part in found for value in part.values)
    return found if (len(found) == 1 or are_ids) and all(map(_may_be_needless, found)) else []


def _differences(
    one: str, other: str, parameter: PartKind, segment: PartKind
) -> list[PartInQuestion] | None:
    """None if the paths differ in more than a segment that may be needless."""
    origin, (path, own), (other_path, others) = origin_of(one), _apart(one), _apart(other)
    found = [
        PartInQuestion(origin, parameter, name, frozenset(filter(None, values)))
        for name in sorted(own.keys() | others.keys())
        if len(values := {own.get(name), others.get(name)}) > 1
    ]
    if path == other_path:
        return found
    part = _segment(origin, segment, path.split("/"), other_path.split("/"))
    return [*found, part] if part else None


def _apart(address: str) -> tuple[str, dict[str, str]]:
    shape = Shape(address)
    pairs = [*_SEMICOLON.findall(shape.path), *(t.partition("=")[::2] for t in shape.terms)]
    values = defaultdict(list)
    for name, value in pairs:
        values[name].append(value)
    return _SEMICOLON.sub("", shape.path), {name: "&".join(v) for name, v in values.items()}


def _segment(
    origin: str, kind: PartKind, one: list[str], other: list[str]
) -> PartInQuestion | None:
    longer, shorter = sorted((one, other), key=len, reverse=True)
    at = next((n for n, s in enumerate(shorter) if s != longer[n]), len(shorter))
    if longer[at + 1 :] == shorter[at + 1 :] and len(longer) == len(shorter):
        values = {longer[at], shorter[at]}
    elif longer[at + 1 :] == shorter[at:]:
        values = {longer[at]}
    else:
        return None
    if not all(is_id(value) or value.isdigit() for value in values):
        return None
    return PartInQuestion(origin, kind, longer[at - 1], frozenset(values))


def _may_be_needless(part: PartInQuestion) -> bool:
    """Dates, pages and lists of choices give equal pages wherever there is nothing to show."""
    if not part.values or any("&" in value for value in part.values):
        return False
    if PAGE_PARAMETER.fullmatch(part.name) and all(v.isdigit() for v in part.values):
        return False
    short = (value for value in part.values if len(value) <= len("2024-03-05"))
    return not all(Shape(f"{part.origin}/?{part.name}={v}").names_a_date for v in [*short] or [""])


def _form(kind: PartKind, values: Iterable[str]) -> str:
    """A regular expression for values like these. Any other value keeps its meaning."""
    values = list(values)
    shortest = min(map(len, values))
    if all(value.isdigit() for value in values):
        return rf"\d{{{max(shortest - 2, 1)},}}"
    if all(_HEX.fullmatch(value) for value in values):
        return f"[0-9a-fA-F-]{{{shortest},}}"
    if not kind.is_segment:
        return f".{{{shortest},}}" if shortest >= _SHORTEST_ID else ".*"
    signs = "".join(sorted({re.escape(s) for v in values for s in v if not s.isalnum()}))
    length = f"{{{shortest},{max(map(len, values))}}}"
    return ("" if shortest >= _LONG_ID else r"(?=.*\d)") + f"[0-9a-zA-Z{signs}]{length}"


@dataclass
class PartEvidence:
    """What pairs of equal pages have shown of one part. Each list stops at what it takes."""

    pages: list[int] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)

    def with_pair(self, part: PartInQuestion, address: str, content_key: int) -> "PartEvidence":
        path = _SEMICOLON.sub(
            "", path_of(route_as_path(address) if part.kind.is_in_route else address)
        )
        return PartEvidence(
            [*dict.fromkeys([*self.pages, content_key])][:LEAST_PAGES],
            [*dict.fromkeys([*self.values, *sorted(part.values)])][:LEAST_PLAIN_VALUES],
            [*dict.fromkeys([*self.paths, path])][:LEAST_PAGES],
        )

    @property
    def are_ids(self) -> bool:
        return all(map(is_id, self.values))

    def conclusion(self, part: PartInQuestion) -> NeedlessPart | None:
        """The part to drop, once the evidence is enough.

        A plain parameter that was seen on few paths is dropped only there.
        """
        if len(self.pages) < LEAST_PAGES:
            return None
        if len(self.values) < (2 if self.are_ids else LEAST_PLAIN_VALUES):
            return None
        is_anywhere = self.are_ids or part.kind.is_segment or len(self.paths) >= LEAST_PAGES
        paths = () if is_anywhere else tuple(self.paths)
        return NeedlessPart(part.origin, part.kind, part.name, _form(part.kind, self.values), paths)


def contradictions(identity: Identity, pages: Iterable[tuple[str, int]]) -> tuple[list[str], int]:
    """The identities that would join pages of different content, and how many would join equals.

    `pages` holds addresses with their content keys.
    """
    contents = defaultdict(list)
    for address, content_key in pages:
        contents[identity.of(address)].append(content_key)
    contrary = [name for name, keys in contents.items() if len(set(keys)) > 1]
    return contrary, sum(len(keys) > 1 for keys in contents.values()) - len(contrary)


def chosen_by(part: NeedlessPart, links: Iterable[str]) -> list[str]:
    """The addresses, less the part, among which a page's links choose by the part's value."""
    return choices(without(part, {link: link for link in links}).values())


def without(part: NeedlessPart, addresses: Mapping[K, str]) -> dict[K, str]:
    """Those of the addresses that have the part, less the part."""
    return {
        key: bare
        for key, address in addresses.items()
        if (bare := part.removed_from(address)) != address
    }


def choices(bare: Iterable[str]) -> list[str]:
    """The addresses that are chosen among. `bare` has each once for every value of the part."""
    return [address for address, values in Counter(bare).items() if values >= CHOICES]


def in_words(part: NeedlessPart) -> str:
    where = "route" if part.kind.is_in_route else "path"
    if not part.kind.is_segment:
        return f"the {'route ' if part.kind.is_in_route else ''}parameter “{part.name}”"
    if part.name:
        return f"the {where} segment after “/{part.name}/”"
    return f"the first {where} segment"
