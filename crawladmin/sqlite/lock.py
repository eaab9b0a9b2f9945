"""A lock between processes that is handed on in turn."""

import contextlib
import fcntl
import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path

HEAD_START_SECONDS = 0.25
_LOOK_SECONDS = 0.005
_MOMENT = struct.Struct("d")


class FairLock:
    """SQLite's own lock is polled for, so a busy writer can keep a small one out for seconds.

    A waiter holds the gate. The holder must pass the gate to get the lock again, so it cannot
    overtake. The system releases both when a process dies.
    """

    def __init__(self, path: str) -> None:
        self._gate = os.open(f"{path}-gate", os.O_CREAT | os.O_RDWR, 0o600)
        self._lock = os.open(f"{path}-lock", os.O_CREAT | os.O_RDWR, 0o600)
        self.held = False

    def acquire(self) -> None:
        fcntl.flock(self._gate, fcntl.LOCK_EX)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        finally:
            fcntl.flock(self._gate, fcntl.LOCK_UN)
        self.held = True

    def release(self) -> None:
        self.held = False
        fcntl.flock(self._lock, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._gate)
        os.close(self._lock)


class WriterLock:
    """The right to write. Workers line up for it, and the web server meets only the first in line.

    So a person's request waits for one transaction at most, however many workers there are.
    """

    skips_the_line = False

    def __init__(self, path: str) -> None:
        self._line, self._right = FairLock(f"{path}-line"), FairLock(path)
        # Until when workers hold back, by the monotonic clock, which all processes share.
        self._notice = os.open(f"{path}-notice", os.O_CREAT | os.O_RDWR, 0o600)

    @property
    def held(self) -> bool:
        return self._right.held

    def acquire(self) -> None:
        try:
            if not self.skips_the_line:
                self._line.acquire()
                self._hold_back()
            self._right.acquire()
        except BaseException:
            self._line.release()
            raise

    def _hold_back(self) -> None:
        latest = time.monotonic() + HEAD_START_SECONDS
        while len(notice := os.pread(self._notice, _MOMENT.size, 0)) == _MOMENT.size:
            if not time.monotonic() < _MOMENT.unpack(notice)[0] <= latest:
                return
            time.sleep(_LOOK_SECONDS)

    def release(self) -> None:
        self._right.release()
        self._line.release()

    def close(self) -> None:
        self._right.close()
        self._line.close()
        os.close(self._notice)


@contextlib.contextmanager
def head_start(path: str) -> Iterator[None]:
    """Keeps workers from beginning a transaction during the block, or during its first moments.

    A form that writes several times would otherwise wait for a worker's batch each time.
    """
    _give_notice(path, time.monotonic() + HEAD_START_SECONDS)
    try:
        yield
    finally:
        _give_notice(path, 0)


def _give_notice(path: str, until: float) -> None:
    with contextlib.suppress(OSError), Path(f"{path}-notice").open("r+b", 0) as notice:
        notice.write(_MOMENT.pack(until))
