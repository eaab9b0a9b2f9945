"""A worker's side of the OCR process."""

import contextlib
import json
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from jobs.extract.ocr.order import OcrOrder, PageAnswer
from jobs.policy.common.limits import variable

_PROJECT = Path(__file__).resolve().parents[3]


class OcrProcess:
    """Works through an order's pages. `left` are those that it has not answered."""

    def __init__(self, order: OcrOrder) -> None:
        self.left = list(order.pages)
        self.has_ended = False
        self._limits = order.limits
        self._unread = b""
        with tempfile.TemporaryFile() as file:
            pickle.dump(order, file, pickle.HIGHEST_PROTOCOL)
            file.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-m", "jobs.extract.ocr.main"],
                bufsize=0,
                stdin=file,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=_PROJECT,
                # Not a session of its own: Linux shares the CPU between sessions, however nice.
                process_group=0,
            )

    def answers(self, seconds: float) -> list[PageAnswer]:
        """Those that have come since the last call. It waits that long for the first."""
        assert self._process.stdout
        (waiting := select.poll()).register(self._process.stdout, select.POLLIN)
        while not self.has_ended and waiting.poll(seconds * 1000):
            data = self._process.stdout.read(2**16)
            self._unread, self.has_ended, seconds = self._unread + data, not data, 0
        *lines, self._unread = self._unread.split(b"\n")
        found = [PageAnswer(*json.loads(line)) for line in lines]
        del self.left[: len(found)]
        return found

    def crash(self) -> str:
        """Why it has ended before its last page, or "" if someone else has ended it."""
        status, limits = self._process.wait(), self._limits
        if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            return ""
        if status == -signal.SIGPROF:
            limit = f"{limits.ocr_page_seconds:g} s ({variable('ocr_page_seconds')})"
            return f"Drawing it took more than {limit}."
        return (
            "The OCR process ended while drawing it. It is damaged, or needs more than "
            f"{limits.extract_mb:,} MB ({variable('extract_mb')})."
        )

    def close(self) -> None:
        with self._process, contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
