"""Which spellings of an address are the same document."""

import re
from dataclasses import dataclass
from enum import StrEnum
from hashlib import blake2b
from itertools import pairwise
from typing import Any, NamedTuple

from jobs.policy.addresses.routes import route_as_path, with_route
from jobs.policy.addresses.urls import (
    origin_of,
    route_of,
    without_needless_escapes,
    without_route,
)

_PATH_PARAMETER = re.compile(r";([^/;=]+)=([^/;]*)")


class PartKind(StrEnum):
    PARAMETER = "parameter"  # in the query, or after a semicolon in the path
    SEGMENT = "segment"
    # Scripts read a route and the server reads the rest, so one name may mean two things.
    ROUTE_PARAMETER = "route_parameter"
    ROUTE_SEGMENT = "route_segment"

    @property
    def is_segment(self) -> bool:
        return self in (PartKind.SEGMENT, PartKind.ROUTE_SEGMENT)

    @property
    def is_in_route(self) -> bool:
        return self in (PartKind.ROUTE_PARAMETER, PartKind.ROUTE_SEGMENT)


class NeedlessPart(NamedTuple):
    """A part of a host's addresses that crawls have found to make no other page.

    A segment's `name` is the segment before it. `form` is a regular expression for the values that
    are dropped. With `paths`, they are dropped only there. `kept` holds the addresses, less the
    part, where it does matter.
    """

    origin: str
    kind: PartKind
    name: str
    form: str
    paths: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, values: Any) -> "NeedlessPart":
        origin, kind, name, form, paths, kept = values
        return cls(origin, PartKind(kind), name, form, tuple(paths), tuple(kept))

    @property
    def label(self) -> str:
        return f"{self.origin} {self.kind} {self.name}"

    def removed_from(self, address: str) -> str:
        if self.name not in address or not address.startswith(f"{self.origin}/"):
            return address
        page, route = without_route(address), route_of(address)
        if self.kind.is_in_route:
            bare = with_route(address, self._without(route_as_path(address))) if route else address
            return address if bare in self.kept else bare
        bare = self._without(page)
        return address if bare in self.kept or bare + route in self.kept else bare + route

    def _without(self, address: str) -> str:
        path, _, query = address[len(self.origin) :].partition("?")
        if self.kind.is_segment:
            segments = path.split("/")
            pairs = pairwise(segments)
            path = "/" + "/".join(one for before, one in pairs if not self._is(before, one))
        elif not self.paths or _PATH_PARAMETER.sub("", path) in self.paths:
            path = _PATH_PARAMETER.sub(lambda m: "" if self._is(m[1], m[2]) else m[0], path)
            query = "&".join(t for t in query.split("&") if not self._is(*t.partition("=")[::2]))
        return f"{self.origin}{path}?{query}" if query else self.origin + path

    def _is(self, name: str, value: str) -> bool:
        return name == self.name and re.fullmatch(self.form, value) is not None


@dataclass(frozen=True)
class Identity:
    """A source's rules for treating several spellings of an address as one document."""

    dropped_parameters: tuple[str, ...] = ()
    ignore_path_case: bool = False
    needless_parts: tuple[NeedlessPart, ...] = ()

    def of(self, address: str) -> str:
        origin, route = origin_of(address), ""
        if "#" in address:
            address, route = without_route(address), self._of_route(route_of(address))
        path, _, query = without_needless_escapes(address[len(origin) :]).partition("?")
        if ";" in path:
            path = _PATH_PARAMETER.sub(lambda m: "" if self._drops(m[1]) else m[0], path)
        if query:
            query = self._of_query(query)
        address = f"{origin}{path}?{query}{route}" if query else f"{origin}{path}{route}"
        for part in self.needless_parts:
            address = part.removed_from(address)
        if self.ignore_path_case:
            path = without_route(address[len(origin) :]).partition("?")[0]
            return origin + path.lower() + address[len(origin) + len(path) :]
        return address

    def key(self, address: str) -> int:
        return digest(self.of(address))

    def _of_route(self, route: str) -> str:
        path, _, query = without_needless_escapes(route).partition("?")
        query = self._of_query(query)
        return route_of(f"{path}?{query}" if query else path)

    def _of_query(self, query: str) -> str:
        return "&".join(p for p in query.split("&") if not self._drops(p.partition("=")[0]))

    def _drops(self, name: str) -> bool:
        name = name.lower()
        return any(
            name.startswith(dropped[:-1]) if dropped.endswith("*") else name == dropped
            for dropped in self.dropped_parameters
        )


def digest(text: str) -> int:
    """A 64-bit hash that fits a signed database column."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def digest_of_bytes(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)
