"""Hop counts: the three distances of a document, and their limits."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple


class HopMode(StrEnum):
    """What becomes of a link that its page no longer holds."""

    ACCURATE = "accurate"
    KEEP_FOR_NOW = "keep_for_now"
    KEEP_FOREVER = "keep_forever"


class LinkKind(IntEnum):
    LINK = 0
    REDIRECT = 1
    ITEM = 2  # of a feed
    SITEMAP = 3  # from a sitemap index
    ROBOTS = 4  # from a start address to a sitemap that its robots.txt names
    SHARD = 5  # from a large folder to a piece of its listing


DEEPER = (LinkKind.LINK, LinkKind.ITEM)


class Distances(NamedTuple):
    """How far a document is from the start addresses.

    Each distance is the least over all paths, so the three may come from different paths.
    """

    depth: int
    redirects: int
    server_hops: int

    def across(self, kind: LinkKind, changes_server: bool) -> "Distances":
        return Distances(
            self.depth + (kind in DEEPER),
            self.redirects + (kind == LinkKind.REDIRECT),
            self.server_hops + changes_server,
        )


START = Distances(0, 0, 0)

LinkName = int | tuple[int, int]
"""What tells a stored link from the others: its id, or else its two ends."""


class Offer(NamedTuple):
    """The distances that one link would give its target. A start address needs no link."""

    link: LinkName | None
    distances: Distances


def lowest(
    known: Distances | None, offers: Iterable[Offer]
) -> tuple[Distances | None, set[LinkName]]:
    """The least of each distance, and the links that improved on `known`."""
    best = list(known) if known else None
    givers: list[LinkName | None] = [None, None, None]
    for link, offered in offers:
        if best is None:
            best, givers = list(offered), [link] * 3
            continue
        for index, value in enumerate(offered):
            # On a tie, a link that gives a smaller depth takes over the other distances too, so
            # that most documents rest on a single link.
            joins = index > 0 and givers[0] == link and givers[index] is not None
            if value < best[index] or (joins and value == best[index]):
                best[index], givers[index] = value, link
    return Distances(*best) if best else None, {giver for giver in givers if giver is not None}


@dataclass(frozen=True)
class HopLimits:
    depth: int | None = None
    redirects: int | None = None
    server_hops: int | None = None

    def admit(self, distances: Distances | None) -> bool:
        return not self.objection(distances)

    def objection(self, distances: Distances | None) -> str:
        """Why a document at these distances is out of scope, or "" if it is not."""
        return self.refusal(distances)[0]

    def refusal(self, distances: Distances | None) -> tuple[str, str]:
        """Why a document at these distances is out of scope, and the setting that decides it."""
        if distances is None:
            return "No page in scope links to it.", "addresses"
        depth, redirects, server_hops = distances
        if self.depth is not None and depth > self.depth:
            return f"Its page depth is {depth}, and the limit is {self.depth}.", "max_depth"
        if self.server_hops is not None and server_hops > self.server_hops:
            return (
                f"Its server hops are {server_hops}, and the limit is {self.server_hops}.",
                "max_server_hops",
            )
        if self.redirects is not None and redirects > self.redirects:
            return (
                f"Its redirect hops are {redirects}, and the limit is {self.redirects}.",
                "max_redirects",
            )
        return "", ""
