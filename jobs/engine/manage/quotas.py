"""Editing hourly quotas, counting the addresses they match, and reporting their usage."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum

from jobs.engine.core import rulebook
from jobs.models import Document, Host, Job, Quota, QuotaCharge, RulebookState
from jobs.policy.addresses.urls import origin_of
from jobs.policy.politeness.quotas import HOUR, Line, free_at
from jobs.store import bulk, census, db_clock, keyset, quota_charges

_ADDRESSES_A_STEP = 5000
# Counting matches reads every address, so the rest between two counts grows with their number.
_ADDRESSES_FOR_A_SECONDS_REST = 5000
_MOST_HOSTS = 1000
_MOST_TOLD = 5


class QuotaChanges(NamedTuple):
    """`changed`: each line as it was, and as it will be."""

    added: list[Line]
    changed: list[tuple[Line, Line]]
    removed: list[Line]

    def __str__(self) -> str:
        counts = (f"{len(lines):,} {what}" for what, lines in self._asdict().items() if lines)
        return ", ".join(counts) or "no change"


def changes_for(lines: Sequence[Line], replace: bool) -> QuotaChanges:
    """What saving `lines` would change. With `replace`, quotas not among them are removed."""
    stored = {quota.key: quota.line for quota in Quota.objects.all()}
    added = [line for line in lines if line.key not in stored]
    pairs = [(stored.pop(line.key), line) for line in lines if line.key in stored]
    changed = [(old, new) for old, new in pairs if old.per_hour != new.per_hour]
    return QuotaChanges(added, changed, list(stored.values()) if replace else [])


def save_list(lines: Sequence[Line], replace: bool, now: datetime) -> QuotaChanges:
    """Saves a list of quotas.

    A new line that replaces another for the same server inherits the last hour's fetches.
    """
    with rulebook.changing(now) as state:
        changes = changes_for(lines, replace)
        ids = dict(Quota.objects.select_for_update(no_key=True).values_list("key", "id"))
        Quota.objects.filter(key__among=[line.key for line in changes.removed]).delete()
        bulk.update(
            Quota, ["per_hour"], [(new.per_hour, ids[new.key]) for _, new in changes.changed]
        )
        bulk.insert(Quota, [*Line._fields, "matches"], [(*line, 0) for line in changes.added])
        QuotaCharge.objects.filter(at__lte=now - HOUR).delete()
        used = quota_charges.used([line.key for line in changes.removed], now)
        busiest = {
            old.name: old for old in sorted(changes.removed, key=lambda old: used.get(old.key, 0))
        }
        for line in changes.added:
            if (old := busiest.get(line.name)) and line.name and used.get(old.key):
                quota_charges.hand_down(old.key, line.key, now)
        _count_anew(state)
    return changes


def save(line: Line, now: datetime, instead_of: Quota | None = None) -> None:
    """Saves one quota. If its site was edited, it keeps the fetches of the last hour."""
    with rulebook.changing(now) as state:
        if instead_of and instead_of.key != line.key:
            Quota.objects.filter(pk=instead_of.pk).delete()
            quota_charges.hand_down(instead_of.key, line.key, now)
        Quota.objects.update_or_create(key=line.key, defaults=line._asdict())
        _count_anew(state)


def delete(quota: Quota, now: datetime) -> None:
    with rulebook.changing(now):
        Quota.objects.filter(pk=quota.pk).delete()


def count_again() -> None:
    with transaction.atomic():
        if state := RulebookState.objects.select_for_update().first():
            _count_anew(state)
            state.save()


def _count_anew(state: RulebookState) -> None:
    state.count_cursor, state.counted_at = 0, None


def addresses_changed(now: datetime) -> None:
    """Schedules a new count of the quotas' matches. Never call this under a job's lock."""
    state = RulebookState.objects.filter(count_due_at=None)
    if rulebook.current().quotas.by_key and (seen := state.first()):
        known = Job.objects.aggregate(all=Sum("known"))["all"] or 0
        rest = timedelta(seconds=known / _ADDRESSES_FOR_A_SECONDS_REST)
        state.update(count_due_at=min(seen.counted_at or now, now) + rest)
        count_matches(0)


def counting() -> QuerySet[RulebookState]:
    """The rulebook's row, if quotas were edited and their matches are not counted yet."""
    return RulebookState.objects.filter(count_cursor__isnull=False, counted_at=None)


def to_count(now: datetime) -> QuerySet[RulebookState]:
    """The rulebook's row, if a count of the quotas' matches is under way or due."""
    return RulebookState.objects.filter(Q(count_cursor__isnull=False) | Q(count_due_at__lte=now))


def count_matches(seconds: float) -> bool:
    """Goes on counting the known addresses that each line matches. True if more are left."""
    deadline = time.monotonic() + seconds
    while (more := _count_some()) and time.monotonic() < deadline:
        pass
    return more


def _count_some() -> bool:
    now = db_clock.now()
    if (seen := to_count(now).first()) is None:
        return False
    if (cursor := seen.count_cursor) is None:
        to_count(now).filter(count_cursor=None).update(count_cursor=(cursor := 0))
    if not cursor:  # A count begins. Addresses that come or go from now on will schedule another.
        RulebookState.objects.filter(count_cursor=0).update(count_due_at=None)
    index, everything = rulebook.current().quotas, Document.objects.all()
    chunk = keyset.after(everything, cursor)[: _ADDRESSES_A_STEP if index.by_key else 0]
    rows = list(chunk.values_list("id", "address"))
    sums = Counter(line.key for _, address in rows for line in index.matching(address))
    sums.update(dict(seen.count_sums) if cursor else {})
    # The filter matches nothing if another process has counted on, or the quotas were edited.
    state = RulebookState.objects.filter(revision=seen.revision, count_cursor=cursor)
    if len(rows) == _ADDRESSES_A_STEP:
        state.update(count_cursor=rows[-1][0], count_sums=list(sums.items()))
        return True
    with transaction.atomic():
        if not state.update(count_cursor=None, count_sums=[], counted_at=now):
            return True
        stored = Quota.objects.select_for_update(no_key=True).values_list("key", "matches", "id")
        bulk.update(Quota, ["matches"], [(sums[k], pk) for k, old, pk in stored if sums[k] != old])
    if seen.counted_at is None:
        _count_waiting_anew(now)
    return False


def _count_waiting_anew(now: datetime) -> None:
    """Asks for a census of each crawling job, to count what waits for the new quotas.

    A job that is paused or waiting would take no census by itself.
    """
    uncounted = Job.objects.filter(census_due_at=None).exclude(crawl=None)
    for pk in list(uncounted.values_list("pk", flat=True)):
        uncounted.filter(pk=pk).update(census_due_at=now)


def waiting_in(job_id: int, hosts: Mapping[int, Counter[str]], now: datetime) -> dict[int, int]:
    """For a census: how many due documents fall under each quota. `hosts`: counts by host."""
    if not (index := rulebook.current().quotas).by_key:
        return {}
    waiting: Counter[int] = Counter()
    due = [pk for pk, counts in hosts.items() if counts["due"]]
    for pk, origin in Host.objects.filter(id__among=due).values_list("id", "origin"):
        waiting.update({line.key: hosts[pk]["due"] for line in index.covering(origin)})
    return waiting | Counter(census.held_up(job_id, now))


class QuotaUsage(NamedTuple):
    """`free_at` is None if no fetch is ever allowed."""

    quota: Quota
    used: int
    waiting: int
    is_free: bool
    free_at: datetime | None

    @property
    def known(self) -> int:
        """The addresses under the quota, including waiting ones that the last count missed."""
        return max(self.quota.matches, self.waiting)


def usages(quotas: Sequence[Quota], now: datetime) -> list[QuotaUsage]:
    if not quotas:
        return []
    used = quota_charges.used([quota.key for quota in quotas], now)
    full = {q.key for q in quotas if used.get(q.key, 0) >= (q.per_hour or 0)}
    recent = quota_charges.recent(full, now)
    waiting: Counter[int] = Counter()
    crawling = Job.objects.exclude(crawl=None).values_list(F("census__quotas"), flat=True)
    for pairs in crawling:
        waiting.update(dict(pairs or ()))
    return [
        QuotaUsage(
            quota,
            used.get(quota.key, 0),
            waiting[quota.key] if quota.per_hour is not None else 0,
            quota.key not in full,
            free_at(quota.per_hour or 0, recent[quota.key], now),
        )
        for quota in quotas
    ]


def holding_up(job: Job, now: datetime) -> list[tuple[QuotaUsage, int]]:
    """The used-up quotas that most of the job's documents wait for, each with how many do."""
    waiting = Counter(dict(job.census.get("quotas", ()) if job.crawl_id else ()))
    keys = [key for key, _ in waiting.most_common(_MOST_TOLD)]
    found = Quota.objects.filter(key__among=keys).exclude(per_hour=None) if keys else ()
    return [(s, waiting[s.quota.key]) for s in usages(list(found), now) if not s.is_free]


def of_address(address: str, now: datetime) -> list[QuotaUsage]:
    keys = [line.key for line in rulebook.current().quotas.matching(address)]
    return usages(list(Quota.objects.filter(key__among=keys)) if keys else [], now)


def touching(job: Job) -> list[Line]:
    """The quotas of the hosts that the job starts at or has documents on."""
    starts = job.source.start_addresses.values_list("address", flat=True)[:_MOST_HOSTS]
    hosts = job.host_counts.order_by("host").values_list("host__origin", flat=True)[:_MOST_HOSTS]
    return rulebook.current().quotas.touching({*map(origin_of, starts), *hosts})
