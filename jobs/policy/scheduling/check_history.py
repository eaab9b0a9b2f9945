"""What a document's checks have found."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

RECENT = 20


class Finding(StrEnum):
    FIRST = "N"
    UNCHANGED = "U"
    CHANGED = "C"
    FAILED = "F"


class Check(NamedTuple):
    at: datetime
    finding: Finding


@dataclass(frozen=True)
class ChangeHistory:
    """The first version counts as one of `versions`."""

    first_check: datetime
    last_check: datetime
    versions: int

    @property
    def average(self) -> timedelta:
        return (self.last_check - self.first_check) / self.versions


def with_check(recent: str, check: Check) -> str:
    """Appends a check to `recent`, the short text that holds a document's last checks.

    Each check is a capital letter for its finding, followed by its time in hexadecimal.
    """
    entry = f"{check.finding}{int(check.at.timestamp()):09x}"
    return (recent + entry)[-RECENT * len(entry) :]


def checks_in(recent: str) -> list[Check]:
    return [
        Check(datetime.fromtimestamp(int(seconds, 16), UTC), Finding(letter))
        for letter, seconds in re.findall(r"([A-Z])([0-9a-f]+)", recent)
    ]
