"""Dividing the due hosts among workers: which hosts one worker's turn leases."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from django.conf import settings

from jobs.engine.core import workers
from jobs.engine.core.rulebook import Rulebook
from jobs.engine.fetch.host_slot import HostSlot
from jobs.store import frontier
from jobs.store.frontier import Ready

MOST_HOSTS = 256
# A turn leaves the hosts beyond its fair part to other workers for this long, and then takes them.
_LEFT_SECONDS = 1.5


class HostAllocator:
    """`call_another` wakes another worker. Without it, the turn assumes that it is alone."""

    def __init__(self, call_another: Callable[[], object] | None, now: datetime) -> None:
        self._call_another = call_another
        self._workers = max(workers.serving("fetch", now), 1) if call_another else 1
        self._has_called = False
        self._left_since: dict[int, float] = {}

    def choose(
        self, ready: Sequence[Ready], slots: Collection[HostSlot], book: Rulebook
    ) -> set[int]:
        """Picks the hosts to lease. `ready` holds due queues on hosts that the turn lacks."""
        room = settings.WORKER_CONNECTIONS - sum(slot.connections for slot in slots)
        part, chosen = self._part() if ready else 0, set[int]()
        left, now = {}, time.monotonic()
        for queue in ready:
            if queue.host_id in chosen:
                continue
            rule, held = book.rule_for(queue.origin), len(slots) + len(chosen)
            needed = (rule and rule.connections) or queue.connections
            since = self._left_since.get(queue.host_id, now)
            is_full = held >= MOST_HOSTS or needed > room
            if held and (is_full or (held >= part and now - since < _LEFT_SECONDS)):
                left[queue.host_id] = since
            else:
                chosen.add(queue.host_id)
                room -= needed
        self._left_since = left
        if left and self._call_another and self._workers > 1 and not self._has_called:
            self._has_called = True
            self._call_another()
        return chosen

    def _part(self) -> float:
        if self._workers == 1:
            return math.inf
        return math.ceil(frontier.open_queues().values("host").distinct().count() / self._workers)
