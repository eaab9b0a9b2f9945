"""Letting other processes go first when cores are short."""

import contextlib
import os
from pathlib import Path


def increase(steps: int) -> None:
    """For a process with a session of its own.

    Linux may share the cores out by session first, so the session gets the same niceness.
    """
    now = os.nice(steps)
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(max(now, 0)))
