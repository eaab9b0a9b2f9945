"""Finding the mount point that a path is on."""

import io
import os
import re
from pathlib import Path

import psutil

from jobs.connectors.folder.lost_mounts import MountPlace
from jobs.connectors.folder.paths import address_of

_MOUNT_ID, _ENOUGH_BYTES = re.compile(rb"mnt_id:\s*(\d+)"), 1000


def innermost_first() -> list[str]:
    """The mount points' addresses, longest first. No file system is touched, as one may hang."""
    points = {os.fsencode(mount.mountpoint) for mount in psutil.disk_partitions(all=True)} | {b"/"}
    return sorted((address_of(p.rstrip(b"/") + b"/") for p in points), key=len, reverse=True)


def place_of(path: Path) -> MountPlace:
    """The mount point, device and inode of a path. Raises OSError."""
    status, mount = path.lstat(), mount_of(path)
    top = next((above for above in reversed(path.parents) if mount_of(above) == mount), path)
    address = address_of(os.fsencode(top).rstrip(b"/") + (b"/" if top.is_dir() else b""))
    return MountPlace(address, path.is_dir() and path.is_mount(), status.st_dev, status.st_ino)


def mount_of(path: Path | bytes) -> int:
    """The id of the path's mount. The device is not enough, as a bind mount may share it."""
    if hasattr(os, "O_PATH"):
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            with io.FileIO(f"/proc/self/fdinfo/{handle}") as facts:
                if found := _MOUNT_ID.search(facts.read(_ENOUGH_BYTES)):
                    return int(found[1])
        except (FileNotFoundError, PermissionError):
            pass  # /proc is not mounted, or is closed to us
        finally:
            os.close(handle)
    return os.lstat(path).st_dev
