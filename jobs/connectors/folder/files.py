"""Listing a folder or reading a file. Symbolic links are not followed, so no crawl escapes."""

import asyncio
import errno
import os
import stat
from dataclasses import replace
from email.utils import formatdate
from functools import cache, lru_cache, partial
from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote

from jobs.connectors.base import denied
from jobs.connectors.folder import threads
from jobs.connectors.folder.lost_mounts import stored_place
from jobs.connectors.folder.mount_points import place_of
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


async def read_address(
    address: str, known: Validators, home: Path, file_types: frozenset[str], limits: Limits
) -> Found:
    future = threads.submit(partial(_read, address, known, home, file_types, limits))
    try:
        return await asyncio.wait_for(asyncio.wrap_future(future), limits.fetch_seconds)
    except TimeoutError:
        limit = f"{limits.fetch_seconds:g} s ({variable('fetch_seconds')})"
        return Failed(f"The file system gave no answer in {limit}.", final=True, of_host=True)


def _read(
    address: str, known: Validators, home: Path, file_types: frozenset[str], limits: Limits
) -> Found:
    path = Path(os.fsdecode(path_from(address)))
    try:
        if Path(os.path.realpath(path)) != path:
            return MISSING
        if path.is_relative_to(_resolved(home)):
            return Absent(Answer.DISALLOWED, "It is crawladmin’s own data, which is never crawled.")
        return (
            _list(address, path, known)
            if address.endswith("/")
            else _open(address, path, known, file_types, limits)
        )
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    except PermissionError as error:
        return denied(f"It cannot be read: {error.strerror}.")
    except OSError as error:
        return Failed(f"It cannot be read: {error.strerror}.")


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


def _open(
    address: str, path: Path, known: Validators, file_types: frozenset[str], limits: Limits
) -> Found:
    if not stat.S_ISREG((status := path.lstat()).st_mode):
        return MISSING
    way = Way(path.parent)
    found = way.rights_of(os.fsencode(path), status)
    stamp, rule = _stamp(status, found), way.to_file(found)
    if _has_the_same_content(known.etag, stamp):
        return NotModified(stamp=stamp, rule=rule)
    validators, file_type = place_of(path).validators(stamp), type_by_ending(address)
    facts = (("content-length", str(status.st_size)), ("last-modified", _date(status.st_mtime)))
    if not needs_reading(address, status.st_size, file_types, limits):
        if not os.access(path, os.R_OK):
            return denied(f"It cannot be read: {os.strerror(errno.EACCES)}.")
        content = Content(address, file_type, b"", "", facts, unread_size=status.st_size)
        return Download(content, validators, rule=rule)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        # The file, or a folder above it, may have been swapped for a link since the check.
        if not os.path.samestat(status, os.fstat(file.fileno())) or path.resolve() != path:
            return _REPLACED
        content = Content(address, file_type, file.read(status.st_size), "", facts)
        return Download(content, validators, rule=rule)


def _date(seconds: float) -> str:
    try:
        return formatdate(seconds, usegmt=True)
    except (ValueError, OverflowError):
        return ""
