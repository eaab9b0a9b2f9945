"""Enforcing hourly quotas during a turn, by reserving fetches before they are made.

A request starts only when its charge is committed to the database. To avoid a transaction for each
request, a turn reserves several fetches for a few seconds, and gives back those it has not used.
Requests only count reservations down in memory. The turn uses the database in `keep_up`.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from jobs.models import QuotaCharge
from jobs.policy.politeness.quotas import Line, QuotaIndex, free_at
from jobs.policy.politeness.rate_limit import NEVER
from jobs.store import db_clock, quota_charges

_RESERVED_FOR = timedelta(seconds=5)
_FIRST_RESERVATION = 16


class UsedUp(NamedTuple):
    line: Line
    until: datetime

    @property
    def waits_for(self) -> str:
        never = ", which allows no fetches" if self.until == NEVER else ""
        return f"the quota of {self.line.site}{never}"


@dataclass
class _Reservation:
    charge: QuotaCharge
    closes_at: datetime
    last_used_at: datetime
    used: int = 0
    under_way: int = 0

    def is_open(self, now: datetime) -> bool:
        return self.used < self.charge.fetches and now < self.closes_at


class QuotaReservations:
    def __init__(self, quotas: QuotaIndex, needs_attention: asyncio.Event) -> None:
        self.quotas = quotas
        self.used_up: dict[int, UsedUp] = {}
        self._latest: dict[int, _Reservation] = {}
        self._unsettled: list[_Reservation] = []
        self._waiting: Counter[int] = Counter()
        self._answered = asyncio.Event()
        self._needs_attention = needs_attention

    def obstacle(self, lines: Sequence[Line]) -> UsedUp | None:
        """Of these quotas, the used-up one that comes free last, or None if all have room."""
        found = (self.used_up[line.key] for line in lines if line.key in self.used_up)
        return max(found, key=lambda used_up: used_up.until, default=None)

    async def has(self, lines: Sequence[Line]) -> bool:
        """True if every quota has a fetch reserved.

        Otherwise it waits for the turn to try reserving, and returns False. Then ask again.
        """
        now = db_clock.now()
        keys = (line.key for line in lines)
        lacking = [k for k in keys if k not in self._latest or not self._latest[k].is_open(now)]
        if self.obstacle(lines):
            await asyncio.sleep(0.05)
        elif lacking:
            self._waiting.update(lacking)
            self._needs_attention.set()
            await self._answered.wait()
        else:
            return True
        return False

    @contextmanager
    def using(self, lines: Sequence[Line]) -> Iterator[None]:
        """Spends a reserved fetch on one request. Enter it right after `has` returned True."""
        reservations = [self._latest[line.key] for line in lines]
        for reservation in reservations:
            reservation.used += 1
            reservation.under_way += 1
        try:
            yield
        finally:
            for reservation in reservations:
                reservation.under_way -= 1
                reservation.last_used_at = db_clock.now()

    def keep_up(self, now: datetime) -> bool:
        """Settles finished reservations, and makes those asked for. True if a quota came free."""
        done = [r for r in self._unsettled if not (r.is_open(now) or r.under_way)]
        self._settle(done)
        before = set(self.used_up)
        self.used_up = {key: found for key, found in self.used_up.items() if found.until > now}
        refused = self._reserve(now) if self._waiting else set()
        self._look_at(refused | ({r.charge.key for r in done} & self.used_up.keys()), now)
        return not before <= self.used_up.keys()

    def follow(self, quotas: QuotaIndex, now: datetime) -> None:
        """Switches to edited quotas. Reservations made under the old ones start no request."""
        self.quotas, self.used_up = quotas, {}
        for reservation in self._unsettled:
            reservation.closes_at = now

    def forget(self) -> None:
        """Drops the reservations unsettled. They stay charged in full, as after a crash."""
        self._unsettled.clear()

    def close(self) -> None:
        """Gives back the unused fetches. Call it only when no request is under way."""
        self._settle(list(self._unsettled))
        self._latest.clear()

    def _settle(self, done: list[_Reservation]) -> None:
        quota_charges.settle(
            [QuotaCharge(pk=r.charge.pk, at=r.last_used_at, fetches=r.used) for r in done]
        )
        for reservation in done:
            self._unsettled.remove(reservation)

    def _reserve(self, now: datetime) -> set[int]:
        """Reserves fetches for the waiting requests. Returns the keys of quotas with no room."""
        demands = {}
        for key, waiting in self._waiting.items():
            last = self._latest[key].used if key in self._latest else 0
            demands[key] = quota_charges.QuotaDemand(waiting, max(_FIRST_RESERVATION, 4 * last))
        closes_at = now + _RESERVED_FOR
        latest_arrival = closes_at + timedelta(seconds=settings.LIMITS.fetch_seconds)
        for charge in quota_charges.reserve(demands, latest_arrival, now):
            self._latest[charge.key] = reservation = _Reservation(charge, closes_at, now)
            self._unsettled.append(reservation)
            del demands[charge.key]
        self._waiting.clear()
        self._answered.set()
        self._answered = asyncio.Event()
        return set(demands)

    def _look_at(self, keys: set[int], now: datetime) -> None:
        recent = quota_charges.recent(keys, now) if keys else {}
        for key in keys & self.quotas.by_key.keys():
            line = self.quotas.by_key[key]
            until = free_at(line.per_hour or 0, recent[key], now) or NEVER
            if line.per_hour and any(charge.at > now for charge in recent[key]):
                until = min(until, now + _RESERVED_FOR)  # an open reservation may give fetches back
            self.used_up[key] = UsedUp(line, until)
