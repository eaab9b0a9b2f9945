"""Dividing the due hosts among workers: which hosts one worker's turn leases."""

import math
import time
from collections.abc import Collection, Sequence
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
    """Without `has_peers`, the turn assumes that no other worker would take a host."""

    def __init__(self, has_peers: bool, now: datetime) -> None:
        self._workers = max(workers.serving("fetch", now), 1) if has_peers else 1
        self._has_asked = False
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
        return chosen

    def take_need_for_peer(self) -> bool:
        """Whether hosts were left for another worker, which should be woken. True once a turn."""
        is_needed = bool(self._left_since) and self._workers > 1 and not self._has_asked
        self._has_asked |= is_needed
        return is_needed

    def _part(self) -> float:
        if self._workers == 1:
            return math.inf
        return math.ceil(frontier.open_queues().values("host").distinct().count() / self._workers)
