"""Windows ACLs as access rules.

Windows decides each right on its own, by the first entry that names both the right and one of the
person's SIDs. So each right that opening needs becomes one access list. Mostly they are all equal.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from jobs.policy.access import identities
from jobs.policy.access.rules import (
    OF_THE_DOCUMENT,
    OF_THE_SHARE,
    AccessEntry,
    AccessList,
    AccessRule,
    rule_of,
)
from jobs.policy.access.security_descriptor import Ace, SecurityDescriptor

READ_DATA, READ_EA, TRAVERSE, READ_ATTRIBUTES = 0x1, 0x8, 0x20, 0x80
READ_CONTROL, SYNCHRONIZE = 0x2_0000, 0x10_0000
ALL_RIGHTS = 0x1F_01FF

EVERYONE, ADMINISTRATORS = "S-1-1-0", "S-1-5-32-544"
BUILTIN = "S-1-5-32"
_OWNER_RIGHTS = "S-1-3-4"

# What programs ask for when they open a file to read it. They ask for READ_ATTRIBUTES too, but
# servers grant that on the strength of the folder.
_TO_READ = (READ_DATA, READ_EA, READ_CONTROL, SYNCHRONIZE)
# Samba grants the POSIX right to read for any of these.
_POSIX_READ = READ_DATA | READ_EA | READ_ATTRIBUTES
_KNOWN_TO_POSIX = _POSIX_READ | TRAVERSE | 0x116  # the last are the rights to write
# GENERIC_READ, GENERIC_WRITE, GENERIC_EXECUTE and GENERIC_ALL, as they apply to files.
_GENERIC = {1 << 31: 0x12_0089, 1 << 30: 0x12_0116, 1 << 29: 0x12_00A0, 1 << 28: ALL_RIGHTS}

# The accounts and groups of a domain, or of Entra ID.
_OF_A_DIRECTORY = re.compile(r"S-1-(5-21|12-1)(-\d+){4}")
# Nobody holds these when they open a share: the null SID, the logons at the machine itself, the
# placeholders CREATOR OWNER and CREATOR GROUP, anonymous, the system, services, apps, NFS modes.
_OF_NO_PERSON = re.compile(
    r"S-1-(0-0|2-\d+|3-[0-3]|5-(1|3|4|6|7|9|13|14|17|18|19|20)|(5-(80|82|83|88|90)|15)(-\d+)+)"
)


@dataclass(frozen=True)
class LocalGroups:
    """The groups that a file server keeps itself, which no directory knows.

    A directory reports BUILTIN groups too, but those are its domain controllers'. So a rule never
    names a local group, and names its members instead.

    `domain`: the SID that the server's own accounts begin with. It is "" for a domain controller,
    which has none, and None if it is unknown. `members`: by SID, for those that could be read. A
    local account has itself as its only member.
    """

    domain: str | None = None
    members: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def holds(self, sid: str) -> bool:
        return sid.rpartition("-")[0] in (BUILTIN, self.domain)

    def entries(
        self, sid: str, allows: bool, within: tuple[str, ...] = ()
    ) -> Iterator[AccessEntry]:
        """Entries for all who hold `sid`. If those are unknown, a denial goes for everyone."""
        identity = identities.sid(sid)
        if _OF_NO_PERSON.fullmatch(sid):
            return
        if self.members.get(sid) == (sid,) or identity in identities.OF_EVERY_WINDOWS_ACCOUNT:
            yield AccessEntry(identity, allows)
        elif sid in self.members:
            for member in sorted(set(self.members[sid]) - {sid, *within}):
                yield from self.entries(member, allows, (sid, *within))
        elif not (allows or self._is_known_to_the_directory(sid)):
            yield AccessEntry(identities.WINDOWS_EVERYONE, allows=False)
        elif not sid.startswith(f"{BUILTIN}-"):
            yield AccessEntry(identity, allows)

    def _is_known_to_the_directory(self, sid: str) -> bool:
        is_local = self.domain is None or self.holds(sid)
        return bool(_OF_A_DIRECTORY.fullmatch(sid)) and not is_local


def to_read(
    descriptor: SecurityDescriptor, groups: LocalGroups, level: int = OF_THE_DOCUMENT
) -> AccessRule:
    """Who may read the file, or list the folder."""
    aces = _of_a_file(descriptor)
    lists = {right: _entries(aces, right, groups) for right in _TO_READ}
    # An owner may always read the ACL, unless OWNER RIGHTS says what an owner may do. Mostly that
    # lets nobody else in, and naming the owner would only give each owner a rule of their own.
    is_implicit = descriptor.owner and _OWNER_RIGHTS not in descriptor.sids
    if is_implicit and lists[READ_CONTROL] != lists[READ_DATA]:
        lists[READ_CONTROL] = (*groups.entries(descriptor.owner, True), *lists[READ_CONTROL])
    return rule_of(AccessList(entries, level) for entries in lists.values())


def to_traverse(descriptor: SecurityDescriptor, groups: LocalGroups, level: int) -> AccessRule:
    """Who may pass through the folder, on a server that tests this."""
    return rule_of([AccessList(_entries(_of_a_file(descriptor), TRAVERSE, groups), level)])


def as_posix_acl(
    descriptor: SecurityDescriptor, groups: LocalGroups, level: int, to_traverse: bool
) -> AccessRule:
    """Keeps out those whom the ACL lets in, but the POSIX ACL that Samba makes of it does not.

    There an account's own entry hides those of its groups, and a group's entry hides Everyone's.
    Everyone's rights go to an account that has only denials, and to an owning group with no entry.
    """
    wanted, needed = (TRAVERSE, TRAVERSE) if to_traverse else (_POSIX_READ, READ_DATA)
    aces = [_specific(ace) for ace in _with_owner(descriptor)]
    allowed = dict.fromkeys(ace.sid for ace in aces if ace.allows)
    having = dict.fromkeys(ace.sid for ace in aces if ace.allows and ace.mask & wanted)
    lacking = [sid for sid in allowed if sid not in having and sid != EVERYONE]
    if EVERYONE not in having:
        denials = (ace for ace in aces if ace.sid not in allowed and ace.mask & _KNOWN_TO_POSIX)
        lacking += [ace.sid for ace in denials if not ace.mask & needed]
    elif descriptor.group and descriptor.group not in allowed:
        having[descriptor.group] = None
    accounts = map(identities.own_sid, filter(_OF_A_DIRECTORY.fullmatch, lacking))
    entries = [AccessEntry(account, allows=False) for account in accounts]
    if EVERYONE in having and lacking:
        named = (sid for sid in having if sid != EVERYONE)
        entries += [entry for sid in named for entry in groups.entries(sid, allows=True)]
        entries += [entry for sid in lacking for entry in groups.entries(sid, allows=False)]
    return rule_of([AccessList((*entries, AccessEntry(identities.WINDOWS_EVERYONE)), level)])


def to_use_share(
    descriptor: SecurityDescriptor, groups: LocalGroups, grants_generic_rights: bool
) -> AccessRule:
    """Who may read through the share. Samba grants nothing for a generic right in a share's ACL."""
    aces = [
        ace if ace.allows and not grants_generic_rights else _specific(ace)
        for ace in _with_owner(descriptor)
    ]
    rights = (*_TO_READ, READ_ATTRIBUTES)
    return rule_of(AccessList(_entries(aces, right, groups), OF_THE_SHARE) for right in rights)


def _entries(aces: Iterable[Ace], right: int, groups: LocalGroups) -> tuple[AccessEntry, ...]:
    deciding = (ace for ace in aces if ace.mask & right)
    return tuple(entry for ace in deciding for entry in groups.entries(ace.sid, ace.allows))


def _of_a_file(descriptor: SecurityDescriptor) -> list[Ace]:
    return _in_posix_order([_specific(ace) for ace in _with_owner(descriptor)])


def _with_owner(descriptor: SecurityDescriptor) -> list[Ace]:
    if descriptor.aces is None:
        return [Ace(EVERYONE, ALL_RIGHTS)]
    owner = descriptor.owner or _OWNER_RIGHTS
    return [ace._replace(sid=owner) if ace.sid == _OWNER_RIGHTS else ace for ace in descriptor.aces]


def _specific(ace: Ace) -> Ace:
    mask = ace.mask
    for generic, rights in _GENERIC.items():
        mask |= rights if mask & generic else 0
    return ace._replace(mask=mask)


def _in_posix_order(aces: list[Ace]) -> list[Ace]:
    """Samba shows the mode 0604 as "the group may do nothing, and Everyone may read".

    The group is kept out there, although Windows would read that as letting everyone in.
    """
    shut_out = [ace.sid for ace in aces if not ace.mask and ace.sid != EVERYONE]
    others = [ace for ace in aces if ace.sid == EVERYONE]
    if not (shut_out and any(ace.mask for ace in others) and all(ace.allows for ace in aces)):
        return aces
    denials = [Ace(sid, ALL_RIGHTS, allows=False) for sid in shut_out]
    return [*(ace for ace in aces if ace.sid != EVERYONE), *denials, *others]
