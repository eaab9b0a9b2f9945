"""What differs between two descriptions, as text that shows no secret."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from jobs.config.values import KEPT, Path, SecretValue, Values, key_of
from jobs.policy.common.text import one_line

_MOST_ITEMS = 20
_LONGEST = 1000


class ChangedValue(NamedTuple):
    """For a list, `old` is what has left it and `new` what has joined it."""

    key: str
    old: str
    new: str


def between(old: Values, new: Values, path: Path = ()) -> Iterator[ChangedValue]:
    for key in old | new:
        was, now, here = old.get(key), new.get(key), (*path, key)
        if was == now or not any(map(_shown, (was, now))):
            continue
        if isinstance(was, dict) or isinstance(now, dict):
            yield from between(was or {}, now or {}, here)
        elif isinstance(was, list) or isinstance(now, list):
            yield ChangedValue(key_of(here), *_of_lists(was or [], now or []))
        else:
            is_replaced = isinstance(now, SecretValue) and _shown(was) == _shown(now)
            told = "(another secret)" if is_replaced else _shown(now)
            yield ChangedValue(key_of(here), _shown(was), told)


def _of_lists(old: list[Any], new: list[Any]) -> tuple[str, str]:
    was, now = list(map(_shown, old)), list(map(_shown, new))
    both = set(was) & set(now)
    left, joined = ([item for item in items if item not in both] for items in (was, now))
    return (_some(left), _some(joined)) if left or joined else (_some(was), _some(now))


def _some(items: list[str]) -> str:
    more = [f"and {len(items) - _MOST_ITEMS:,} more"] if len(items) > _MOST_ITEMS else []
    return "; ".join(items[:_MOST_ITEMS] + more)


def _shown(value: Any) -> str:
    if isinstance(value, SecretValue):
        return value.shown or KEPT
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_shown(part)}" for key, part in value.items() if part)
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    return one_line(text)[:_LONGEST]
