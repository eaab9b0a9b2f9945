"""A source's audience: who may find its documents."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from jobs.policy.access.rules import OPEN, REFUSED, UNREAD, AccessEntry, AccessList, AccessRule

# The values of `access` in an output that name no rule.
EVERYONE_KEY = "everyone"
ADMINISTRATORS_KEY = "administrators"


class Audience(StrEnum):
    EVERYONE = "everyone"
    CHOSEN = "chosen"
    ADMINISTRATORS = "administrators"
    PERMISSIONS = "permissions"


def default_audience(has_permissions: bool, has_credentials: bool) -> Audience:
    if has_permissions:
        return Audience.PERMISSIONS
    return Audience.ADMINISTRATORS if has_credentials else Audience.EVERYONE


class SourceAudience(NamedTuple):
    """The audience in force. `readers` are identities, and count only if it is CHOSEN."""

    kind: Audience
    readers: tuple[str, ...] = ()

    @property
    def rule(self) -> AccessRule | None:
        """The rule for all the source's documents, or None if each has its own."""
        if self.kind == Audience.PERMISSIONS:
            return None
        if self.kind == Audience.EVERYONE:
            return AccessRule()
        readers = self.readers if self.kind == Audience.CHOSEN else ()
        return AccessRule((AccessList(tuple(map(AccessEntry, sorted(readers)))),))

    def access_key(self, rule_id: int) -> str:
        """The `access` that outputs get for a document with this rule of its own."""
        if rule_id == REFUSED or self.kind == Audience.ADMINISTRATORS:
            return ADMINISTRATORS_KEY
        return key_of(rule_id if (rule := self.rule) is None else rule.id)


def key_of(rule_id: int) -> str:
    if rule_id in (UNREAD, REFUSED):
        return ADMINISTRATORS_KEY
    return EVERYONE_KEY if rule_id == OPEN else f"r{rule_id:016x}"


def in_force(
    chosen: str, readers: Iterable[str], has_permissions: bool, has_credentials: bool
) -> SourceAudience:
    """`chosen` is "" until an administrator has chosen an audience."""
    kind = Audience(chosen) if chosen else default_audience(has_permissions, has_credentials)
    return SourceAudience(kind, tuple(readers) if kind == Audience.CHOSEN else ())
