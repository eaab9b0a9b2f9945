"""Reading a Windows security descriptor from its bytes: the owners and the entries of the DACL."""

import struct
from typing import NamedTuple

_DACL_PRESENT = 0x0004
_INHERIT_ONLY = 0x08
_ALLOWED, _DENIED = 0, 1
_CONDITIONAL = range(9, 13)
# Windows writes 2 and 4. Samba's tools write 3.
_ACL_REVISIONS = (2, 3, 4)


class Ace(NamedTuple):
    """One access control entry: it allows or denies the rights in `mask` to `sid`."""

    sid: str
    mask: int
    allows: bool = True


class SecurityDescriptor(NamedTuple):
    """`aces` is None if there is no DACL, which lets everyone in. An empty DACL lets nobody in."""

    owner: str = ""
    aces: tuple[Ace, ...] | None = None
    group: str = ""  # the owning group, which matters only to POSIX

    @property
    def sids(self) -> set[str]:
        return {self.owner, self.group, *(ace.sid for ace in self.aces or ())} - {""}


def parse(data: bytes) -> SecurityDescriptor:
    """Leaves out the entries that only the things below inherit. Raises ValueError."""
    try:
        revision, control, owner_at, group_at, dacl_at = struct.unpack_from("<BxHII4xI", data)
        if revision != 1:
            raise ValueError(f"it has the unknown revision {revision}")
        owner, group = (sid_text(data[at:]) if at else "" for at in (owner_at, group_at))
        has_dacl = control & _DACL_PRESENT and dacl_at
        return SecurityDescriptor(owner, _aces(data[dacl_at:]) if has_dacl else None, group)
    except struct.error:
        raise ValueError("it is cut off") from None


def _aces(acl: bytes) -> tuple[Ace, ...]:
    revision, count = struct.unpack_from("<B3xH", acl)
    if revision not in _ACL_REVISIONS:
        raise ValueError(f"it has the unknown revision {revision}")
    aces, offset = [], 8
    for _ in range(count):
        kind, flags, size, mask = struct.unpack_from("<BBHI", acl, offset)
        if size < 8:
            raise ValueError("an entry is cut off")
        if not flags & _INHERIT_ONLY:
            if kind in _CONDITIONAL:
                raise ValueError("an entry has a condition, which only the server can test")
            if kind not in (_ALLOWED, _DENIED):
                raise ValueError(f"an entry has the unknown type {kind}")
            aces.append(Ace(sid_text(acl[offset + 8 : offset + size]), mask, kind == _ALLOWED))
        offset += size
    return tuple(aces)


def sid_text(data: bytes) -> str:
    """The SID that `data` begins with, as in S-1-5-32-545. Raises struct.error."""
    revision, count, authority = struct.unpack_from("<BB6s", data)
    parts = (revision, int.from_bytes(authority), *struct.unpack_from(f"<{count}I", data, 8))
    return "-".join(["S", *map(str, parts)])


def sid_bytes(text: str) -> bytes:
    revision, authority, *parts = map(int, text.split("-")[1:])
    return struct.pack(f"<BB6s{len(parts)}I", revision, len(parts), authority.to_bytes(6), *parts)
