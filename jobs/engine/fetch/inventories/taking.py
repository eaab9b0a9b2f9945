"""Listing the folders of a source that has an inventory, and deciding when to take a new one.

A process keeps a crawl's inventories from turn to turn. Another process takes its own.
"""

from asyncio import Lock
from collections import defaultdict
from collections.abc import Hashable
from contextlib import aclosing
from datetime import datetime
from functools import partial
from urllib.parse import unquote

from django.conf import settings

from jobs.blocking import in_a_thread
from jobs.connectors.base import Connector, InventoryPage
from jobs.engine.fetch.inventories.inventory import Inventory
from jobs.engine.fetch.timed_gate import TimedGate
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.shards import folder_and_digits
from jobs.policy.addresses.urls import parent_of
from jobs.policy.common.limits import variable
from jobs.policy.content.results import Failed, Missing, NotModified, Page, Read, Validators
from jobs.store import db_clock

_MOST_JOBS = 16
_SAMPLE = 1000

Inventories = dict[str, Inventory]
"""By start address."""

_kept: dict[int, tuple[Hashable, Inventories]] = {}


def kept_for(job_id: int, crawl: Hashable) -> Inventories:
    """Those that this process has taken in earlier turns of the crawl."""
    earlier, found = _kept.pop(job_id, (None, {}))
    _kept[job_id] = crawl, found if earlier == crawl else {}
    if len(_kept) > _MOST_JOBS:
        del _kept[next(iter(_kept))]
    return _kept[job_id][1]


class InventoryListings:
    def __init__(self, connector: Connector, kept: Inventories | None) -> None:
        """Without `kept` a person is waiting, who gets only the first entries of a folder."""
        self._connector = connector
        self._is_a_sample = kept is None
        self._kept = {} if kept is None else kept
        self._failures: dict[str, tuple[datetime, Failed]] = {}
        self._locks: dict[str, Lock] = defaultdict(Lock)

    async def fetch(
        self, address: str, known: Validators, gate: TimedGate
    ) -> Read | NotModified | Missing | Failed:
        if not (start := self._start_above(address)):
            return Missing("It is in no folder that a start address names.")
        gate.stop_clock()
        async with self._locks[start]:
            inventory = self._kept.get(start)
            if not (inventory and await _serves(inventory, address, known)):
                failed_at, failure = self._failures.get(start, (None, None))
                if failure and failed_at and known.due_at and failed_at >= known.due_at:
                    return failure
                if self._is_a_sample and not folder_and_digits(address)[1]:
                    found = await self._sample(start, address, gate)
                else:
                    found = await self._take(start, known, gate)
                if isinstance(found, Failed):
                    self._failures[start] = db_clock.now(), found
                    return found
                inventory = found
            gate.stop_clock()
            return await self._list(inventory, address, known)

    def _start_above(self, address: str) -> str:
        folder, _ = folder_and_digits(address)
        while folder not in self._connector.context.profile.start_addresses:
            if folder == (folder := parent_of(folder)):
                return ""
        return folder

    async def _sample(self, start: str, folder: str, gate: TimedGate) -> Inventory | Failed:
        """The folder's first entries. A short inventory is read to its end."""
        inventory, seen = Inventory(start, db_clock.now()), 0
        gate.restart_clock()
        async with aclosing(self._connector.inventory(start, "", gate)) as pages:
            async for page in pages:
                if isinstance(page, Failed):
                    return page
                inventory.add(_first_in(unquote(folder.removeprefix(start)), page))
                if (seen := seen + len(page.paths)) >= _SAMPLE and inventory.size:
                    return inventory
                gate.restart_clock()
        inventory.is_complete = True
        return inventory

    async def _take(self, start: str, known: Validators, gate: TimedGate) -> Inventory | Failed:
        """Goes on with an inventory that had to wait for a quota, or begins a new one."""
        inventory = self._kept.pop(start, None)
        if not inventory or inventory.is_complete or _is_older_than_stored(inventory, known):
            inventory = Inventory(start, db_clock.now())
        gate.restart_clock()
        async with aclosing(self._connector.inventory(start, inventory.cursor, gate)) as pages:
            self._keep_if_resumable(inventory, gate)
            async for page in pages:
                self._kept.pop(start, None)
                if isinstance(page, Failed):
                    return page
                inventory.add(page)
                if inventory.size > (most := settings.LIMITS.documents):
                    limit = f"{most:,} documents ({variable('documents')})"
                    return Failed(f"It lists more than {limit}.", final=True)
                gate.restart_clock()
                self._keep_if_resumable(inventory, gate)
        inventory.is_complete = True
        self._kept[start] = inventory
        return inventory

    def _keep_if_resumable(self, inventory: Inventory, gate: TimedGate) -> None:
        gate.may_start_over(bool(inventory.cursor))
        if inventory.cursor:
            self._kept[inventory.start] = inventory

    async def _list(
        self, inventory: Inventory, address: str, known: Validators
    ) -> Read | NotModified | Missing:
        is_start = address == inventory.start
        if is_start and known.etag == inventory.validator:
            del self._kept[address]
            return NotModified(problem=inventory.problem)
        stamp = await in_a_thread(partial(inventory.stamp_of, address))
        if not (stamp or is_start):
            return Missing()
        if stamp and stamp == known.etag:
            return NotModified()
        listing = await in_a_thread(partial(inventory.listing, address))
        listing.complete = inventory.is_complete
        page = Page(listing=listing, fingerprint=digest(stamp))
        return Read(address, page, Validators(inventory.validator if is_start else stamp))


def _first_in(folder: str, page: InventoryPage) -> InventoryPage:
    kept = [n for n, path in enumerate(page.paths) if path.startswith(folder)][:_SAMPLE]
    return page._replace(
        paths=[page.paths[n] for n in kept],
        stamps=[page.stamps[n] for n in kept],
        rules=[page.rules[n] for n in kept if page.rules],
    )


async def _serves(inventory: Inventory, address: str, known: Validators) -> bool:
    """Whether it is as new as the reason for which the listing is due."""
    if not inventory.is_complete or _is_older_than_stored(inventory, known):
        return False
    if known.due_at and inventory.began_at >= known.due_at:
        return True
    if address == inventory.start:
        return False
    return await in_a_thread(partial(inventory.stamp_of, address)) == known.listed


def _is_older_than_stored(inventory: Inventory, known: Validators) -> bool:
    """If so, it may lack documents that another process has listed since, and remove them."""
    return bool(known.checked_at and inventory.began_at < known.checked_at)
