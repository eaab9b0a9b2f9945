"""What a directory or a sign-in provider says of a person, and the role that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from jobs.policy.access import identities
from jobs.policy.common.roles import Role
from jobs.policy.common.text import one_line

# What was said of a person counts for this long.
HOLDS_FOR = timedelta(minutes=15)
# Claims of a profile, which many providers let people edit.
PROFILE_CLAIMS = frozenset(
    {"name", "given_name", "family_name", "middle_name", "nickname", "profile", "picture"}
    | {"website", "gender", "birthdate", "zoneinfo", "locale", "phone_number", "address"}
)
NAME_CLAIMS = ("preferred_username", "email")


class NoAnswer(Exception):
    """The directory or the provider could not be asked. The message names the cause."""


class SeveralAccounts(NoAnswer):
    """The directory works, but a name does not tell which account is meant."""


class TicketRefused(Exception):
    """What the provider sent proves nobody's sign-in. The message says why."""


@dataclass(frozen=True)
class Membership:
    """`key` never changes, and never passes to another person.

    `group_aliases`: the groups' other names, such as their DNs.
    `barred` says why the account may not sign in, and `doubt` why its groups are unknown.
    """

    key: str
    name: str
    groups: frozenset[str] = frozenset()
    group_aliases: frozenset[str] = frozenset()
    identities: frozenset[str] = frozenset()
    barred: str = ""
    doubt: str = ""

    def joined_with(self, other: "Membership") -> "Membership":
        """One person's memberships at the provider and in the directory."""
        if doubt := self.doubt or other.doubt:
            return Membership(self.key, self.name, barred=other.barred, doubt=doubt)
        return replace(
            self,
            groups=self.groups | other.groups,
            group_aliases=self.group_aliases | other.group_aliases,
            identities=self.identities | other.identities,
            barred=other.barred,
        )


@dataclass(frozen=True)
class RoleMap:
    """`default`: the role of someone in none of the groups. None keeps them out."""

    groups: Mapping[Role, Iterable[str]]
    default: Role | None

    def role_of(self, membership: Membership) -> Role | None:
        held = {name.casefold() for name in membership.groups | membership.group_aliases}
        earned = (r for r, names in self.groups.items() if held & {n.casefold() for n in names})
        return max(earned, default=self.default)


def claim_in(claims: Mapping[str, Any], name: str) -> Any:
    """The claim's value or None. `realm_access.roles` is `roles` inside `realm_access`."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return claim_in(claims[outer], inner) if isinstance(claims.get(outer), dict) else None


def from_claims(claims: Mapping[str, Any], groups_claim: str) -> Membership:
    """With no `groups_claim`, the provider is not asked for groups."""
    names = (claims.get(claim) for claim in (*NAME_CLAIMS, "name", "sub"))
    name = next(filter(None, (one_line(n) for n in names if isinstance(n, str))), "someone")
    bare = Membership(claims["sub"], name)
    if not groups_claim:
        return bare
    listed, elsewhere = claim_in(claims, groups_claim), claims.get("_claim_names")
    if claims.get("hasgroups") or (isinstance(elsewhere, dict) and groups_claim in elsewhere):
        return replace(bare, doubt="The account is in more groups than the provider will list.")
    if listed is None:
        return replace(bare, doubt=f"The provider sent no claim “{groups_claim}”.")
    listed = [listed] if isinstance(listed, str) else listed
    if not isinstance(listed, list) or not all(isinstance(group, str) for group in listed):
        return replace(bare, doubt=f"The provider’s claim “{groups_claim}” is no list of names.")
    # A name that would have to be cleaned is left out, or it could pass for another.
    groups = frozenset(group for group in listed if group and group.isprintable())
    return replace(bare, groups=groups, identities=frozenset(map(identities.group, groups)))


def directory_name_in(claims: Mapping[str, Any], claim: str) -> str:
    """The name under which to look the person up in the directory, or ""."""
    name = claim_in(claims, claim) if claim else None
    is_unproven = claim == "email" and claims.get("email_verified") is not True
    return name if isinstance(name, str) and not is_unproven else ""
