"""Finding the mount point that a path is on."""

import os
from pathlib import Path

import psutil

from jobs.connectors.folder.lost_mounts import MountPlace
from jobs.connectors.folder.paths import address_of


def innermost_first() -> list[str]:
    """The mount points' addresses, longest first. No file system is touched, as one may hang."""
    points = {os.fsencode(mount.mountpoint) for mount in psutil.disk_partitions(all=True)} | {b"/"}
    return sorted((address_of(p.rstrip(b"/") + b"/") for p in points), key=len, reverse=True)


def place_of(path: Path) -> MountPlace:
    """The mount point, device and inode of a path. Raises OSError."""
    status, mount = path.lstat(), _mount_of(path)
    top = next((above for above in reversed(path.parents) if _mount_of(above) == mount), path)
    address = address_of(os.fsencode(top).rstrip(b"/") + (b"/" if top.is_dir() else b""))
    return MountPlace(address, path.is_dir() and path.is_mount(), status.st_dev, status.st_ino)


def _mount_of(path: Path) -> int:
    """The id of the path's mount. The device is not enough, as a bind mount may share it."""
    if hasattr(os, "O_PATH"):
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            for line in Path(f"/proc/self/fdinfo/{handle}").read_bytes().splitlines():
                if line.startswith(b"mnt_id:"):
                    return int(line.split()[1])
        except (FileNotFoundError, PermissionError):
            pass  # /proc is not mounted, or is closed to us
        finally:
            os.close(handle)
    return path.lstat().st_dev
