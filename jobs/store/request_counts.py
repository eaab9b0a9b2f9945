"""Counting each client's requests in a minute, across all web processes.

A keyed hash of the client and the minute chooses one of a fixed number of counters. So no address
is stored, and no number of clients makes the store grow. Two clients seldom share a counter, and
then only for that minute.

On PostgreSQL the counters are rows. With SQLite they are a file beside the database, because a
search must not wait for the database's one writer.
"""

import fcntl
import os
import struct

from django.conf import settings
from django.utils.crypto import salted_hmac

from jobs.store import bulk

_COUNTER = struct.Struct("<QQ")  # its minute, and the requests in that minute


def add(client: str, minute: int) -> int:
    """Counts one request, and returns how many the client has made in that minute."""
    slot = int.from_bytes(salted_hmac("request counts", f"{minute} {client}").digest()[:2])
    return _add_in_file(slot, minute) if bulk.is_sqlite() else _add_in_table(slot, minute)


def _add_in_table(slot: int, minute: int) -> int:
    ((requests,),) = bulk.query(
        "INSERT INTO jobs_requestcount AS c (slot, minute, requests) VALUES (%s, %s, 1) "
        "ON CONFLICT (slot) DO UPDATE SET minute = excluded.minute, requests = "
        "CASE WHEN c.minute = excluded.minute THEN c.requests + 1 ELSE 1 END RETURNING requests",
        *(slot, minute),
    )
    return int(requests)


def _add_in_file(slot: int, minute: int) -> int:
    file = os.open(settings.HOME / "request-counts", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(file, fcntl.LOCK_EX)
        place = slot * _COUNTER.size
        stored = os.pread(file, _COUNTER.size, place).ljust(_COUNTER.size, b"\0")
        stored_minute, requests = _COUNTER.unpack(stored)
        requests = requests + 1 if stored_minute == minute else 1
        os.pwrite(file, _COUNTER.pack(minute, requests), place)
        return int(requests)
    finally:
        os.close(file)
