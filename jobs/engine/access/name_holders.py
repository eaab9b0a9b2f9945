"""Who holds the names by which a source, such as a database, says who may read a document."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q, QuerySet

from jobs.models import Assignment, CompanyAccount, Directory
from jobs.policy.access import identities
from jobs.policy.access.rules import AccessRule

_MOST_NAMES = 50
_MOST_TOLD = 10


def advice(rules: Iterable[AccessRule]) -> str:
    """What to do about the names in these rules that nobody holds, or ""."""
    named = {entry.identity for rule in rules for one in rule.lists for entry in one.entries}
    names = sorted(value for kind, value in map(identities.parts, named) if kind == "name")
    if not (unheld := _unheld(names[:_MOST_NAMES])):
        return ""
    listed = ", ".join(f"“{name}”" for name in unheld[:_MOST_TOLD])
    listed += " and others" if unheld[_MOST_TOLD:] else ""
    what = f"the names {listed}" if unheld[1:] else f"the name {listed}"
    if Directory.current():
        told = f"Nobody here has {what} yet. An account of the directory brings its own name."
    else:
        told = f"Nobody has {what}, and a user name does not count."
    return f"{told} To give a person a name, open their page under System, People."


def _unheld(names: list[str]) -> list[str]:
    if not names:
        return []
    assigned = Assignment.objects.filter(user__is_active=True)
    held = {
        *map(identities.named, _entries(assigned, "names", names)),
        *_entries(assigned, "directory_identities", names),
        *_entries(CompanyAccount.objects.all(), "identities", names),
    }
    return [name for name in names if identities.named(name) not in held]


def _entries(rows: QuerySet[Any], field: str, names: list[str]) -> Iterator[str]:
    """Those of the rows' lists that may hold one of the names. A company has many long lists."""
    # Each database escapes JSON in its own way, so only a name's plain characters are looked for.
    plain = {max(re.split(r"[^a-z0-9._-]", name), key=len) for name in names}
    likely = Q(*((f"{field}__icontains", text) for text in plain), _connector=Q.OR)
    for entries in rows.filter(likely).values_list(field, flat=True).iterator():
        yield from entries
