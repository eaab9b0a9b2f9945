"""Giving memory back to the system once a piece of work has ended."""

import contextlib
import ctypes

from django.db import connection


def give_back() -> None:
    """SQLite's cache would otherwise stay full, and the C library would keep what was freed."""
    if connection.vendor == "sqlite" and connection.connection:
        connection.connection.execute("PRAGMA shrink_memory")
    with contextlib.suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
