"""A move: all addresses under one prefix go to the same places under another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from jobs.policy.addresses.urls import (
    origin_of,
    path_of,
    server_of,
    without_needless_escapes,
    without_route,
)

_SEGMENT = re.compile(r"/[^/?#;]*")
_ADDRESS_IN_A_TEXT = re.compile(r"[a-z][a-z0-9+.-]*://[^\s/]*/\S*")


@dataclass(frozen=True)
class Prefix:
    """A server, a folder or a page. `path` has no last slash, so that of a server is empty."""

    origin: str
    path: str = ""
    ignores_case: bool = False

    @classmethod
    def of(cls, address: str, ignores_case: bool = False) -> "Prefix":
        return cls(origin_of(address), path_of(address).rstrip("/"), ignores_case)

    def __str__(self) -> str:
        is_a_page = self.origin.startswith("http") and re.search(r"\.[a-zA-Z]\w*$", self.path)
        return self.stem if is_a_page else self.folder

    @property
    def stem(self) -> str:
        return self.origin + self.path

    @property
    def folder(self) -> str:
        return f"{self.stem}/"

    @property
    def server(self) -> str:
        return server_of(self.folder)

    def rest_of(self, address: str) -> str | None:
        """What follows the prefix, or None for an address elsewhere. /docs has no /docs-old."""
        if not address.startswith(f"{self.origin}/"):
            return None
        return self.rest_of_path(address[len(self.origin) :])

    def rest_of_path(self, path: str) -> str | None:
        end = 0
        for wanted in self._segments:
            if not (found := _SEGMENT.match(path, end)) or self._plain(found[0]) != wanted:
                return None
            end = found.end()
        return path[end:]

    def holds(self, address: str) -> bool:
        return self.rest_of(address) is not None

    def path_with(self, rest: str) -> str:
        path = self.path + rest
        return path if path.startswith("/") else f"/{path}"

    @cached_property
    def _segments(self) -> list[str]:
        return [self._plain(f"/{segment}") for segment in self.path.split("/")[1:]]

    def _plain(self, text: str) -> str:
        text = without_needless_escapes(text)
        return text.lower() if self.ignores_case else text


@dataclass(frozen=True)
class Move:
    """If `new` lies under `old`, whatever is under `new` has arrived already, and stays."""

    old: Prefix
    new: Prefix

    @classmethod
    def between(cls, old: str, new: str, ignores_case: bool = False) -> "Move":
        return cls(Prefix.of(old, ignores_case), Prefix.of(new, ignores_case))

    @property
    def stored(self) -> list[str]:
        return [self.old.folder, self.new.folder]

    @cached_property
    def goes_deeper(self) -> bool:
        return self.old.holds(self.new.folder) and not self.new.holds(self.old.folder)

    @property
    def changes_origin(self) -> bool:
        return self.old.origin != self.new.origin

    def takes(self, address: str) -> bool:
        return self.of(address) != address

    def of(self, address: str) -> str:
        """Where the address is after the move."""
        rest = self.old.rest_of(address)
        if rest is None or (self.goes_deeper and self.new.holds(address)):
            return address
        return self.new.origin + self.new.path_with(rest)

    def of_link(self, address: str) -> str:
        """Like `of`. A server that is left is left by both its schemes, with or without www."""
        if self.old.server != self.new.server and server_of(address) == self.old.server:
            address_there = self.old.origin + address[len(origin_of(address)) :]
            return self.of(address_there) if self.takes(address_there) else address
        return self.of(address)

    def of_path(self, path: str) -> str:
        """`of`, for a path on the old server."""
        address = self.of(self.old.origin + path)
        return address[len(origin_of(address)) :]

    def in_text(self, text: str) -> str:
        """A stored sentence, with the addresses that it names moved."""
        return _ADDRESS_IN_A_TEXT.sub(lambda found: self.of(found[0]), text)


def after_all(moves: Iterable[Move], address: str) -> str:
    """Where the address is after these moves, one after the other."""
    for move in moves:
        address = move.of(address)
    return address


def shown_by(address: str, target: str) -> Move | None:
    """The widest move that would explain a redirect, or None if it leads to no other place."""
    ends = [without_route(one).partition("?")[0] for one in (address, target)]
    if ends[0].endswith("/") and not ends[1].endswith("/") and "." in path_of(ends[1])[-6:]:
        ends[1] = ends[1].rpartition("/")[0] + "/"  # a folder's index page
    old, new = (path_of(one).rstrip("/").split("/")[1:] for one in ends)
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    move = Move.between(
        "/".join([origin_of(address), *old, ""]), "/".join([origin_of(target), *new, ""])
    )
    return move if move.old != move.new else None
