"""Reading the permissions of a file or folder, and of the folders above it. No file is opened."""

import errno
import os
import struct
import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import psutil

from jobs.policy.access import posix
from jobs.policy.access.posix import ENTER, READ, Rights
from jobs.policy.access.rules import OF_THE_DOCUMENT, AccessRule, rule_of, unreadable

# On these, the owner and the mode are made up from mount options, or leave out the server's ACLs.
_HIDING_RIGHTS = (
    *("cifs", "smb3", "smbfs", "ntfs", "ntfs3", "fuseblk", "afs", "davfs", "webdav"),
    *("9p", "drvfs", "vboxsf", "vmhgfs", "prl_fs"),
)
# FUSE file systems pass for hiding the rights, except these, which pass them on.
_FAITHFUL_FUSE = ("fuse.glusterfs", "fuse.ceph-fuse", "fuse.mergerfs", "fuse.fuse-overlayfs")

_POSIX_ACL, _NFS4_ACL = "system.posix_acl_access", "system.nfs4_acl"
_NFS4 = "It has an NFSv4 ACL, which its owner and mode do not show."
_FOREIGN_ACLS = {
    "system.nfs4_acl_xdr": _NFS4,
    "system.richacl": _NFS4,
    "security.NTACL": "Samba keeps a Windows ACL for it. Add the share by its smb:// address.",
}
_NFS4_CLASSES = (b"OWNER@", b"GROUP@", b"EVERYONE@")


class FoundRights(NamedTuple):
    """`problem` says why `rights` are not the real ones."""

    rights: Rights
    problem: str = ""


class Way:
    """What it takes to reach the things in one folder: the right to enter it and all above it."""

    def __init__(self, folder: Path) -> None:
        """Raises OSError."""
        self._hiding = _hiding_mounts(second=int(time.monotonic()))
        self._level = len(folder.parents)
        self._rule = AccessRule()
        for level, path in enumerate([*reversed(folder.parents), folder]):
            self._own = self.rights_of(os.fsencode(path), path.lstat())
            self._rule = _rule(self._rule, self._own, (ENTER,), level)

    def rights_of(self, path: bytes, status: os.stat_result) -> FoundRights:
        rights = Rights(status.st_uid, status.st_gid, status.st_mode & 0o777)
        if kind := self._hiding.get(path):
            return FoundRights(
                rights, f"It is on a {kind} mount, which hides the real permissions."
            )
        if not hasattr(os, "listxattr"):
            return FoundRights(rights, "ACLs can be read only on Linux.")
        try:
            return _with_acl(path, rights)
        except OSError as error:
            if error.errno == errno.ENOTSUP:
                return FoundRights(rights)
            return FoundRights(rights, f"Its ACL cannot be read: {error.strerror}.")

    def to_file(self, found: FoundRights) -> AccessRule:
        return _rule(self._rule, found, (READ,), OF_THE_DOCUMENT)

    def to_folder(self, found: FoundRights) -> AccessRule:
        return _rule(self._rule, found, (ENTER, READ), self._level + 1)

    def to_itself(self) -> AccessRule:
        return _rule(self._rule, self._own, (READ,), self._level)


@lru_cache(maxsize=4096)
def _rule(above: AccessRule, found: FoundRights, wanted: tuple[int, ...], level: int) -> AccessRule:
    if found.problem:
        return above & unreadable(found.problem)
    try:
        return above & rule_of(posix.access_list(found.rights, one, level) for one in wanted)
    except ValueError as error:
        return unreadable(f"Its ACL is not understood: {error}.")


@lru_cache(maxsize=1)
def _hiding_mounts(second: int) -> dict[bytes, str]:
    """The type of each file system that hides the rights, by mount point. Read once a second."""
    kinds = {m.mountpoint: m.fstype for m in psutil.disk_partitions(all=True)}
    return {os.fsencode(point): kind for point, kind in kinds.items() if _hides_rights(kind)}


def _hides_rights(kind: str) -> bool:
    is_fuse = kind.partition(".")[0] == "fuse"
    return kind in _HIDING_RIGHTS or (is_fuse and kind not in _FAITHFUL_FUSE)


def _with_acl(path: bytes, rights: Rights) -> FoundRights:
    for name in os.listxattr(path, follow_symlinks=False):
        if name in _FOREIGN_ACLS:
            return FoundRights(rights, _FOREIGN_ACLS[name])
        if name == _POSIX_ACL:
            rights = rights._replace(acl=os.getxattr(path, name, follow_symlinks=False))
        elif name == _NFS4_ACL and _names_anyone(os.getxattr(path, name, follow_symlinks=False)):
            return FoundRights(rights, _NFS4)
    return FoundRights(rights)


def _names_anyone(nfs4_acl: bytes) -> bool:
    """Whether an NFSv4 ACL names anyone. Each file has one, which mostly repeats its mode."""
    try:
        (count,), offset = struct.unpack_from(">I", nfs4_acl), 4
        for _ in range(count):
            (length,) = struct.unpack_from(">12xI", nfs4_acl, offset)
            if nfs4_acl[offset + 16 : offset + 16 + length] not in _NFS4_CLASSES:
                return True
            offset += 16 + length + -length % 4
    except struct.error:
        return True
    return False
