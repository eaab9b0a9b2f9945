"""Leases: one process at a time works on a host or an output, and a dead one is replaced."""

import os
import socket
import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import TypeVar

import psutil
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from jobs.models.fields import Leased

LENGTH = timedelta(seconds=settings.LEASE_SECONDS)
RELEASED = {"lease_token": "", "lease_machine": "", "lease_pid": None, "lease_until": None}

L = TypeVar("L", bound=Leased)


def new_token() -> str:
    return uuid.uuid4().hex


@cache
def machine() -> str:
    """An id for the processes that can see each other's pids.

    The host name alone is not enough, since containers may share one.
    """
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def is_free(row: Leased, now: datetime) -> bool:
    if row.lease_until is None or row.lease_until <= now:
        return True
    return has_died(row.lease_machine, row.lease_pid)


def held(model: type[L], now: datetime) -> QuerySet[L]:
    """The rows with a live lease."""
    return held_by_others_than(dead_holders(model, now), model, now)


def held_by_others_than(pids: list[int], model: type[L], now: datetime) -> QuerySet[L]:
    leased = model._default_manager.filter(lease_until__gt=now)
    return leased.exclude(lease_machine=machine(), lease_pid__among=pids)


def dead_holders(model: type[Leased], now: datetime) -> list[int]:
    """The pids of this machine's dead holders. Each process is checked once, not once a row."""
    leased = model._default_manager.filter(lease_until__gt=now, lease_machine=machine())
    holders = leased.values_list("lease_pid", flat=True).distinct()
    return [pid for pid in holders if pid and not _is_alive(pid)]


def has_died(on_machine: str, pid: int | None) -> bool:
    """Whether the process is known to be dead, which is possible only on this machine."""
    return on_machine == machine() and not _is_alive(pid)


def take(model: type[L], ids: Iterable[int], token: str, now: datetime) -> list[L]:
    """Leases the free rows among `ids`, and returns them.

    If an earlier holder never released a row, the returned instance still has that holder's token.
    """
    with transaction.atomic():
        rows = model._default_manager.select_for_update(skip_locked=True, no_key=True)
        taken = [row for row in rows.filter(pk__in=ids) if is_free(row, now)]
        model._default_manager.filter(pk__in=[row.pk for row in taken]).update(
            lease_token=token,
            lease_machine=machine(),
            lease_pid=os.getpid(),
            lease_until=now + LENGTH,
        )
    for row in taken:
        row.lease_until = now + LENGTH
    return taken


def renew(model: type[Leased], ids: Iterable[int], token: str, now: datetime) -> set[int]:
    """Extends the leases still held under `token`, and returns their ids.

    The rows stay locked until the transaction ends, so no other process can take them meanwhile.
    """
    ours = model._default_manager.filter(pk__in=ids, lease_token=token)
    ours.update(lease_until=now + LENGTH)
    return set(ours.values_list("pk", flat=True))


def release(model: type[Leased], ids: Iterable[int], token: str) -> None:
    model._default_manager.filter(pk__in=ids, lease_token=token).update(**RELEASED)


def abandon(model: type[Leased], ids: Iterable[int], token: str, now: datetime) -> None:
    """Ends the leases as if their holder had died, so that the next holder sees a takeover."""
    model._default_manager.filter(pk__in=ids, lease_token=token).update(lease_until=now)


def _is_alive(pid: int | None) -> bool:
    try:
        return pid is not None and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
