"""Quota charges: the stored count of fetches against each hourly quota."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet, Sum

from jobs.models import Quota, QuotaCharge
from jobs.policy.politeness.quotas import HOUR, Charge, to_reserve
from jobs.store import bulk


class QuotaDemand(NamedTuple):
    waiting: int
    wanted: int


def _of(keys: Collection[int], now: datetime) -> QuerySet[QuotaCharge]:
    return QuotaCharge.objects.filter(key__among=keys, at__gt=now - HOUR)


def used(keys: Collection[int], now: datetime) -> dict[int, int]:
    return dict(_of(keys, now).values_list("key").annotate(used=Sum("fetches")))


def recent(keys: Collection[int], now: datetime) -> dict[int, list[Charge]]:
    found = defaultdict(list)
    for key, at, fetches in _of(keys, now).values_list("key", "at", "fetches"):
        found[key].append(Charge(at, fetches))
    return found


def reserve(demands: Mapping[int, QuotaDemand], at: datetime, now: datetime) -> list[QuotaCharge]:
    """Charges each quota in `demands` that has room. The charges are committed on return."""
    with transaction.atomic():
        quotas = Quota.objects.select_for_update(no_key=True).filter(key__among=demands)
        limits = list(quotas.order_by("id").values_list("key", "per_hour"))
        QuotaCharge.objects.filter(key__among=demands, at__lte=now - HOUR).delete()
        spent = used(demands, now)
        return QuotaCharge.objects.bulk_create(
            QuotaCharge(key=key, at=at, fetches=fetches)
            for key, per_hour in limits
            if (fetches := to_reserve((per_hour or 0) - spent.get(key, 0), *demands[key]))
        )


def settle(charges: Collection[QuotaCharge]) -> None:
    """Corrects reserved charges to the fetches that were really made, and their time."""
    if charges:
        with transaction.atomic():
            bulk.update(QuotaCharge, ["at", "fetches"], bulk.values(charges, ["at", "fetches"]))


def hand_down(old_key: int, new_key: int, now: datetime) -> None:
    """Copies the last hour's charges to a quota's successor, unless that has more already."""
    spent = used([old_key, new_key], now)
    if spent.get(old_key, 0) > spent.get(new_key, 0):
        _of([new_key], now).delete()
        copies = [(new_key, *charge) for charge in recent([old_key], now)[old_key]]
        bulk.insert(QuotaCharge, ["key", "at", "fetches"], copies)
