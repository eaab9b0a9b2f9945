"""Counting a job's documents by folder, one stretch of ids at a time."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from operator import add
from typing import Any, TypeAlias

from django.db.models import BooleanField, Count, ExpressionWrapper, F, Q, QuerySet, Sum
from django.db.models.functions import Length

from jobs.models import CountedStretch, Document, FolderCount, FolderMap
from jobs.models.document import State
from jobs.policy.access.rules import REFUSED
from jobs.policy.addresses.folders import FolderChange, folder_above, folder_holding, most_telling
from jobs.policy.addresses.identity import digest
from jobs.store import bulk

STRETCH = 2048
TOP = 0
COUNTS = ("known", "indexed", "failed", "excluded", "copies", "documents")
MOST_CHANGES = 10

_PRIME = 2**31 - 1
_SCATTERED = F("id") % _PRIME * 1_103_515_245 % _PRIME
# Tells one set of documents from another, by their ids alone.
MARK = Sum(_SCATTERED * (_SCATTERED % 65_521) % _PRIME)
_IS_COPY = ExpressionWrapper(Q(copy_of__isnull=False), BooleanField())
_CHUNK = 5000

# By a folder's address and an access rule, the numbers for COUNTS.
Tallies: TypeAlias = dict[tuple[str, int], list[int]]


def _documents(job_id: int) -> QuerySet[Document]:
    return Document.objects.filter(job_id=job_id)


def _stretches(job_id: int) -> QuerySet[CountedStretch]:
    return CountedStretch.objects.filter(job_id=job_id)


def of_job(job_id: int) -> QuerySet[FolderCount]:
    return FolderCount.objects.filter(job_id=job_id)


def key_of(folder: str) -> int:
    return digest(folder) if folder else TOP


def mark_of_job(job_id: int, by_state: Iterable[tuple[Any, ...]]) -> str:
    """Changes when any count does. `by_state`: the count and the MARK of each state's documents."""
    found = _documents(job_id)
    copies = found.filter(copy_of__isnull=False).aggregate(mark=MARK)
    staying = found.filter(state__in=[State.FAILED, State.HELD], indexed=True).aggregate(mark=MARK)
    return str(digest(repr([list(by_state), copies, staying])))


def unmark(job_id: int, ids: Collection[int], now: datetime) -> None:
    """For documents that have got another address or access rule. Call it under the job's lock."""
    if ids and _stretches(job_id).filter(number__among={n // STRETCH for n in ids}).update(mark=""):
        FolderMap.objects.filter(pk=job_id).update(is_stale=True, due_at=now)


def unmark_all(job_id: int, now: datetime) -> None:
    """For when addresses were rewritten in bulk. No folder counts as grown or shrunk by that."""
    _stretches(job_id).update(mark="")
    FolderMap.objects.filter(pk=job_id).update(
        is_stale=True, cursor=None, due_at=now, tells_growth=False
    )


def has_unmarked(job_id: int) -> bool:
    return _stretches(job_id).filter(mark="").exists()


def count_next(job_id: int, first: int, period: int) -> int | None:
    """Brings some stretches up to date, from the `first`. Returns the next one, if there is any."""
    found = _documents(job_id).filter(id__gte=first * STRETCH)
    stored = _stretches(job_id).filter(number__gte=first)
    ahead = 2 * STRETCH
    edges = [
        *(pk // STRETCH for pk in found.order_by("id").values_list("id", flat=True)[ahead:][:1]),
        *stored.order_by("number").values_list("number", flat=True)[8:9],
    ]
    if (end := min(edges, default=None)) is not None:
        found, stored = found.filter(id__lt=end * STRETCH), stored.filter(number__lt=end)
    marks, before = _marks(found), dict(stored.values_list("number", "mark"))
    if changed := [n for n in marks.keys() | before.keys() if marks.get(n) != before.get(n)]:
        _count_again(job_id, {number: marks.get(number) for number in changed}, period)
    return end


def _marks(found: QuerySet[Document]) -> dict[int, str]:
    rows = (
        found.values_list(F("id") / STRETCH, "state", "indexed", _IS_COPY)
        .annotate(n=Count("*"), mark=MARK, letters=Sum(Length("address")))
        .order_by()
    )
    groups = defaultdict(list)
    for number, *group in rows:
        groups[number].append(group)
    return {number: str(digest(repr(sorted(own)))) for number, own in groups.items()}


def _count_again(job_id: int, marks: Mapping[int, str | None], period: int) -> None:
    """A stretch that has no document any more has no mark."""
    steps: Tallies = {}
    replaced = _stretches(job_id).filter(number__among=marks)
    for packed in replaced.values_list("packed_counts", flat=True):
        for folder, rule_id, *counts in json.loads(zlib.decompress(packed)):
            _add(steps, (folder, rule_id), [-count for count in counts])
    replaced.delete()
    stretches = []
    for number, mark in marks.items():
        if mark:
            tallies = _tallies(job_id, number)
            for place, counts in tallies.items():
                _add(steps, place, counts)
            rows = json.dumps([[*place, *counts] for place, counts in tallies.items()]).encode()
            stretches.append(
                CountedStretch(
                    job_id=job_id, number=number, mark=mark, packed_counts=zlib.compress(rows)
                )
            )
    CountedStretch.objects.bulk_create(stretches)
    _apply(job_id, _with_folders_above(steps), period)


def _add(tallies: Tallies, place: tuple[str, int], counts: list[int]) -> None:
    tallies[place] = list(map(add, tallies[place], counts)) if place in tallies else counts


def _tallies(job_id: int, number: int) -> Tallies:
    """Each document counts in its own folder only."""
    rows = _documents(job_id).filter(id__gte=number * STRETCH, id__lt=(number + 1) * STRETCH)
    columns = rows.values_list("address", "rule_id", "state", "indexed", "copy_of")
    kinds = Counter(
        (folder_holding(address), rule_id, state, indexed, copy_of is not None)
        for address, rule_id, state, indexed, copy_of in columns
    )
    tallies: Tallies = {}
    for (folder, rule_id, state, indexed, is_copy), count in kinds.items():
        states = (state == one for one in (State.INDEXED, State.FAILED, State.OUT_OF_SCOPE))
        fits = (True, *states, is_copy and state == State.SKIPPED, indexed)
        _add(tallies, (folder, rule_id), [count if fit else 0 for fit in fits])
    return tallies


def _with_folders_above(steps: Tallies) -> Tallies:
    whole: Tallies = {}
    level = {place: counts for place, counts in steps.items() if any(counts)}
    while level:
        above: Tallies = {}
        for (folder, rule_id), counts in level.items():
            _add(whole, (folder, rule_id), counts)
            if parent := folder_above(folder):
                _add(above, (parent, rule_id), counts)
        level = above
    return whole


def _apply(job_id: int, steps: Tallies, period: int) -> None:
    table = FolderCount._meta.db_table
    sums = ", ".join(f'"{name}" = {table}."{name}" + excluded."{name}"' for name in COUNTS)
    so_far = f"CASE WHEN {table}.period = excluded.period THEN {table}.growth ELSE 0 END"
    bulk.insert(
        FolderCount,
        ["job", "key", "parent", "address", "rule_id", "period", "growth", *COUNTS],
        [
            (job_id, key_of(at), key_of(folder_above(at)), at, rule_id, period, counts[-1], *counts)
            for (at, rule_id), counts in steps.items()
            if any(counts)
        ],
        on_conflict=f"(job_id, key, rule_id) DO UPDATE SET {sums}, "
        f"growth = {so_far} + excluded.growth, period = excluded.period",
    )


def _changed(job_id: int, period: int) -> QuerySet[FolderCount]:
    return of_job(job_id).filter(period=period).exclude(growth=0)


def changes_in(job_id: int, period: int) -> list[FolderChange]:
    """The folders that grew most, and then those that shrank most."""
    grown = _changed(job_id, period).values_list("address").annotate(by=Sum("growth"))
    told = []
    for rows in (
        grown.filter(by__gt=0).order_by("-by", "address"),
        grown.filter(by__lt=0).order_by("by", "address"),
    ):
        growth = dict(rows[: 30 * MOST_CHANGES])
        theirs = of_job(job_id).filter(key__among=[*map(key_of, growth)]).values_list("address")
        totals = theirs.annotate(Sum("documents")) if growth else ()
        changes = [FolderChange(folder, now - growth[folder], now) for folder, now in totals]
        told += most_telling(changes, MOST_CHANGES)
    return told


def counts_refused(job_id: int) -> bool:
    """Whether a refused document is counted, or has been since the last summary."""
    return of_job(job_id).filter(parent=TOP, rule_id=REFUSED).exists()


def delete_some(found: QuerySet[FolderCount]) -> bool:
    """False if there were none."""
    if ids := list(found.values_list("id", flat=True)[:_CHUNK]):
        FolderCount.objects.filter(id__among=ids).delete()
    return bool(ids)
