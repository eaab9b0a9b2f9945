"""One of `serve`'s processes: `python -m crawladmin.serve.child PULSE ROLE [ARGUMENTS]`."""

import contextlib
import http.client
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

PULSE_SECONDS = 1
# Far more than a turn can take, whose fetches and extractions each have a limit of their own.
LONGEST_TASK_SECONDS = 900
LONGEST_BEAT_SILENCE = 10


def keep_pulse(pulse: Path, is_well: Callable[[], bool]) -> None:
    """Touches the file while all is well, and ends this process if `serve` was killed."""
    supervisor = os.getppid()

    def watch() -> None:
        while os.getppid() == supervisor:
            if is_well():
                with contextlib.suppress(OSError):
                    pulse.touch()
            time.sleep(PULSE_SECONDS)
        os.killpg(0, signal.SIGTERM)
        time.sleep(10)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def web(pulse: Path, host: str, port: str) -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    def answers() -> bool:
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        connection = http.client.HTTPConnection(reachable, int(port), timeout=5)
        try:
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            connection.getresponse().read()
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()
        return True

    # The pulse's thread is running by the time that granian starts its worker, so it must not fork.
    multiprocessing.set_start_method("spawn")
    keep_pulse(pulse, answers)
    Granian(
        "crawladmin.wsgi:application",
        address=host,
        port=int(port),
        interface=Interfaces.WSGI,
        blocking_threads=8,
        log_level=LogLevels.error,
        workers_kill_timeout=5,
        websockets=False,
    ).serve()


def worker(pulse: Path, queues: str) -> None:
    """The solo pool: `serve` is the parent that a prefork pool would add."""
    from celery import signals

    from crawladmin.celery import app

    warnings.filterwarnings("ignore", ".*superuser privileges")  # `serve` says that once
    busy_since: list[float] = []

    def started(**_: Any) -> None:
        busy_since[:] = [time.monotonic()]

    signals.task_prerun.connect(started, weak=False)
    signals.task_postrun.connect(lambda **_: busy_since.clear(), weak=False)
    keep_pulse(pulse, lambda: all(time.monotonic() - t < LONGEST_TASK_SECONDS for t in busy_since))
    app.start(
        [
            *("--quiet", "worker", "--pool=solo", f"--queues={queues}"),
            *(f"--hostname={pulse.name}@%h", "--without-gossip", "--without-mingle"),
            "--without-heartbeat",
        ]
    )


def beat(pulse: Path) -> None:
    from celery import signals

    from crawladmin.celery import app

    sent_at = [time.monotonic()]

    def sending(**_: Any) -> None:
        sent_at[0] = time.monotonic()

    signals.before_task_publish.connect(sending, weak=False)
    keep_pulse(pulse, lambda: time.monotonic() - sent_at[0] < LONGEST_BEAT_SILENCE)
    app.start(["--quiet", "beat"])


if __name__ == "__main__":
    roles: dict[str, Callable[..., None]] = {"web": web, "worker": worker, "beat": beat}
    roles[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
