"""Keeps a set of processes running: restarts one that dies or hangs, and stops them all."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10
_LONGEST_BACK_OFF = 30
_STEADY_SECONDS = 60


@dataclass
class Child:
    """A process that touches the file `pulse` for as long as it is well."""

    name: str
    arguments: Sequence[str]
    pulse: Path
    process: subprocess.Popen[bytes] | None = None
    start_at: float = 0
    seen_at: float = 0
    last_pulse: int = 0
    quick_deaths: int = 0
    environment: Mapping[str, str] = field(default_factory=dict)

    def start(self, now: float) -> None:
        self.pulse.parent.mkdir(exist_ok=True)  # some systems clear out old temporary folders
        self.pulse.unlink(missing_ok=True)
        self.start_at, self.seen_at, self.last_pulse = now, now, 0
        # A session of its own keeps Ctrl-C from it, and lets its helpers be ended with it.
        self.process = subprocess.Popen(
            [sys.executable, "-m", "crawladmin.serve.child", str(self.pulse), *self.arguments],
            env={**os.environ, **self.environment},
            cwd=Path(__file__).resolve().parents[2],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # only Celery's greetings; logs go to standard error
            start_new_session=True,
        )

    def has_new_pulse(self) -> bool:
        before = self.last_pulse
        with contextlib.suppress(FileNotFoundError):
            self.last_pulse = self.pulse.stat().st_mtime_ns
        return self.last_pulse != before

    def kill(self) -> None:
        if self.process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None


class Supervisor:
    def __init__(self, children: Sequence[Child], hang_seconds: float) -> None:
        self.children = children
        self._hang_seconds = hang_seconds

    def look_after(self, now: float) -> None:
        for child in self.children:
            if child.process is None:
                if now >= child.start_at:
                    child.start(now)
            elif (status := child.process.poll()) is not None:
                how = f"by signal {-status}" if status < 0 else f"with status {status}"
                self._replace(child, f"ended {how}", now)
            elif child.has_new_pulse():
                child.seen_at = now
            elif now - child.seen_at > self._patience(child):
                self._replace(child, f"gave no sign of life for {now - child.seen_at:.0f} s", now)

    def stop(self) -> None:
        running = [child.process for child in self.children if child.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for process in running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
        for child in self.children:
            child.kill()

    def _patience(self, child: Child) -> float:
        """Starting may take long on a busy machine."""
        return self._hang_seconds if child.last_pulse else max(self._hang_seconds, _STEADY_SECONDS)

    def _replace(self, child: Child, why: str, now: float) -> None:
        child.kill()
        child.quick_deaths = child.quick_deaths + 1 if now - child.start_at < _STEADY_SECONDS else 1
        child.start_at = now + min(2 ** (child.quick_deaths - 1) - 1, _LONGEST_BACK_OFF)
        logger.warning("The %s %s. Starting it again.", child.name, why)
