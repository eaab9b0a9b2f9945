"""Beat's scheduler. It keeps no file, since its one entry has nothing to remember."""

import logging
from typing import Any

from celery import beat

logger = logging.getLogger(__name__)


class Scheduler(beat.Scheduler):
    _last_error = ""

    def adjust(self, n: float, drift: float = 0) -> float:
        """Celery's wakes 10 ms early, and spins for the rest."""
        return n

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        """While the broker is away or full, it logs one line, and not a traceback a second."""
        try:
            self.apply_async(entry, producer=producer, advance=False)
            self._last_error = ""
        except beat.SchedulingError as error:
            if (told := repr(type(error.__context__))) != self._last_error:
                logger.warning("The broker takes no ticks: %r", error.__context__)
            self._last_error = told
