"""Which entries of the history belong on a row's History page in Django admin."""

import json
from typing import Any

from django.db import models
from django.db.models import QuerySet

from jobs.config import history
from jobs.models import Document, HistoryEntry, HostRule, Job, Quota, Schedule
from jobs.policy.common.roles import Role
from jobs.store.trimming import Trimming

_MOST_ENTRIES = 10_000


def rows_of(
    row: models.Model, role: Role, visible: Trimming
) -> list[tuple[HistoryEntry, list[Any]]]:
    """The newest first, each with its differences. An entry about many gives this row's."""
    rows = []
    for entry in history.open_to(role, _entries(row)).order_by("-id")[:_MOST_ENTRIES]:
        own = [found for found in history.shown_to(role, visible, entry) if _concerns(row, *found)]
        if own or not isinstance(row, Quota | HostRule | Document | Schedule):
            rows.append((entry, own))
    return rows


def _entries(row: models.Model) -> QuerySet[HistoryEntry]:
    match row:
        case Job():
            return history.of(row.source)
        case Schedule():
            return history.of(row.job.source)
        case Document():
            of_source = history.of(row.job.source)
            return of_source.filter(differences__icontains=json.dumps(row.address))
        case Quota() | HostRule():
            return HistoryEntry.objects.filter(kind=history.kind_of(row))
    return history.of(row)


def _concerns(row: models.Model, key: str, old: str, new: str) -> bool:
    match row:
        case Schedule():
            return key == "schedules"
        case Document():
            return new == row.address
        case Quota():
            return key == row.site
        case HostRule():
            return key == "order" or key.rpartition(".")[0].partition(" (rule ")[0] == row.pattern
    return True
