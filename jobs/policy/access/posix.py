"""POSIX permissions as access lists: owner, group, mode and ACL, in the order that Linux tests."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from jobs.policy.access import identities
from jobs.policy.access.rules import AccessEntry, AccessList

READ, ENTER = 4, 1

_ACL_VERSION = b"\x02\0\0\0"
_ACL_ENTRY = struct.Struct("<HHI")
_NAMED_USER, _OWNING_GROUP, _NAMED_GROUP = 0x02, 0x04, 0x08
_SHOWN_BY_THE_MODE = (0x01, 0x10, 0x20)  # the owner, the mask and the others


class Rights(NamedTuple):
    """`acl` is the value of the extended attribute `system.posix_acl_access`, if there is one."""

    owner: int
    group: int
    mode: int
    acl: bytes = b""


def access_list(rights: Rights, wanted: int, level: int) -> AccessList:
    """Who has the permission `wanted`. Raises ValueError for an ACL that is not understood."""
    owner, mask, others = (bool(rights.mode >> shift & wanted) for shift in (6, 3, 0))
    users, groups = [], [AccessEntry(identities.gid(rights.group), mask)]
    # With an ACL, the mode's group bits are its mask. If none is set, Linux ignores the ACL.
    if rights.acl and rights.mode & 0o070:
        groups = []
        for tag, permissions, number in _entries(rights.acl):
            allows = mask and bool(permissions & wanted)
            if tag == _NAMED_USER:
                users.append(AccessEntry(identities.uid(number), allows))
            elif tag in (_OWNING_GROUP, _NAMED_GROUP):
                group = rights.group if tag == _OWNING_GROUP else number
                groups.append(AccessEntry(identities.gid(group), allows))
            elif tag not in _SHOWN_BY_THE_MODE:
                raise ValueError(f"an entry has the unknown tag {tag}")
    # One group that allows is enough. A member of none but denying groups is not one of the others.
    groups.sort(key=lambda entry: not entry.allows)
    entries = (
        AccessEntry(identities.uid(0)),
        AccessEntry(identities.uid(rights.owner), owner),
        *users,
        *groups,
        AccessEntry(identities.ANY_UNIX_ACCOUNT, others),
    )
    return AccessList(entries, level)


def _entries(acl: bytes) -> Iterator[tuple[int, int, int]]:
    body = acl.removeprefix(_ACL_VERSION)
    if body == acl or len(body) % _ACL_ENTRY.size:
        raise ValueError("it has an unknown format")
    return _ACL_ENTRY.iter_unpack(body)
