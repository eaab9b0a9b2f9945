"""One connection, whose blocking calls run in threads, each within the time limit."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, NullPool, Result, create_engine, exc

from jobs.blocking import in_a_thread
from jobs.connectors.base import Failed, without_secrets
from jobs.connectors.database.drivers import Driver
from jobs.connectors.database.location import OWN_DATABASE
from jobs.http.servers import OutOfReach
from jobs.policy.common.limits import variable

T = TypeVar("T")

_CLOSING_SECONDS = 2


class QueryFailed(Exception):
    def __init__(self, failure: Failed) -> None:
        super().__init__(failure.reason)
        self.failure = failure


class Session:
    """Call `run` and `close` on the event loop, and the other methods inside `run`."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self._connection: Connection | None = None
        self._raw: Any = None
        self._result: Result[*tuple[Any, ...]] | None = None
        self._in_use = threading.Lock()

    async def run(self, call: Callable[[], T]) -> T:
        """Raises QueryFailed, after which the session is of no more use."""

        def guarded() -> T:
            with self._in_use:
                try:
                    return call()
                except (exc.DBAPIError, OSError, OutOfReach) as error:
                    raise QueryFailed(self._failure(error)) from None

        try:
            return await asyncio.wait_for(in_a_thread(guarded), self.driver.seconds)
        except TimeoutError:
            limit = f"{self.driver.seconds:g} s ({variable('fetch_seconds')})"
            told = f"The database gave no answer in {limit}."
            raise QueryFailed(Failed(told, final=True, of_host=True)) from None

    async def close(self) -> None:
        """A server that does not answer is left to the thread."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(in_a_thread(self._close), _CLOSING_SECONDS)

    def begin(self) -> None:
        """Begins a read-only transaction, and connects if need be."""
        is_new = self._connection is None
        if self._connection is None:
            dialect = f"{self.driver.dialect}://"
            engine = create_engine(dialect, creator=self._connect, poolclass=NullPool)
            self._connection = engine.connect()
        for statement in self.driver.beginning():
            self._connection.exec_driver_sql(statement)
        check = self.driver.finds_our_tables
        if is_new and check and self._connection.exec_driver_sql(check).first():
            raise OutOfReach(OWN_DATABASE)

    def rows_of(self, statement: Executable, **parameters: Any) -> Result[*tuple[Any, ...]]:
        """They stay on the server until fetched. Such a cursor takes one statement only."""
        assert self._connection
        streamed = {"stream_results": True}
        self._result = self._connection.execute(statement, parameters, execution_options=streamed)
        return self._result

    def end(self) -> None:
        assert self._connection
        if self._result:
            self._result.close()
        self._connection.rollback()

    def _connect(self) -> Any:
        self._raw = self.driver.connect()
        return self._raw

    def _close(self) -> None:
        if self._connection and self._connection.in_transaction():
            with contextlib.suppress(Exception):  # the connection may be broken in any way
                self.driver.cancel(self._raw)
        with self._in_use:
            if self._connection:
                with contextlib.suppress(Exception):
                    self.end()
                self.driver.abandon(self._raw)
                self._connection.invalidate()

    def _failure(self, error: Exception) -> Failed:
        if isinstance(error, OutOfReach):
            return Failed(str(error), of_host=True)
        cause = (error.orig if isinstance(error, exc.DBAPIError) else None) or error
        said = without_secrets(_message_of(cause), [self.driver.password]).rstrip(".")
        server = self.driver.location.server
        if self._connection is None and self.driver.refuses_login(cause):
            return Failed(f"{server} refused the login: {said}.", final=True, refused=True)
        if self._connection is None:
            return Failed(f"The database on {server} cannot be opened: {said}.", of_host=True)
        failure = Failed(f"The query failed: {said}.", of_host=True)
        # One row's value may not fit a cast, which says nothing of the others.
        is_of_a_row = isinstance(error, exc.DataError)
        return replace(failure, final=True, of_host=False) if is_of_a_row else failure


def _message_of(error: BaseException) -> str:
    """Without the error's number, and without the quoted SQL, which is not the user's own."""
    if primary := getattr(getattr(error, "diag", None), "message_primary", None):
        return primary
    last: object = error.args[-1] if error.args else type(error).__name__
    last = last[-1] if isinstance(last, tuple) else last
    text = last.decode(errors="replace") if isinstance(last, bytes) else str(last)
    return text.strip().partition("\n")[0]
