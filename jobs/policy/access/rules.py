"""Access rules: what a person must hold to open a document, and the one function that decides.

A list of allowed and a list of denied names could express neither a path of POSIX folders nor the
order of a Windows ACL. So a rule is several ordered access lists, and a person must pass them all.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

from jobs.policy.access.identities import OF_EVERY_ACCOUNT

# Ids that no stored rule has.
UNREAD = 0  # the document's permissions have not been read, or its kind of source has none
REFUSED = 1  # the crawl itself was refused the document, or a folder above it
OPEN = 2  # every account may open it
_FIRST_ID = 3

# The `level` of an access list that is no folder's.
OF_THE_DOCUMENT = -1
OF_THE_SHARE = -2


class AccessEntry(NamedTuple):
    identity: str
    allows: bool = True


class AccessList(NamedTuple):
    """The first entry that names one of a person's identities decides. If none does, it denies.

    `level` says whose list it is. For a folder, it counts the segments of the folder's path.
    """

    entries: tuple[AccessEntry, ...]
    level: int = OF_THE_DOCUMENT


class AccessDecision(NamedTuple):
    """One list's answer. `entry` is None if no entry names the person."""

    access_list: AccessList
    entry: AccessEntry | None

    @property
    def allows(self) -> bool:
        return self.entry is not None and self.entry.allows


@dataclass(frozen=True)
class AccessRule:
    """Make one with `rule_of` or `unreadable`, so that equal permissions give equal rules."""

    lists: tuple[AccessList, ...] = ()
    # Why the permissions could not be read or understood. Nobody passes such a rule.
    problem: str = ""

    @cached_property
    def id(self) -> int:
        """A hash of the rule, so it needs no lookup, and is the same after a restore."""
        if not (self.lists or self.problem):
            return OPEN
        hashed = blake2b(json.dumps([self.lists, self.problem]).encode(), digest_size=8).digest()
        return max(int.from_bytes(hashed) >> 1, _FIRST_ID)

    def __and__(self, other: "AccessRule") -> "AccessRule":
        """The rule that lets in those whom both let in."""
        problem = self.problem or other.problem
        return unreadable(problem) if problem else rule_of([*self.lists, *other.lists])

    def decide(self, identities: Collection[str]) -> list[AccessDecision]:
        return [AccessDecision(one, _deciding_entry(one, identities)) for one in self.lists]

    def admits(self, identities: Collection[str]) -> bool:
        deciding = (_deciding_entry(one, identities) for one in self.lists)
        return not self.problem and all(entry and entry.allows for entry in deciding)


def rule_of(lists: Iterable[AccessList]) -> AccessRule:
    """The rule that requires all these lists. Of equal lists, the first is kept."""
    kept: dict[tuple[AccessEntry, ...], AccessList] = {}
    for one in lists:
        entries = _without_hidden(one.entries)
        if not _admits_every_account(entries):
            kept.setdefault(entries, AccessList(entries, one.level))
    return AccessRule(tuple(kept.values()))


def unreadable(problem: str) -> AccessRule:
    """Withholds a document from all but administrators. `problem` is a sentence for them."""
    return AccessRule(problem=problem)


def rule_from(lists: Any, problem: str) -> AccessRule:
    """Reads a rule back from the JSON of its `lists`."""
    read = (AccessList(tuple(map(AccessEntry._make, entries)), level) for entries, level in lists)
    return AccessRule(tuple(read), problem)


def _deciding_entry(one: AccessList, identities: Collection[str]) -> AccessEntry | None:
    for entry in one.entries:
        if entry.identity in identities:
            return entry
    return None


def _without_hidden(entries: Iterable[AccessEntry]) -> tuple[AccessEntry, ...]:
    """Leaves out the entries that an earlier one for the same identity hides."""
    first: dict[str, AccessEntry] = {}
    for entry in entries:
        first.setdefault(entry.identity, entry)
    return tuple(first.values())


def _admits_every_account(entries: Iterable[AccessEntry]) -> bool:
    for identity, allows in entries:
        if not allows or identity in OF_EVERY_ACCOUNT:
            return allows
    return False
