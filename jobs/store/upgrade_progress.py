"""Telling on standard error how far an upgrade of the database has come."""

import sys
import time

_QUIET_SECONDS = 5


class StepProgress:
    """One piece of work over `total` rows. It tells after its first part, and then now and then."""

    def __init__(self, work: str, total: int = 0) -> None:
        self._work, self._total, self._done = work, total, 0
        self._told_at: float | None = None

    def advance(self, rows: int) -> None:
        self._done += rows
        is_due = self._told_at is None or time.monotonic() - self._told_at > _QUIET_SECONDS
        if is_due or self._done == self._total:
            self.tell()

    def tell(self) -> None:
        self._told_at = time.monotonic()
        share = f", {self._done:,} of {self._total:,}" if self._total else ""
        print(f"crawladmin: {self._work}{share}", file=sys.stderr, flush=True)
