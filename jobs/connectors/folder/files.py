"""Listing a folder or reading a file. Symbolic links are not followed, so no crawl escapes."""

import errno
import os
import stat
import time
from dataclasses import replace
from email.utils import formatdate
from functools import cache, lru_cache, partial
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from jobs.connectors.base import denied
from jobs.connectors.folder import threads
from jobs.connectors.folder.lost_mounts import MountPlace, stored_place
from jobs.connectors.folder.mount_points import mount_of, place_of
from jobs.connectors.folder.paths import address_of, path_from
from jobs.connectors.folder.rights import FoundRights, Way
from jobs.policy.access.posix import Rights
from jobs.policy.access.rules import AccessRule, unreadable
from jobs.policy.addresses.clutter import is_clutter
from jobs.policy.addresses.urls import AddressError
from jobs.policy.common.limits import Limits, variable
from jobs.policy.content.listing import Entry, Listing, ListingKind
from jobs.policy.content.results import (
    Absent,
    Answer,
    Content,
    Download,
    Failed,
    Missing,
    NotModified,
    Page,
    Read,
    Validators,
)
from jobs.policy.scope.file_types import needs_reading, type_by_ending

Found = Download | Read | NotModified | Absent | Missing | Failed

MISSING = Missing("It cannot be found. The share that it is on may not be mounted.")
_REPLACED = Failed("It was replaced while it was being read.")
_AS_A_PLACE = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY  # O_PATH needs no right to list
_FOLDER_SECONDS, _MOST_FOLDERS = 0.1, 64
_BUFFER_BYTES = 2**13


def start_address(path: bytes, home: Path) -> str:
    """The start address for a typed path, which must be a folder. Raises AddressError."""
    try:
        real = Path(os.fsdecode(path)).expanduser().resolve(strict=True)
        os.scandir(real).close()
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "That is no path"
        raise AddressError(
            f"“{path.decode(errors='replace')}” cannot be listed: {cause}."
        ) from None
    if real.is_relative_to(home.resolve()):
        raise AddressError("That folder holds crawladmin’s own data, which is never crawled.")
    return address_of(os.fsencode(real).rstrip(b"/") + b"/")


class _Folder(NamedTuple):
    """What holds for all files of one folder until `until`, if its `identity` stays the same."""

    identity: tuple[int, int, int]
    until: float
    way: Way
    mount: int
    mount_point: str


class FileReader:
    """Reads one source's files and folders.

    Files mostly come folder by folder. So what it has found out about a folder serves for a moment.
    """

    def __init__(self, home: Path, file_types: frozenset[str], limits: Limits) -> None:
        self._home, self._file_types, self._limits = home, file_types, limits
        self._caller = threads.ThreadCaller()
        self._folders: dict[bytes, _Folder] = {}

    async def read(self, address: str, known: Validators) -> Found:
        seconds, is_file = self._limits.fetch_seconds, not address.endswith("/")
        try:
            return await self._caller.call(partial(self._read, address, known), seconds, is_file)
        except TimeoutError:
            limit = f"{seconds:g} s ({variable('fetch_seconds')})"
            return Failed(f"The file system gave no answer in {limit}.", final=True, of_host=True)

    def _read(self, address: str, known: Validators) -> Found:
        try:
            if not address.endswith("/"):
                return self._read_file(address, known)
            path = Path(os.fsdecode(path_from(address)))
            listed = self._refusal(path) or _list(address, path, known)
            self._folders = {}  # no later file may get an older rule than the listing gives it
            return listed
        except (FileNotFoundError, NotADirectoryError):
            return MISSING
        except PermissionError as error:
            return denied(f"It cannot be read: {error.strerror}.")
        except OSError as error:
            return Failed(f"It cannot be read: {error.strerror}.")

    def _refusal(self, folder: Path) -> Missing | Absent | None:
        if Path(os.path.realpath(folder)) != folder:
            return MISSING
        if folder.is_relative_to(_resolved(self._home)):
            return Absent(Answer.DISALLOWED, "It is crawladmin’s own data, which is never crawled.")
        return None

    def _read_file(self, address: str, known: Validators) -> Found:
        """It is opened within the folder that was checked, whatever is swapped for a link later."""
        path = path_from(address)
        above = path.rpartition(b"/")[0] or b"/"
        try:
            handle = os.open(above, _AS_A_PLACE)
        except OSError:
            if refusal := self._refusal(Path(os.fsdecode(above))):
                return refusal
            raise
        try:
            folder = self._folder(above, os.fstat(handle))
            if not isinstance(folder, _Folder):
                return folder
            return self._open(address, path, handle, folder, known)
        finally:
            os.close(handle)

    def _folder(self, path: bytes, status: os.stat_result) -> _Folder | Found:
        identity, now = (status.st_dev, status.st_ino, status.st_ctime_ns), time.monotonic()
        folders = self._folders
        if (folder := folders.get(path)) and folder.identity == identity and now < folder.until:
            return folder
        if refusal := self._refusal(place := Path(os.fsdecode(path))):
            return refusal
        facts = Way(place), mount_of(path), place_of(place).mount_point
        if not os.path.samestat(status, place.lstat()) or self._refusal(place):
            return _REPLACED
        if len(folders) >= _MOST_FOLDERS:
            folders.clear()
        folders[path] = folder = _Folder(identity, now + _FOLDER_SECONDS, *facts)
        return folder

    def _open(
        self, address: str, path: bytes, handle: int, folder: _Folder, known: Validators
    ) -> Found:
        name = path.rpartition(b"/")[2]
        if not stat.S_ISREG((status := os.lstat(name, dir_fd=handle)).st_mode):
            return MISSING
        found = folder.way.rights_of(path, status)
        stamp, rule = _stamp(status, found), folder.way.to_file(found)
        if _has_the_same_content(known.etag, stamp):
            return NotModified(stamp=stamp, rule=rule)
        is_mounted = mount_of(path) != folder.mount
        top = address_of(path) if is_mounted else folder.mount_point
        validators = MountPlace(top, False, status.st_dev, status.st_ino).validators(stamp)
        size, file_type = status.st_size, type_by_ending(address)
        facts = (("content-length", str(size)), ("last-modified", _date(int(status.st_mtime))))
        if not needs_reading(address, size, self._file_types, self._limits):
            if not os.access(name, os.R_OK, dir_fd=handle):
                return denied(f"It cannot be read: {os.strerror(errno.EACCES)}.")
            content = Content(address, file_type, b"", "", facts, unread_size=size)
            return Download(content, validators, rule=rule)
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with os.fdopen(os.open(name, flags, dir_fd=handle), "rb", _BUFFER_BYTES) as file:
            if not os.path.samestat(status, os.fstat(file.fileno())):
                return _REPLACED
            content = Content(address, file_type, file.read(size), "", facts)
        return Download(content, validators, rule=rule)


@cache
def _resolved(home: Path) -> Path:
    return home.resolve()


def _stamp(status: os.stat_result, found: FoundRights) -> str:
    times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
    return f"{status.st_size} {times} {status.st_ino} {_digest_of_rights(found.rights)}"


@lru_cache(maxsize=4096)
def _digest_of_rights(rights: Rights) -> str:
    return _digest(tuple(rights)).hex()


def _has_the_same_content(before: str, now: str) -> bool:
    """Compares two stamps. The ctime reveals a replacement with the same size and mtime.

    A change of rights moves the ctime too, so then the inode has to reveal it.
    """
    old, new = before.split(), now.split()
    if old[:3] == new[:3]:
        return True
    return old[:2] == new[:2] and old[3:4] == new[3:4] and old[4:] != new[4:]


def _digest(entries: object) -> bytes:
    return blake2b(repr(entries).encode(), digest_size=8).digest()


def _list(address: str, path: Path, known: Validators) -> Read | NotModified | Failed:
    found, place, way = [], place_of(path), Way(path)
    with os.scandir(os.fsencode(path)) as entries:
        for entry in entries:
            slash = b"/" if entry.is_dir(follow_symlinks=False) else b""
            is_listed = slash or entry.is_file(follow_symlinks=False)
            if is_listed and not is_clutter(entry.path + slash):
                found.append((entry.name + slash, *_stamp_and_rule(entry, bool(slash), way)))
    if place_of(path) != place:
        return _REPLACED
    found.sort(key=lambda entry: entry[0])
    summary = _digest([(name, stamp, rule.id) for name, stamp, rule in found])
    names, own = _digest([name for name, *_ in found]), way.to_itself()
    validators = replace(place, names=names.hex()).validators(summary.hex())
    before = stored_place(address, known)
    if validators.etag == known.etag and before and before.mount_point == place.mount_point:
        return NotModified(rule=own)
    listed = [Entry(address + quote(name), stamp=stamp, rule=rule) for name, stamp, rule in found]
    fingerprint = int.from_bytes(summary, signed=True)
    return Read(
        address,
        Page(listing=Listing(ListingKind.FOLDER, listed), fingerprint=fingerprint),
        validators,
        rule=own,
    )


def _stamp_and_rule(entry: os.DirEntry[bytes], is_folder: bool, way: Way) -> tuple[str, AccessRule]:
    try:
        status = entry.stat(follow_symlinks=False)
    except OSError as error:  # fetching it will report the error
        return "" if is_folder else "?", unreadable(f"Its mode cannot be read: {error.strerror}.")
    found = way.rights_of(entry.path, status)
    return ("", way.to_folder(found)) if is_folder else (_stamp(status, found), way.to_file(found))


@lru_cache(maxsize=64)
def _date(seconds: int) -> str:
    try:
        return formatdate(seconds, usegmt=True)
    except (ValueError, OverflowError):
        return ""
