"""Starting and ending extraction processes.

Starting one takes longer than most turns of a continuous job, so an idle one awaits the next turn.
After a while it is ended, to give its memory back.
"""

import atexit
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from jobs.extract.helper import framed
from jobs.policy.common.limits import Limits

SPARE_SECONDS = 15
_PROJECT = Path(__file__).resolve().parents[2]

Process = subprocess.Popen[bytes]


class _Spare(NamedTuple):
    limits: Limits
    timer: threading.Timer


# Of two threads that want a process, only one can pop it.
_spares: dict[Process, _Spare] = {}


def spare_count(limits: Limits) -> int:
    return sum(spare.limits == limits for spare in _spares.copy().values())


def spare_or_new(limits: Limits) -> Process:
    for process in list(_spares):
        if spare := _spares.pop(process, None):
            spare.timer.cancel()
            if spare.limits == limits and process.poll() is None:
                return process
            end(process)
    process = subprocess.Popen(
        [sys.executable, "-m", "jobs.extract.helper"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=_PROJECT,
        start_new_session=True,  # Ctrl-C is for the parent, which still has to save
    )
    assert process.stdin
    process.stdin.write(framed(limits))
    return process


def keep_spare(process: Process, limits: Limits) -> None:
    timer = threading.Timer(SPARE_SECONDS, _end_spare, [process])
    timer.daemon, _spares[process] = True, _Spare(limits, timer)
    timer.start()


def end(process: Process) -> None:
    with process:
        process.kill()


def _end_spare(process: Process) -> None:
    if _spares.pop(process, None):
        end(process)


@atexit.register
def _end_spares() -> None:
    for process in list(_spares):
        _end_spare(process)
