"""Working out who may open the files of one share. Every call may block.

What it learns of the share, the server's groups and the folders on the way lasts as long as the
connector, which is a few seconds.
"""

import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TypeAlias

from smbprotocol.exceptions import SMBResponseException

from jobs.connectors.smb import failures, files, server_facts
from jobs.connectors.smb.connection import ServerConnection
from jobs.connectors.smb.rpc import CallFailed
from jobs.connectors.smb.settings import Traverse
from jobs.policy.access import security_descriptor, windows
from jobs.policy.access.rules import OF_THE_DOCUMENT, AccessRule, unreadable
from jobs.policy.access.security_descriptor import Ace, SecurityDescriptor
from jobs.policy.access.windows import LocalGroups

_NO_SHARE_ACL = (
    "The server does not show the account the share’s own permissions. Fill in “Who may use the "
    "share” in the source’s settings or, on Windows, add the account to the server’s Power Users."
)
_NO_ACL = "The ACL of {} cannot be read. Give the account the right “Read permissions” there."
_NO_MEMBERS = (
    "The server does not tell the members of its own groups, so their rights let nobody in, and a "
    "denial for them keeps everyone out. Allow the account under the server’s policy “Restrict "
    "clients allowed to make remote calls to SAM”."
)

Path = tuple[str, ...]
Found: TypeAlias = bytes | SMBResponseException


class ShareRights:
    def __init__(self, share: str, traverse: str, readers: Collection[str]) -> None:
        """`readers`: the SIDs that an administrator has given for the share."""
        self._share, self._traverse, self._readers = share, traverse, readers
        self._lock = threading.RLock()
        self._of_the_share: AccessRule | None = None
        self._groups = LocalGroups()
        self._members: dict[str, tuple[str, ...]] = {}
        self._asked: set[str] = set()
        self._tests_traverse = self._has_posix_acls = True
        self._folders: dict[Path, Found] = {}
        self._rules: dict[tuple[bytes, int, bool], AccessRule] = {}

    def note_on(self, descriptors: Iterable[Found]) -> str:
        """A sentence for the administrator, if these name a group whose members are unknown."""
        with self._lock:
            unknown = self._asked - self._members.keys()
        named = map(security_descriptor.sid_bytes, unknown)
        found = {one for one in descriptors if isinstance(one, bytes)}
        return _NO_MEMBERS if any(sid in one for sid in named for one in found) else ""

    def to_file(self, server: ServerConnection, path: Path, found: Found) -> AccessRule:
        with self._lock:
            return self._way(server, path[:-1]) & self._own(server, found, OF_THE_DOCUMENT, "it")

    def to_folder(self, server: ServerConnection, path: Path, found: Found) -> AccessRule:
        with self._lock:
            self._folders[path] = found
            return self._way(server, path) & self._own(server, found, _level(path), "a folder")

    def _way(self, server: ServerConnection, folder: Path) -> AccessRule:
        """What it takes to reach the things in the folder."""
        rule = self._of_the_share = self._of_the_share or self._read_share(server)
        for depth in range(len(folder) + 1) if self._tests_traverse else ():
            if (path := folder[:depth]) not in self._folders:
                (self._folders[path],) = files.descriptors(server, self._share, [path])
            found, level = self._folders[path], _level(path)
            rule &= self._own(server, found, level, "a folder on the way", to_traverse=True)
        return rule

    def _own(
        self,
        server: ServerConnection,
        found: Found,
        level: int,
        what: str,
        to_traverse: bool = False,
    ) -> AccessRule:
        if not isinstance(found, bytes):
            if found.status in failures.SESSION_IS_LOST:
                raise found
            if found.status == failures.ACCESS_DENIED:
                return unreadable(_NO_ACL.format(what))
            return unreadable(f"The ACL of {what} cannot be read: {failures.status_name(found)}.")
        if (key := (found, level, to_traverse)) not in self._rules:
            try:
                descriptor = security_descriptor.parse(found)
            except ValueError as error:
                return unreadable(f"The ACL of {what} is not understood: {error}.")
            self._learn_members(server, descriptor.sids)
            make = windows.to_traverse if to_traverse else windows.to_read
            rule = make(descriptor, self._groups, level)
            if self._has_posix_acls:
                rule &= windows.as_posix_acl(descriptor, self._groups, level, to_traverse)
            self._rules[key] = rule
        return self._rules[key]

    def _read_share(self, server: ServerConnection) -> AccessRule:
        is_windows, domain = False, None
        with suppress(CallFailed):
            is_windows = server_facts.is_windows(server)
        with suppress(CallFailed):
            domain = server_facts.local_domain(server)
        self._groups = LocalGroups(domain, self._members)
        is_automatic = self._traverse == Traverse.AUTO
        self._tests_traverse = not is_windows if is_automatic else self._traverse == Traverse.NEEDED
        # Where Samba tests that right, it is the kernel that does so.
        self._has_posix_acls = self._tests_traverse and not is_windows

        given = tuple(Ace(sid, windows.ALL_RIGHTS) for sid in self._readers)
        descriptors = [SecurityDescriptor(aces=given)] if given else []
        try:
            descriptors.append(server_facts.share_descriptor(server, self._share, is_windows))
        except CallFailed:
            if not given:
                return unreadable(_NO_SHARE_ACL)
        except ValueError as error:
            return unreadable(f"The share’s ACL is not understood: {error}.")
        rule = AccessRule()
        for descriptor in descriptors:
            self._learn_members(server, descriptor.sids)
            rule &= windows.to_use_share(descriptor, self._groups, is_windows)
        return rule

    def _learn_members(self, server: ServerConnection, sids: Iterable[str]) -> None:
        for sid in sids:
            if self._groups.holds(sid) and sid not in self._asked:
                with suppress(CallFailed):
                    self._members[sid] = server_facts.members_of(server, sid)
                self._asked.add(sid)
                self._learn_members(server, self._members.get(sid, ()))


def _level(path: Path) -> int:
    """The share is the first segment of an address's path."""
    return len(path) + 1
