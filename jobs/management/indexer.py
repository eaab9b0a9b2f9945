"""A second process for `crawl`, which fills the built-in search while a long crawl goes on.

It runs an ordinary output worker, so nothing depends on it: `crawl` sends whatever it leaves.
"""

import contextlib
import os
import select
import subprocess
import sys
import time
from pathlib import Path

from django.db import DatabaseError, InterfaceError
from django.db.models import Q

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.models import Output
from jobs.models.output import BUILT_IN
from jobs.store import deliveries

# Fewer are indexed sooner than a process starts.
WORTH_A_PROCESS = 300
_LOOK_SECONDS = 0.25
_LAST_SECONDS = 10
_PROGRAM = f"import django; django.setup(); from {__name__} import work; work()"


class Indexer:
    def __init__(self, job_id: int) -> None:
        self._search = Output.objects.filter(kind=BUILT_IN, jobs=job_id)
        self._looked_at = time.monotonic()
        self._process: subprocess.Popen[bytes] | None = None

    def start_if_behind(self) -> None:
        if self._process or time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return
        self._looked_at = time.monotonic()
        if any(deliveries.backlog(out.pk)[WORTH_A_PROCESS:].exists() for out in self._search.all()):
            paths = [str(Path(__file__).resolve().parents[2]), os.environ.get("PYTHONPATH", "")]
            with contextlib.suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C is for the parent
                )

    def close(self) -> None:
        if self._process:
            with self._process as process:
                try:
                    process.communicate(timeout=_LAST_SECONDS)
                except subprocess.TimeoutExpired:
                    process.kill()


def work() -> None:
    """Until standard input is closed, as it also is when `crawl` is killed."""
    # `crawl` meets the same trouble with the database, and tells of it.
    with contextlib.suppress(DatabaseError, InterfaceError), Dispatch() as dispatch:
        rest = 0.0
        while not select.select([sys.stdin], [], [], rest)[0]:
            dispatch.take_on(Q(kind=BUILT_IN))
            rest = 0 if dispatch.is_at_work else _LOOK_SECONDS
            dispatch.step(_LOOK_SECONDS)
