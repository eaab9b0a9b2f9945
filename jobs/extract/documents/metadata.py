"""One spelling for the properties of every format."""

import re
from collections.abc import Iterable

from jobs.policy.common.text import one_line
from jobs.policy.content.dates import read_date
from jobs.policy.content.typed_values import UnreadableValue

Fields = Iterable[tuple[str, str]]

_PLACEHOLDER = re.compile(
    r"\(?(untitled( document| presentation| spreadsheet)?|no title|title|unknown|none"
    r"|powerpoint[ -](presentation|präsentation)|présentation powerpoint|word document"
    r"|presentación de powerpoint|slide|document|presentation|book)[ -]?\d{0,2}\)?"
    r"|microsoft (word|powerpoint|excel) - .*",
    re.IGNORECASE,
)
# Office formats write the start of their calendar for "never".
_FIRST_REAL_YEAR = 1602


def clean(fields: Fields) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {}
    for raw_name, raw_value in fields:
        name = one_line(raw_name).lower()
        for value in _values(name, one_line(raw_value)):
            if name and value:
                found.setdefault(name, {})[value] = None
    return {name: list(values) for name, values in found.items()}


def _values(name: str, value: str) -> list[str]:
    if name == "keywords":
        return [word.strip() for word in re.split("[,;]", value)]
    if name in ("created", "modified"):
        return [_iso_date(value)]
    return [] if name == "title" and _PLACEHOLDER.fullmatch(value) else [value]


def _iso_date(value: str) -> str:
    try:
        day, moment, _ = read_date(value)
    except UnreadableValue:
        return ""
    if day.year < _FIRST_REAL_YEAR:
        return ""
    return moment.isoformat(timespec="seconds") if moment else day.isoformat()
