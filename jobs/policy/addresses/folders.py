"""Addresses as a tree of folders. A folder is the start of an address, up to a slash."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from jobs.policy.addresses.patterns import PatternError, parse_pattern
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import origin_of

# What lies deeper counts in the last folder that fits. The length also has to fit an index.
LONGEST_FOLDER = 900
DEEPEST_FOLDER = 24

_FOLDER = re.compile(rf"[^/]*//[^/]*/(?:[^/?]*/){{0,{DEEPEST_FOLDER}}}")
# A plain pattern is compared with the decoded address, where these mean something else.
_AMBIGUOUS = re.compile(r"(?i)\*|%2A|%2F|%3F|%23|://\[")
_OF_A_REGEX = re.compile(r"[\\.+*?()|\[\]{}^$]")


def folder_holding(address: str) -> str:
    found = _FOLDER.match(address, 0, LONGEST_FOLDER)
    return found[0] if found else address[:LONGEST_FOLDER]


def folder_above(folder: str) -> str:
    """A host's top folder has none, and gives ""."""
    return folder[: folder.rindex("/", 0, -1) + 1] if folder.count("/") > 3 else ""


def way_to(folder: str) -> list[str]:
    """The folder and all above it, the nearest first."""
    way = []
    while folder:
        way.append(folder)
        folder = folder_above(folder)
    return way


def folder_name(folder: str) -> str:
    """Its last segment as people read it, or its host."""
    whole, above = readable(folder), folder_above(folder)
    return whole.removeprefix(readable(above)) if above else whole


def exact_pattern(folder: str) -> str:
    return "regex:^" + _OF_A_REGEX.sub(r"\\\g<0>", folder)


def simplest_pattern(folder: str, origins: Iterable[str]) -> str:
    """A crawl rule's pattern for all that lies in the folder, and nothing else.

    A plain pattern is easier to read, but it also matches the host with another scheme or port, or
    with `www.`. `origins` are the hosts from which the folder's own must be told apart.
    """
    if _AMBIGUOUS.search(folder) or "\ufffd" in unquote(folder):
        return exact_pattern(folder)
    try:
        plain = parse_pattern(folder, match_case=True)
    except PatternError:
        return exact_pattern(folder)
    own = origin_of(folder)
    twins = (origin + folder[len(own) :] for origin in origins if origin != own)
    is_exact = plain.matches(folder) and not any(map(plain.matches, twins))
    return folder if is_exact else exact_pattern(folder)


class FolderChange(NamedTuple):
    """How many documents a folder had in the index, with those in the folders below it."""

    address: str
    before: int
    after: int

    @property
    def growth(self) -> int:
        return self.after - self.before


def most_telling(changes: Sequence[FolderChange], most: int) -> list[FolderChange]:
    """The largest changes, less those of folders that only repeat the change of one subfolder."""
    repeated = {(folder_above(change.address), change.growth) for change in changes}
    own = (change for change in changes if (change.address, change.growth) not in repeated)
    return sorted(own, key=lambda change: (-abs(change.growth), change.address))[:most]
