"""One of `serve`'s processes: `python -m crawladmin.serve.child PULSE ROLE [ARGUMENTS]`."""

import contextlib
import gc
import http.client
import multiprocessing
import os
import signal
import socket
import ssl
import sys
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

PULSE_SECONDS = 2.5
# Far more than a turn can take, whose fetches and extractions each have a limit of their own.
LONGEST_TASK_SECONDS = 900
LONGEST_BEAT_SILENCE = 10


def keep_pulse(pulse: Path, is_well: Callable[[], bool]) -> None:
    """Touches the file while all is well, and ends this process if `serve` was killed."""
    supervisor = os.getppid()

    def watch() -> None:
        next_at = 0.0
        while os.getppid() == supervisor:
            if time.monotonic() > next_at and is_well():
                next_at = time.monotonic() + PULSE_SECONDS
                with contextlib.suppress(OSError):
                    pulse.touch()
            time.sleep(1 if next_at else 0.2)
        os.killpg(0, signal.SIGTERM)
        time.sleep(10)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def web(pulse: Path, host: str, port: str, certificate: str = "", key: str = "") -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    def answers() -> bool:
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        connection = http.client.HTTPConnection(reachable, int(port), timeout=5)
        if certificate:
            own = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            own.check_hostname, own.verify_mode = False, ssl.CERT_NONE  # it is calling itself
            connection = http.client.HTTPSConnection(reachable, int(port), timeout=5, context=own)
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
        ssl_cert=Path(certificate) if certificate else None,
        ssl_key=Path(key) if key else None,
    ).serve()


def worker(pulse: Path, queues: str, is_well: Callable[[], bool] = lambda: True) -> None:
    """The solo pool: `serve` is the parent that a prefork pool would add."""
    from celery import signals

    from crawladmin.celery import app

    warnings.filterwarnings("ignore", ".*superuser privileges")  # `serve` says that once
    busy_since: list[float] = []

    def started(**_: Any) -> None:
        busy_since[:] = [time.monotonic()]

    def is_not_stuck() -> bool:
        return is_well() and all(time.monotonic() - t < LONGEST_TASK_SECONDS for t in busy_since)

    signals.task_prerun.connect(started, weak=False)
    signals.task_postrun.connect(lambda **_: busy_since.clear(), weak=False)
    signals.worker_ready.connect(lambda **_: gc.freeze(), weak=False)
    keep_pulse(pulse, is_not_stuck)
    # Celery's command line would add a shell and its libraries to each worker's memory.
    solo = app.Worker(
        pool_cls="solo",
        queues=queues,
        hostname=f"{pulse.name}@{socket.gethostname()}",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    solo.start()
    sys.exit(solo.exitcode)


def ticker(pulse: Path) -> None:
    """The tick's worker with beat in a thread, which spares a process."""
    from celery import signals
    from celery.beat import EmbeddedService

    from crawladmin.celery import app

    # Unless told, it would keep a file in the folder of our code.
    beat = EmbeddedService(app, thread=True, scheduler_cls=app.conf.beat_scheduler)
    signals.worker_ready.connect(lambda **_: beat.start(), weak=False)
    scheduler = beat.service.scheduler
    worker(pulse, "tick", lambda: time.monotonic() - scheduler.ticked_at < LONGEST_BEAT_SILENCE)


if __name__ == "__main__":
    roles: dict[str, Callable[..., None]] = {"web": web, "worker": worker, "ticker": ticker}
    roles[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
