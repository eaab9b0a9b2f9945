"""Quotas: how many fetches a site has left, and which quotas an address falls under."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.patterns import Pattern, PatternSet, parse_pattern, parse_site
from jobs.policy.addresses.urls import name_of, origin_of, server_of, without_route

HOUR = timedelta(hours=1)
MOST_PER_HOUR = 1_000_000_000

# Compiling a pattern costs far more than loading its quota, so it is put off until an address might
# match it.
_pattern_of = lru_cache(maxsize=20_000)(parse_pattern)


class Line(NamedTuple):
    """One line of the list of quotas. With no `per_hour`, the site is disallowed.

    `key` is the same for every spelling of the site. `name` and `folder` narrow the search: every
    matching address is on the server or domain `name`, if that is set, and has a path that starts
    with `folder`.
    """

    site: str
    per_hour: int | None
    key: int
    name: str
    folder: str

    def __str__(self) -> str:
        return self.site if self.per_hour is None else f"{self.site}#{self.per_hour}"

    @property
    def pattern(self) -> Pattern:
        return _pattern_of(self.site)


def line_for(site: str, per_hour: int | None) -> Line:
    """Raises PatternError."""
    pattern = parse_pattern(site := parse_site(site).spelling)
    name = pattern.domain if site.startswith("domain:") else name_of(pattern.server)
    folder = re.split(r"[^ -~]", unquote(pattern.path).partition("*")[0])[0].lower()
    key = digest(site if pattern.is_regex else unquote(site).lower())
    return Line(site, per_hour, key, name, folder if name else "")


class QuotaIndex:
    """Finds the quotas that match an address, at a cost that hardly grows with their number."""

    def __init__(self, lines: Iterable[Line], exempt: tuple[str, ...] = ()) -> None:
        """`exempt`: how the addresses begin that no quota applies to."""
        self._exempt = exempt
        self.by_key = {line.key: line for line in lines}
        # An address is looked up before its fetch, and again for its request.
        self.matching = lru_cache(maxsize=1024)(self._matching)
        self._anywhere = [line for line in self.by_key.values() if not line.name]
        self._patterns = PatternSet([line.pattern for line in self._anywhere])
        # By name, then by the length of the folder, then by folder.
        self._named: dict[str, dict[int, dict[str, list[Line]]]] = {}
        for line in self.by_key.values():
            if line.name:
                folders = self._named.setdefault(line.name, {}).setdefault(len(line.folder), {})
                folders.setdefault(line.folder, []).append(line)

    def _matching(self, address: str) -> list[Line]:
        if not self.by_key or address.startswith(self._exempt):
            return []
        address = without_route(address)
        found = [self._anywhere[number] for number in self._patterns.matching(address)]
        path = unquote(address[len(origin_of(address)) :]).lower()
        server = server_of(address)
        for by_length in self._near(address):
            for length, folders in by_length.items():
                for line in folders.get(path[:length], ()):
                    if line.site == server + line.folder or line.pattern.matches(address):
                        found.append(line)
        return found

    def covering(self, origin: str) -> list[Line]:
        """The quotas that match every address of the host."""
        return [line for line in self.matching(f"{origin}/") if line.pattern.covers(origin)]

    def touching(self, origins: Iterable[str]) -> list[Line]:
        """The quotas that name one of the hosts, and those that may match on any host."""
        found = {line for line in self._anywhere if not line.pattern.domain}
        for origin in origins:
            found.update(self.matching(f"{origin}/"))
            server = server_of(f"{origin}/")
            for folders in self._named.get(name_of(server), {}).values():
                for lines in folders.values():
                    found.update(line for line in lines if _is_on(line, server))
        return sorted(found)

    def _near(self, address: str) -> Iterator[dict[int, dict[str, list[Line]]]]:
        name = name_of(server_of(address))
        while name:
            if by_length := self._named.get(name):
                yield by_length
            name = name.partition(".")[2]


def _is_on(line: Line, server: str) -> bool:
    return line.site.partition("/")[0] in (server, name_of(server))


def disallowed(lines: Iterable[Line]) -> str:
    """Why an address that falls under these lines is not fetched, or "" if it may be."""
    site = next((line.site for line in lines if line.per_hour is None), None)
    return f"The list of quota sites disallows {site}." if site else ""


class Charge(NamedTuple):
    """A number of requests that count against a quota. All of them reach the site by `at`."""

    at: datetime
    fetches: int


def free_at(per_hour: int, charges: Iterable[Charge], now: datetime) -> datetime | None:
    """When the next fetch is allowed. None: never."""
    room = per_hour
    for at, fetches in sorted(charges, reverse=True):
        if (room := room - fetches) <= 0:
            return max(now, at + HOUR) if per_hour else None
    return now if per_hour else None


def to_reserve(free: int, waiting: int, wanted: int) -> int:
    """How many of a quota's `free` fetches a worker reserves.

    It takes enough for the requests that are `waiting`. It reserves ahead only up to a tenth of
    what is free, because reserved fetches are lost if the worker is killed.
    """
    return max(0, min(free, max(waiting, min(wanted, free // 10))))
