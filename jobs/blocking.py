"""Running a call that may take long, or hang, in a thread that no process waits for at its end."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def settle(future: Future[T], call: Callable[[], T]) -> None:
    """Gives the future the call's result or error. A cancelled future's call is not made."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)


def begin(call: Callable[[], T], in_a_thread: bool = True) -> Future[T]:
    future: Future[T] = Future()
    if in_a_thread:
        threading.Thread(target=settle, args=(future, call), daemon=True).start()
    else:
        settle(future, call)
    return future


async def in_a_thread(call: Callable[[], T]) -> T:
    """Unlike with `asyncio.to_thread`, the loop does not wait for it either."""
    return await asyncio.wrap_future(begin(call))
