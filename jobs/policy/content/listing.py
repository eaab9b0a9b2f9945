"""What a sitemap, a feed or a folder lists."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from jobs.policy.access.rules import AccessRule


class ListingKind(StrEnum):
    SITEMAP = "sitemap"
    SITEMAP_INDEX = "sitemap_index"
    FEED = "feed"
    FOLDER = "folder"
    SHARDS = "shards"  # a large folder: see `addresses.shards`


class Entry(NamedTuple):
    """One listed address.

    Only a feed's item has `published_at`. A `stamp` changes whenever a file does, or anything
    in a folder of an inventory. `rule` says who may open it, if its kind of source has permissions.
    """

    address: str
    changed_at: datetime | None = None
    published_at: datetime | None = None
    stamp: str = ""
    rule: AccessRule | None = None


@dataclass
class Listing:
    """`problem` is reported with the crawl. `size` counts the entries that its shards hold."""

    kind: ListingKind
    entries: list[Entry]
    ttl: timedelta | None = None
    title: str = ""
    note: str = ""
    complete: bool = True
    problem: str = ""
    size: int | None = None
