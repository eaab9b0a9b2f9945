"""The time by the database's clock, so that leases, delays and quotas hold between machines.

It is this machine's time plus a measured offset, so asking for it needs no query.
"""

import time
from datetime import datetime, timedelta
from typing import Any

from django.db.backends.signals import connection_created
from django.dispatch import receiver
from django.utils import timezone

_offset = timedelta()


def now() -> datetime:
    return timezone.now() + _offset


def offset() -> float:
    """Seconds by which the database's clock is ahead of this machine's."""
    return _offset.total_seconds()


@receiver(connection_created)
def synchronise(connection: Any, **_: object) -> None:
    """It moves only as far as the answer proves it wrong, so a slow answer does no harm."""
    global _offset
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            asked_at = time.time()
            cursor.execute("SELECT clock_timestamp()")
            told, answered_at = cursor.fetchone()[0].timestamp(), time.time()
        _offset = timedelta(seconds=min(max(offset(), told - answered_at), told - asked_at))
