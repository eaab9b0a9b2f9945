"""Django's SQLite backend, for several processes that write at once."""

import contextlib
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from crawladmin.sqlite.lock import WriterLock

WAL_BYTES = 48 * 2**20
BUSY_MILLISECONDS = 30_000
# After a checkpoint that a long reader, such as a backup, has kept from its end.
REST_SECONDS = 3
# A crawl repeats more statements than the 128 that Python would keep prepared.
_PREPARED_STATEMENTS = 512
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = NORMAL",
    "cache_size = -32000",
    "temp_store = MEMORY",
    "wal_autocheckpoint = 4000",
)


class DatabaseWrapper(base.DatabaseWrapper):
    """Takes a fair lock around every write, and keeps the write-ahead log short."""

    _lock: WriterLock
    _rests_until = 0.0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._lock_lone_write)

    def get_connection_params(self) -> dict[str, Any]:
        return super().get_connection_params() | {"cached_statements": _PREPARED_STATEMENTS}

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        connection = super().get_new_connection(conn_params)
        connection.execute(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")
        self._lock = WriterLock(str(self.settings_dict["NAME"]))
        # Switching to WAL does not wait for another process that is doing the same.
        is_new = connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal"
        if is_new:
            self._lock.acquire()
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        self._lock.release()
        return connection

    def _start_transaction_under_autocommit(self) -> None:
        self.ensure_connection()
        self._lock.acquire()
        try:
            self.cursor().execute("BEGIN IMMEDIATE")
        except BaseException:
            self._lock.release()
            raise

    def _commit(self) -> None:
        try:
            super()._commit()  # type: ignore[misc]
            if self._lock.held:
                self._shorten_wal()
        finally:
            self._lock.release()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._lock.release()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._lock.close()

    def _lock_lone_write(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if self._lock.held or not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return execute(sql, *args)
        self._lock.acquire()
        try:
            return execute(sql, *args)
        finally:
            self._lock.release()

    def _shorten_wal(self) -> None:
        """While readers overlap writers, SQLite never starts its log anew by itself.

        A checkpoint that waits for readers would stall every writer, so this one only tries,
        for a second at most, while the lock keeps new writes out.
        """
        wal = Path(f"{self.settings_dict['NAME']}-wal")
        with contextlib.suppress(OSError):
            if wal.stat().st_size < WAL_BYTES or time.monotonic() < self._rests_until:
                return
        deadline = time.monotonic() + 1
        self.connection.execute("PRAGMA busy_timeout = 0")
        try:
            while self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    self._rests_until = deadline + REST_SECONDS
                    break
                time.sleep(0.01)
        except sqlite3.OperationalError:
            pass  # the commit stands; a later one tries again
        finally:
            self.connection.execute(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")
