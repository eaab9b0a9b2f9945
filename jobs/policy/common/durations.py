"""Lengths of time, as people type and read them."""

import re
from datetime import timedelta

SHORTEST, LONGEST = timedelta(seconds=1), timedelta(days=3650)
EXAMPLES = "90s, 15 min, 1h30m or 2 days"

_SPELLINGS = {
    604800: "w wk wks week weeks",
    86400: "d day days",
    3600: "h hr hrs hour hours",
    60: "m min mins minute minutes",
    1: "s sec secs second seconds",
}
_SECONDS = {word: seconds for seconds, words in _SPELLINGS.items() for word in words.split()}
_SHOWN = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
# A comma before three digits groups thousands. Before one or two it is a decimal point.
_GROUPED = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+"
_PART = re.compile(
    rf"({_GROUPED}|[0-9]*\.[0-9]+|[0-9]+(?:,[0-9]{{1,2}})?)(?![0-9]|[.,][0-9])"
    r"\s*(?:([a-z]+)\.?)?[\s,]*(?:and\s+)?"
)


class DurationError(ValueError):
    """The message says what to type instead."""


def parse_duration(text: str, bare_unit: str | None = None) -> timedelta:
    """A number alone counts in `bare_unit`, and is refused if there is none."""
    typed = " ".join(text.split())
    if not (parts := _parts(typed.lower())):
        raise DurationError(f"“{typed[:40]}” is not a length of time. Write it like {EXAMPLES}.")
    if len(parts) == 1 and not parts[0][1]:
        if bare_unit is None:
            raise DurationError(f"“{typed}” needs a unit. Write it like {EXAMPLES}.")
        parts = [(parts[0][0], bare_unit)]
    seconds, previous = 0.0, 0
    for number, word in parts:
        # As in 1h30, a last number may leave out the next smaller unit.
        unit = _SECONDS.get(word) if word else {3600: 60, 60: 1}.get(previous)
        if unit is None or 0 < previous <= unit:
            raise DurationError(
                f"“{typed}” is not a length of time. Use weeks, days, hours, minutes and seconds, "
                f"largest first, like {EXAMPLES}."
            )
        seconds, previous = seconds + number * unit, unit
    if not SHORTEST.total_seconds() <= seconds <= LONGEST.total_seconds():
        raise DurationError("Give between 1 second and 10 years.")
    return timedelta(seconds=round(seconds))


def _parts(text: str) -> list[tuple[float, str]]:
    parts, position = [], 0
    while position < len(text) <= 100:
        if (part := _PART.match(text, position)) is None:
            return []
        comma = "" if re.fullmatch(_GROUPED, part[1]) else "."
        parts.append((float(part[1].replace(",", comma)), part[2] or ""))
        position = part.end()
    return parts


def as_typed(length: timedelta, bare_unit: str) -> str:
    """Text that `parse_duration` reads as this length."""
    count, rest = divmod(int(length.total_seconds()), _SECONDS[bare_unit])
    return exactly(length) if rest or count > 1440 else str(count)


def exactly(length: timedelta) -> str:
    return " ".join(f"{count} {name}" for count, name in _counts(length) if count) or "0 s"


def roughly(length: timedelta) -> str:
    """A length in its largest unit, as in "12 min".

    Below ten of that unit, the next smaller one is added, as in "1 h 5 min".
    """
    parts = []
    for count, name in _counts(length):
        if count:
            parts.append(f"{count} {name}")
        if parts and (len(parts) == 2 or not 0 < count < 10):
            break
    return " ".join(parts) or "under 1 s"


def _counts(length: timedelta) -> list[tuple[int, str]]:
    rest, counts = max(int(length.total_seconds()), 0), []
    for name, seconds in _SHOWN:
        count, rest = divmod(rest, seconds)
        counts.append((count, name))
    return counts
