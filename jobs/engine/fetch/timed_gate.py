"""The time limit on a fetch, which leaves out its waits for the pace and for quotas."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from jobs.connectors.base import Gate, Ticket
from jobs.engine.fetch.waits import last_resort_seconds


class TimedGate:
    """A gate around another. The timeout starts afresh whenever a request begins or ends."""

    def __init__(self, gate: Gate, timeout: asyncio.Timeout) -> None:
        self._gate, self._timeout = gate, timeout
        self._asked = self._admitted = 0

    @property
    def can_repeat_soon(self) -> bool:
        return self._gate.can_repeat_soon

    def upcoming(self, most: int) -> list[str]:
        return self._gate.upcoming(most)

    def may_start_over(self, loses_nothing: bool) -> None:
        self._gate.may_start_over(loses_nothing)

    @asynccontextmanager
    async def request(self, address: str) -> AsyncIterator[Ticket]:
        self._count(asked=1)
        try:
            async with self._gate.request(address) as ticket:
                self._count(admitted=1)
                try:
                    yield ticket
                finally:
                    self._admitted -= 1
        finally:
            self._count(asked=-1)

    def restart_clock(self) -> None:
        self._set(asyncio.get_running_loop().time() + last_resort_seconds())

    def stop_clock(self) -> None:
        self._set(None)

    def _count(self, asked: int = 0, admitted: int = 0) -> None:
        self._asked += asked
        self._admitted += admitted
        if self._asked and not self._admitted:
            self.stop_clock()
        else:
            self.restart_clock()

    def _set(self, deadline: float | None) -> None:
        with suppress(RuntimeError):  # the fetch has timed out or ended
            self._timeout.reschedule(deadline)
