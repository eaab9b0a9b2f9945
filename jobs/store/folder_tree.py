"""Reading a source's map for one reader. Folders and counts cover only what that reader may see."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Substr

from jobs.models import FolderCount
from jobs.policy.addresses.folders import folder_name
from jobs.store import folder_counts
from jobs.store.address_filter import holding
from jobs.store.folder_counts import key_of
from jobs.store.trimming import Trimming

_SHOWN = ("known", "indexed", "failed", "excluded", "copies")


class Branch(NamedTuple):
    """A folder or a host, with the counts of all addresses in and below it."""

    address: str
    known: int
    indexed: int
    failed: int
    excluded: int
    copies: int
    has_subfolders: bool

    @property
    def key(self) -> int:
        return key_of(self.address)

    @property
    def name(self) -> str:
        return folder_name(self.address)


class FolderTree:
    def __init__(self, job_id: int, visible: Trimming) -> None:
        self._job_id, self._visible = job_id, visible

    @cached_property
    def is_withheld(self) -> bool:
        """A loss of access holds at once, so counts from before one are shown to few."""
        sees_all = self._visible.sees_all_of(self._job_id)
        return not sees_all and folder_counts.has_unmarked(self._job_id)

    @cached_property
    def _rows(self) -> QuerySet[FolderCount]:
        # Even who sees all of the job's documents now may not have seen all that were counted.
        rows = folder_counts.of_job(self._job_id).filter(self._visible.condition(), known__gt=0)
        return rows.none() if self.is_withheld else rows

    def branches(self, addresses: Collection[str]) -> list[Branch]:
        """Those of these folders that exist."""
        if not addresses:
            return []
        found = self._rows.filter(key__among=[key_of(address) for address in addresses])
        below = Exists(self._rows.filter(parent=OuterRef("key")))
        totals: dict[str, list[int]] = {}
        parents = set()
        for address, has_subfolders, *counts in found.values_list("address", below, *_SHOWN):
            so_far = totals.get(address, [0] * len(counts))
            totals[address] = [a + b for a, b in zip(so_far, counts, strict=True)]
            parents |= {address} if has_subfolders else set()
        return [Branch._make((a, *totals[a], a in parents)) for a in addresses if a in totals]

    def branch(self, address: str) -> Branch | None:
        return next(iter(self.branches([address])), None)

    def subfolders(
        self, folder: str, size: int, start: str = "", part: str = ""
    ) -> tuple[list[Branch], str]:
        """One page by name, from the name `start`, and the next page's `start` if there is one.

        The hosts are the subfolders of "". With `part`, only names that hold it are listed.
        """
        found = self._rows.filter(parent=key_of(folder), address__gte=folder + start)
        if part:
            found = found.alias(name=Substr("address", len(folder) + 1))
            found = found.filter(holding(part, "name"))
        names = found.order_by("address").values_list("address", flat=True).distinct()
        addresses = list(names[: size + 1])
        following = addresses[size].removeprefix(folder) if addresses[size:] else ""
        return self.branches(addresses[:size]), following

    def hosts_like(self, name: str) -> list[str]:
        found = self._rows.filter(parent=folder_counts.TOP, address__contains=name)
        return list(found.values_list("address", flat=True).distinct())
