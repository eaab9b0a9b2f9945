"""What the workers of the queue `deliver` share. Each is a generator that yields its requests."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

STRETCH_SECONDS = 5.0

T = TypeVar("T")
Steps = Generator[Future[Any], None, T]


class Superseded(Exception):
    """The lease was lost, or the output was edited."""


def stretch() -> Callable[[], bool]:
    """Returns a function that is true for the next STRETCH_SECONDS."""
    ends_at = time.monotonic() + STRETCH_SECONDS
    return lambda: time.monotonic() < ends_at


@contextlib.contextmanager
def ending_with(close: Callable[[], None]) -> Iterator[None]:
    """Calls `close` unless the generator itself is closed, when a request may be under way."""
    try:
        yield
    except Exception:
        close()
        raise
    close()
