"""Listing a folder or reading a file. Symbolic links are not followed, so no crawl escapes."""

import asyncio
import os
import stat
from dataclasses import replace
from email.utils import formatdate
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote

from jobs.connectors.folder import threads
from jobs.connectors.folder.clutter import is_clutter
from jobs.connectors.folder.lost_mounts import stored_place
from jobs.connectors.folder.mount_points import place_of
from jobs.connectors.folder.paths import address_of, path_from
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
from jobs.policy.scope.file_types import not_listed, type_by_ending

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


async def read_address(address: str, known: Validators, home: Path, limits: Limits) -> Found:
    future = threads.submit(partial(_read, address, known, home, limits))
    try:
        return await asyncio.wait_for(asyncio.wrap_future(future), limits.fetch_seconds)
    except TimeoutError:
        limit = f"{limits.fetch_seconds:g} s ({variable('fetch_seconds')})"
        return Failed(f"The file system gave no answer in {limit}.", final=True, of_host=True)


def _read(address: str, known: Validators, home: Path, limits: Limits) -> Found:
    path = Path(os.fsdecode(path_from(address)))
    try:
        if Path(os.path.realpath(path)) != path:
            return MISSING
        if path.is_relative_to(_resolved(home)):
            return Absent(Answer.DISALLOWED, "It is crawladmin’s own data, which is never crawled.")
        return (
            _list(address, path, known)
            if address.endswith("/")
            else _open(address, path, known, limits)
        )
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    except OSError as error:
        return Failed(
            f"It cannot be read: {error.strerror}.", final=isinstance(error, PermissionError)
        )


@cache
def _resolved(home: Path) -> Path:
    return home.resolve()


def _stamp(status: os.stat_result) -> str:
    """A file's validator. The ctime reveals a replacement with the same size and mtime."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _digest(entries: object) -> bytes:
    return blake2b(repr(entries).encode(), digest_size=8).digest()


def _list(address: str, path: Path, known: Validators) -> Read | NotModified | Failed:
    found, place = [], place_of(path)
    with os.scandir(os.fsencode(path)) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not is_clutter(entry.path + b"/"):
                    found.append((entry.name + b"/", ""))
            elif entry.is_file(follow_symlinks=False) and not is_clutter(entry.path):
                try:
                    found.append((entry.name, _stamp(entry.stat(follow_symlinks=False))))
                except OSError:  # fetching the file will report the error
                    found.append((entry.name, "?"))
    if place_of(path) != place:
        return _REPLACED
    found.sort()
    summary, names = _digest(found), _digest([name for name, _ in found])
    validators = replace(place, names=names.hex()).validators(summary.hex())
    before = stored_place(address, known)
    if validators.etag == known.etag and before and before.mount_point == place.mount_point:
        return NotModified()
    listed = [Entry(address + quote(name), stamp=stamp) for name, stamp in found]
    fingerprint = int.from_bytes(summary, signed=True)
    return Read(
        address,
        Page(listing=Listing(ListingKind.FOLDER, listed), fingerprint=fingerprint),
        validators,
    )


def _open(address: str, path: Path, known: Validators, limits: Limits) -> Found:
    if not stat.S_ISREG((status := path.lstat()).st_mode):
        return MISSING
    if (stamp := _stamp(status)) == known.etag:
        return NotModified()
    validators, file_type = place_of(path).validators(stamp), type_by_ending(address)
    if status.st_size > limits.body_bytes:
        if not file_type:
            return Absent(Answer.OTHER_TYPE, not_listed(""), validators)
        limit = f"{limits.body_mb:g} MB ({variable('body_mb')})"
        return Failed(f"The file is larger than {limit}.", final=True)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        # The file, or a folder above it, may have been swapped for a link since the check.
        if not os.path.samestat(status, os.fstat(file.fileno())) or path.resolve() != path:
            return _REPLACED
        facts = (("content-length", str(status.st_size)), ("last-modified", _date(status.st_mtime)))
        return Download(
            Content(address, file_type, file.read(status.st_size), "", facts), validators
        )


def _date(seconds: float) -> str:
    try:
        return formatdate(seconds, usegmt=True)
    except (ValueError, OverflowError):
        return ""
