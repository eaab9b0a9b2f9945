"""A connection to an output's PostgreSQL, past the address guard and within the time limit."""

import contextlib
import socket
import threading
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError

from jobs import postgres
from jobs.http.servers import OutOfReach
from jobs.outputs import fields
from jobs.outputs.base import Down, Refused
from jobs.policy.common.limits import variable

if TYPE_CHECKING:
    from psycopg import Connection

_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
# The classes of SQLSTATE that one row can cause: bad data, a constraint, and a limit on size.
_OF_A_ROW = ("22", "23", "54")


def parameters_of(address: str) -> dict[str, Any]:
    """Raises ValueError. libpq's other options could read this machine's files."""
    parts = urlsplit(address)
    options = dict(parse_qsl(parts.query, strict_parsing=True))
    is_plain = options.keys() <= {"sslmode"} and options.get("sslmode", "prefer") in _SSL_MODES
    host, database = parts.hostname or "", unquote(parts.path[1:])
    if not (parts.scheme in ("postgres", "postgresql") and host and database and is_plain):
        raise ValueError
    if parts.fragment or "@" in parts.path or not address.isprintable():
        raise ValueError  # part of a password would be taken for something that is shown
    login = {"user": unquote(parts.username or ""), "password": unquote(parts.password or "")}
    return {"host": host, "port": parts.port or 5432, "dbname": database, **login, **options}


class DatabaseAddress(fields.SecretAddress):
    def to_python(self, value: Any) -> str:
        try:
            if text := str(value or "").strip():
                parameters_of(text)
        except ValueError:
            raise ValidationError(
                "Give it as postgresql://USER@SERVER:5432/DATABASE. Only ?sslmode=… may follow."
            ) from None
        return text

    def shown(self, value: str) -> str:
        parts = urlsplit(value)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def secret_parts(self, value: str) -> list[str]:
        return [urlsplit(value).password or ""]


class PostgresSession:
    def __init__(self, given: Mapping[str, Any], authority: str) -> None:
        self._parameters = parameters_of(given["url"])
        self._parameters |= {name: given[name] for name in ("user", "password") if given[name]}
        self._authority = authority
        self._connection: Connection[Any] | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    @contextlib.contextmanager
    def transaction(self, carries_rows: bool = False) -> Iterator["Connection[Any]"]:
        """Raises Down or, if it `carries_rows` and one of them is bad, Refused."""
        import psycopg  # only processes that send need it

        seconds, is_late = settings.LIMITS.output_seconds, threading.Event()
        try:
            if self._connection is None or self._connection.closed:
                self._connection = postgres.connect(self._parameters, self._authority, True)
            with (
                _cut_after(seconds, self._connection.fileno(), is_late),
                self._connection.transaction(),
            ):
                # The server does not notice a cut connection while it waits for a lock.
                patience = f"SET LOCAL statement_timeout = {int(seconds * 1100)}"
                self._connection.execute(f"{patience}; SET LOCAL TIME ZONE 'UTC'")
                yield self._connection
        except OutOfReach as error:
            raise Down(str(error)) from None
        except psycopg.Error as error:
            if is_late.is_set():
                limit = f"{seconds:g} s ({variable('output_seconds')})"
                raise Down(f"PostgreSQL gave no answer in {limit}.") from None
            told = f"PostgreSQL: {error.diag.message_primary or error}"
            is_of_a_row = carries_rows and (error.sqlstate or "").startswith(_OF_A_ROW)
            raise (Refused if is_of_a_row else Down)(told) from None


@contextlib.contextmanager
def _cut_after(seconds: float, descriptor: int, is_late: threading.Event) -> Iterator[None]:
    """libpq has no time limit for a server that stops answering."""
    with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as twin:

        def cut() -> None:
            is_late.set()
            with contextlib.suppress(OSError):
                twin.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
