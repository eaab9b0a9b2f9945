"""One spelling for the properties of every format."""

import re
from collections.abc import Iterable

from jobs.policy.common.text import one_line
from jobs.policy.content.dates import read_date
from jobs.policy.content.file_titles import real_title
from jobs.policy.content.typed_values import UnreadableValue

Fields = Iterable[tuple[str, str]]

# Office formats write the start of their calendar for "never".
_FIRST_REAL_YEAR = 1602


def clean(fields: Fields) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    for raw_name, raw_value in fields:
        name = one_line(raw_name).lower()
        for value in _values(name, raw_value):
            if name and value:
                found.setdefault(name, {})[value] = None
    return {name: list(values) for name, values in found.items()}


def _values(name: str, raw_value: str) -> list[str]:
    if name == "title":
        return [real_title(raw_value)]
    value = one_line(raw_value)
    if name == "keywords":
        return [word.strip() for word in re.split("[,;]", value)]
    if name in ("created", "modified"):
        return [_iso_date(value)]
    return [value]


def _iso_date(value: str) -> str:
    try:
        day, moment, _ = read_date(value)
    except UnreadableValue:
        return ""
    if day.year < _FIRST_REAL_YEAR:
        return ""
    return moment.isoformat(timespec="seconds") if moment else day.isoformat()
