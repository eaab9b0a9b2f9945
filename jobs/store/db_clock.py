"""The time by the database's clock, so that leases, delays and quotas hold between machines.

It is this machine's time plus a measured offset, so asking for it needs no query. If this
machine's clock is set, the offset makes up for that at once.
"""

import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.backends.signals import connection_created
from django.dispatch import receiver
from django.utils import timezone

# Unlike `time.monotonic`, CLOCK_BOOTTIME keeps counting while the machine is suspended.
_STEADY_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_LEAST_STEP_SECONDS = 0.5


class _Measurement(NamedTuple):
    offset: float
    booted_at: float


_measured: _Measurement | None = None


def now() -> datetime:
    return timezone.now() + timedelta(seconds=offset()) if _measured else timezone.now()


def offset() -> float:
    """Seconds by which the database's clock is ahead of this machine's."""
    if (measured := _measured) is None:
        return 0.0
    step = _booted_at() - measured.booted_at
    return measured.offset - step if abs(step) > _LEAST_STEP_SECONDS else measured.offset


def _booted_at() -> float:
    """The boot time by this machine's clock. It changes only when that clock is set."""
    return time.time() - time.clock_gettime(_STEADY_CLOCK)


@receiver(connection_created)
def synchronise(connection: Any, **_: object) -> None:
    """Measures the offset from PostgreSQL's clock.

    The offset moves only as far as the answer proves it wrong, so a slow answer does no harm.
    """
    global _measured
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            asked_at = time.time()
            cursor.execute("SELECT clock_timestamp()")
            told, answered_at = cursor.fetchone()[0].timestamp(), time.time()
        found = min(max(offset(), told - answered_at), told - asked_at)
        _measured = _Measurement(found, _booted_at())
