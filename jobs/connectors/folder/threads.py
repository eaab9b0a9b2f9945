"""Daemon threads for file system calls, which may hang.

A ThreadPoolExecutor would wait for a hung call when the process exits.
"""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from jobs.blocking import settle

# On a fast disk, parallel calls would only compete for the GIL. So a call waits briefly for this
# lock, and calls overlap only when the disk is slow.
_one_at_a_time = threading.Lock()
_SLOW_SECONDS = 0.02

_calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
_idle = threading.Semaphore(0)

# After a call has outlasted the first time, none is waited for during the second.
_BRIEF_SECONDS, _WARY_SECONDS = 0.005, 0.1

T = TypeVar("T")


class ThreadCaller:
    """Makes the calls of one source, from its event loop."""

    def __init__(self) -> None:
        self._wary_until = 0.0

    async def call(self, call: Callable[[], T], seconds: float, may_be_brief: bool) -> T:
        """Raises TimeoutError. The loop stands still for a brief call, which is far cheaper."""
        future = submit(call)
        if may_be_brief and time.monotonic() > self._wary_until:
            with contextlib.suppress(TimeoutError):
                return future.result(_BRIEF_SECONDS)
            self._wary_until = time.monotonic() + _WARY_SECONDS
        return await asyncio.wait_for(asyncio.wrap_future(future), seconds)


def submit(call: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    _calls.put((call, future))
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_work, daemon=True).start()
    return future


def _work() -> None:
    while True:
        _run(*_calls.get())
        _idle.release()


def _run(call: Callable[[], T], future: Future[T]) -> None:
    is_alone = _one_at_a_time.acquire(timeout=_SLOW_SECONDS)
    try:
        settle(future, call)
    finally:
        if is_alone:
            _one_at_a_time.release()
