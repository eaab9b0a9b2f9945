"""Storing what each change of a source replaced, and reading from that what its settings were.

A change stores only the keys that it touched, and never a secret. The settings before a change are
today's with every change since then taken back, the newest first.
"""

import json
import re
import zlib
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User

from jobs.config.values import Path, SecretValue, Values, key_of, mapped, masked
from jobs.engine.manage import outputs
from jobs.models import EarlierSettings, HistoryEntry, Team
from jobs.policy.addresses.identity import digest
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.list_changes import Splice, splice, taken_back

_STARTS = "start_addresses"
# These keys name rows, which may be renamed or deleted.
_ROWS: dict[str, Any] = {"outputs": outputs.living, "team": Team.objects.all}
_PERSON = re.compile(r"person:(.*)#([0-9]+)")
NOT_STORED = "This change cannot be undone: it was made before the history stored earlier settings."
_UNRECORDED = (
    "This change cannot be undone: the start addresses have since been changed in a way that the "
    "history does not record."
)


@dataclass(frozen=True)
class Vanished:
    """Stands for an output, a team or a person that has been deleted."""

    name: str


@dataclass
class PastSettings:
    """`values` are masked. `changes` counts the changes that were taken back to get them.

    `keys` are those that these changes touched. `lost_secrets` are the keys of the secrets that
    they replaced or removed, such as `login.secret`. `keys_since` and `secrets_lost_since` also
    have those of the later changes that stay.
    """

    values: Values
    changes: int = 0
    keys: set[str] = field(default_factory=set)
    lost_secrets: set[str] = field(default_factory=set)
    keys_since: set[str] = field(default_factory=set)
    secrets_lost_since: set[str] = field(default_factory=set)


def store(entry: HistoryEntry, before: Values, after: Values) -> None:
    old = masked({key: value for key, value in before.items() if after.get(key, ...) != value})
    secrets_after = secrets_in(after)
    stored: Values = {
        "values": old,
        "added": [key for key in after if key not in before],
        "lost_secrets": [k for k, one in secrets_in(before).items() if secrets_after.get(k) != one],
        "ids": {key: _ids(key, old[key]) for key in _ROWS.keys() & old.keys()},
    }
    if _STARTS in old:  # there may be 50,000, of which one has changed
        old[_STARTS] = splice(old[_STARTS], after[_STARTS])
        stored["starts_after"] = _digest_of(after[_STARTS])
    EarlierSettings.objects.create(entry=entry, packed=zlib.compress(json.dumps(stored).encode()))


def secrets_in(values: Values) -> dict[str, SecretValue]:
    """By their keys, such as `login.secret`."""
    found = {}

    def note(path: Path, value: Any) -> None:
        if isinstance(value, SecretValue):
            found[key_of(path)] = value

    mapped({key: value for key, value in values.items() if key != _STARTS}, note)
    return found


def _ids(key: str, named: str | list[str]) -> dict[str, int]:
    names = named if isinstance(named, list) else [named]
    return dict(_ROWS[key]().filter(name__in=names).values_list("name", "id"))


def _digest_of(addresses: list[str]) -> int:
    return digest("\n".join(addresses))


def before(entry: HistoryEntry, current: Values, is_alone: bool = False) -> PastSettings:
    """A source's settings before the change, given what `sources.describe` says now.

    `is_alone`: the changes that were made since stay in force. Raises NotNow.
    """
    rows = EarlierSettings.objects.filter(
        entry__kind=entry.kind, entry__subject_id=entry.subject_id, entry__gte=entry.pk
    )
    if not rows.filter(entry=entry).exists():
        raise NotNow(NOT_STORED)
    today = masked(current)
    past = PastSettings(today)
    for packed in rows.order_by("-entry").values_list("packed", flat=True):
        after, stored = past.values, json.loads(zlib.decompress(packed))
        if is_alone:
            past.changes, past.keys, past.lost_secrets = 0, set(), set()
        past.values = _without_change(after, stored)
        past.changes += 1
        past.keys.update(stored["values"], stored["added"])
        past.lost_secrets.update(stored["lost_secrets"])
        past.keys_since |= past.keys
        past.secrets_lost_since |= past.lost_secrets
    if is_alone:
        undone = {k: _alone(past.values[k], after.get(k), today.get(k)) for k in stored["values"]}
        past.values = {k: v for k, v in today.items() if k not in stored["added"]} | undone
    return past


def _without_change(after: Values, stored: Values) -> Values:
    old = dict(stored["values"])
    if _STARTS in old:
        if stored["starts_after"] != _digest_of(after[_STARTS]):
            raise NotNow(_UNRECORDED)
        old[_STARTS] = Splice(*old[_STARTS]).applied_to(after[_STARTS])
    for key, ids in stored["ids"].items():
        old[key] = _named_now(key, old[key], ids)
    if "readers" in old:
        old["readers"] = list(map(_reader_now, old["readers"]))
    return {key: value for key, value in after.items() if key not in stored["added"]} | old


def _named_now(key: str, named: str | list[str], ids: dict[str, int]) -> Any:
    names = dict(_ROWS[key]().filter(id__in=ids.values()).values_list("id", "name"))
    return mapped(named, lambda _, name: name and names.get(ids.get(name), Vanished(name)))


def _reader_now(reader: str) -> str | Vanished:
    if not (person := _PERSON.fullmatch(reader)):
        return reader
    user = User.objects.filter(pk=person[2]).first()
    return f"person:{user.username}#{user.pk}" if user else Vanished(person[1])


def _alone(old: Any, new: Any, today: Any) -> Any:
    are_lists = all(isinstance(value, list) for value in (old, new, today))
    return taken_back(old, new, today, repr) if are_lists else old
