"""Files and folders that a crawl leaves out, such as recycle bins, snapshots and lock files."""

import re
from collections.abc import Container
from urllib.parse import unquote_to_bytes

from jobs.policy.addresses.urls import parent_of, path_of
from jobs.policy.common.text import one_line

_RECYCLE_BINS = (
    r"\$recycle\.bin|recycler",  # Windows
    r"(?-i:RECYCLED)",  # Windows on FAT. Capitals only, as it is an ordinary word.
    r"\.trash(es|-\d+)?|network trash folder",  # macOS, Linux desktops, AFP shares
    r"\.recycle|\.recycle[._ -]?bin|\.deleted",  # Samba, TrueNAS, OpenMediaVault, Unraid
    r"#recycle|#synorecycle",  # Synology, Asustor, TerraMaster, Ugreen
    r"@recycle(bin)?|network recycle bin( \d+)?",  # QNAP
    r"\.?trashbox",  # Buffalo
    r"\.!@#\$recycle|recycle bin - volume_\d+",  # Western Digital, D-Link
    r"recycle[ -]bin",  # Netgear, Zyxel
)
_SNAPSHOTS = (
    r"[.~]snapshot",  # NetApp, Isilon, Qumulo, Pure
    r"\.snapshots|\.snap",  # snapper, IBM Storage Scale; CephFS, FreeBSD
    r"\.zfs",  # ZFS, TrueNAS
    r"#snapshot|@sharesnap",  # Synology
    r"@recently-snapshot|\.?@snapshots?",  # QNAP; btrfs
    r"\.ckpt",  # Dell Unity
    r"@gmt-\d{4}(\.\d\d){2}-\d\d(\.\d\d){2}",  # Samba's shadow copies
    r"system volume information|dfsrprivate",  # Windows
    r"\.documentrevisions-v100|\.mobilebackups|backups\.backupdb|\.timemachine",  # macOS
    r"timeshift-btrfs|\.stversions",  # Timeshift, Syncthing
)
_HOUSEKEEPING = (
    r"\.git|\.svn|\.hg|lost\+found",
    r"\.spotlight-v100|\.fseventsd|\.temporaryitems|\.appledouble|__macosx",  # macOS
    r"@eadir|\.@__thumb|\.wdmc",  # the thumbnails of Synology, QNAP and Western Digital
)
_FOLDERS = "|".join((*_RECYCLE_BINS, *_SNAPSHOTS, *_HOUSEKEEPING))
_FOLDERS_BY_PATH = r"\.local/share/trash|timeshift/snapshots(-[a-z]+)?"
_FOLDER = re.compile(rf"/(?:{_FOLDERS}|{_FOLDERS_BY_PATH})/\Z".encode(), re.IGNORECASE)
_FILE = re.compile(rb"\.git|\.ds_store|(?:eh)?thumbs\.db|desktop\.ini", re.IGNORECASE)
_LOCKS_AND_FORKS = (b"~$", b".~lock.", b"._")


def is_clutter(path: bytes) -> bool:
    """Whether the last name in the path is clutter. A folder's path must end in a slash."""
    name = path.rstrip(b"/").rpartition(b"/")[2]
    known = _FOLDER.search(path) if path.endswith(b"/") else _FILE.fullmatch(name)
    return bool(known) or name.startswith(_LOCKS_AND_FORKS)


def why_left_out(address: str, start_addresses: Container[str]) -> str:
    """Names the clutter that the address is or lies in, or gives "".

    A start folder is read wherever it lies.
    """
    while address not in start_addresses and (path := unquote_to_bytes(path_of(address))) != b"/":
        if is_clutter(path):
            name = one_line(path.rstrip(b"/").rpartition(b"/")[2].decode(errors="replace"))
            return f"Systems and programs keep “{name}” for themselves, so it is left out."
        address = parent_of(address)
    return ""
