"""Which mount a path is on."""

import os
from pathlib import Path

from jobs.policy.addresses.file_addresses import address_of
from jobs.policy.judging.mounts import MountPlace


def place_of(path: Path) -> MountPlace:
    """Raises OSError."""
    status, mount = path.lstat(), _mount_of(path)
    top = next((above for above in reversed(path.parents) if _mount_of(above) == mount), path)
    address = address_of(os.fsencode(top).rstrip(b"/") + (b"/" if top.is_dir() else b""))
    return MountPlace(address, path.is_dir() and path.is_mount(), status.st_dev, status.st_ino)


def _mount_of(path: Path) -> int:
    """A bind mount may share its parent's device, so Linux is asked for the mount's own id."""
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
