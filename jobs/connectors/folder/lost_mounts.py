"""Detecting a lost mount: telling a folder that was emptied from one that was unmounted."""

import json
from dataclasses import dataclass

from jobs.policy.content.results import Absent, Answer, Read, Result, Validators
from jobs.policy.judging.judge import StoredDocument


@dataclass(frozen=True)
class MountPlace:
    """The mount that a file or folder was read on, stored in the Last-Modified validator.

    `mount_point`: the nearest mount point at or above the path. `own_device`: the path's parent is
    on another device. `names`: a digest of the names that a folder lists.
    """

    mount_point: str
    own_device: bool = False
    device: int = 0
    inode: int = 0
    names: str = ""

    def validators(self, etag: str) -> Validators:
        return Validators(etag, json.dumps([*vars(self).values()]))


UNMOUNTED = "The file system that it was on is no longer mounted."
EMPTIED = (
    "The folder is empty, as when a share is not mounted. If that is meant, put any file in it."
)


def stored_place(address: str, known: Validators) -> MountPlace | None:
    if known.last_modified:
        return MountPlace(*json.loads(known.last_modified))
    # Release 0.1.0 stored only whether the folder was a mount point, as a prefix of the ETag.
    return MountPlace(address, own_device=True) if known.etag.startswith("mounted ") else None


def was_a_mount_point(address: str, known: Validators) -> bool:
    """Whether a folder was a mount point. A mounted single file is removed like any other file."""
    place = stored_place(address, known)
    return place is not None and place.mount_point == address and address.endswith("/")


def why_unmounted(before: StoredDocument, result: Result) -> str:
    """Why the result may come from an unmounted file system, or "" if it can be believed."""
    match result:
        case Read(page=page, validators=found) if page.fingerprint != before.fingerprint:
            is_empty = page.listing is not None and not page.listing.entries
            is_empty_folder = is_empty and before.answer == Answer.FOLDER
        case Absent(validators=found):
            is_empty_folder = False
        case _:
            return ""
    return _compare(before.address, before.validators, found, before.is_start, is_empty_folder)


def _compare(
    address: str, known: Validators, found: Validators, is_start: bool, is_empty_folder: bool
) -> str:
    before, now = stored_place(address, known), stored_place(address, found)
    if before and now:
        # Two workers may reach the same folder through different mounts.
        is_the_same = (before.device, before.inode) == (now.device, now.inode)
        lacks_nothing = bool(before.names) and before.names == now.names
        is_uncovered = len(now.mount_point) < len(before.mount_point) and not now.own_device
        if is_uncovered and not (is_the_same or lacks_nothing):
            return UNMOUNTED
        # A share that has lost its server may stay mounted, and list nothing.
        may_be_hollow = before.own_device or (before.mount_point == address and not is_the_same)
        if is_empty_folder and may_be_hollow and not lacks_nothing:
            return EMPTIED
    return EMPTIED if is_empty_folder and is_start else ""
