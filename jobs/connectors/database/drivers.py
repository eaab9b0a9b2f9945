"""What differs between databases: connecting, making a transaction read-only, and cancelling.

SQLAlchemy gets connections that are already made, so that they pass the address guard.
"""

import os
import re
import socket
import sqlite3
import ssl
from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from jobs import postgres
from jobs.connectors.database.location import OWN_DATABASE, Location, Product, is_our_own
from jobs.http import tls
from jobs.http.servers import OutOfReach, guarded_ips

_CONNECT_SECONDS = 10
_OUR_TABLE = "jobs_contentsource"
_A_NUMBER = re.compile(r"-?[0-9]{1,19}((?:\.[0-9]+)?(?:e[+-][0-9]+)?)")
_OF_BYTES = re.compile(r"0x((?:[0-9a-f]{2})+)")


class Driver:
    label: ClassVar[str]
    # SQLAlchemy's name for the database and its driver.
    dialect: ClassVar[str]
    # The driver's module, and the extra that installs it.
    module: ClassVar[str]
    extra: ClassVar[str] = ""
    # The SQL function that gives a value's size in bytes.
    size: ClassVar[str] = "octet_length"
    # A query that gives a row if the database is one of crawladmin's.
    finds_our_tables: ClassVar[str] = ""

    def __init__(self, location: Location, password: str, authority: str, seconds: float) -> None:
        self.location, self.password, self.authority = location, password, authority
        self.seconds = seconds

    @classmethod
    def why_missing(cls) -> str:
        if find_spec(cls.module):
            return ""
        return (
            f"The driver for {cls.label} is not installed. On every machine that crawls, run "
            f"“.venv/bin/pip install -e '.[{cls.extra}]'” in crawladmin’s checkout, and restart."
        )

    def connect(self) -> Any:
        """A DB-API connection. Raises OutOfReach, OSError or the driver's errors."""
        raise NotImplementedError

    def beginning(self) -> Sequence[str]:
        """The statements that begin each transaction."""
        return ()

    def cancel(self, connection: Any) -> None:
        """Ends the statement that another thread waits for."""

    def abandon(self, connection: Any) -> None:
        """Is called last, before a connection that may be broken is closed."""

    def refuses_login(self, error: BaseException) -> bool:
        return False

    def spellings(self, row_id: str) -> list[object]:
        """The values to look an id up by. The server turns text into the column's type."""
        found = _OF_BYTES.fullmatch(row_id)
        return [row_id, bytes.fromhex(found[1])] if found else [row_id]


class PostgreSqlDriver(Driver):
    label, dialect, module = "PostgreSQL", "postgresql+psycopg", "psycopg"
    finds_our_tables = f"SELECT 1 FROM pg_catalog.pg_class WHERE relname = '{_OUR_TABLE}'"
    # Text is faster to load, and can hold what Python's types cannot, such as the date "infinity".
    _AS_TEXT = "int2 int4 int8 numeric uuid date time timestamp timestamptz interval"

    def connect(self) -> Any:
        from psycopg.types.string import TextLoader

        _, database, host, port, user, mode = self.location
        given = {"host": host, "port": port, "dbname": database, "user": user}
        given |= {"password": self.password, "client_encoding": "UTF8"}
        given |= {"sslmode": mode} if mode else {}
        connection = postgres.connect(given, self.authority, autocommit=False)
        connection.read_only = True
        for name in self._AS_TEXT.split():
            connection.adapters.register_loader(name, TextLoader)
        return connection

    def beginning(self) -> Sequence[str]:
        return [
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; "
            f"SET LOCAL statement_timeout = {int(self.seconds * 1100)}; "
            "SET LOCAL DateStyle = ISO; SET LOCAL cursor_tuple_fraction = 1"
        ]

    def cancel(self, connection: Any) -> None:
        connection.cancel_safe(timeout=_CONNECT_SECONDS)

    def refuses_login(self, error: BaseException) -> bool:
        """libpq gives no code for an error in connecting."""
        needs_password = getattr(getattr(error, "pgconn", None), "needs_password", False)
        return needs_password or "authentication failed" in str(error)

    def spellings(self, row_id: str) -> list[object]:
        """Bytes are given as text too, since the column may be of either type."""
        found = super().spellings(row_id)
        return [f"\\x{one.hex()}" if isinstance(one, bytes) else one for one in found]


class MySqlDriver(Driver):
    label, dialect, module, extra = "MySQL and MariaDB", "mysql+pymysql", "pymysql", "mysql"

    def connect(self) -> Any:
        import pymysql

        _, database, host, port, user, mode = self.location
        encoders: Any = pymysql.converters.encoders
        mode = mode or ("verify-full" if self.authority else "prefer")
        connection = pymysql.connect(
            host=host,
            user=user,
            password=self.password.encode(),
            database=database,
            charset="utf8mb4",
            conv=encoders,  # with no decoders, values stay text
            ssl=self._tls(mode),
            ssl_disabled=mode == "disable",
            read_timeout=self.seconds * 2,
            write_timeout=self.seconds * 2,
            defer_connect=True,
        )
        connection.connect(_socket_to(host, port))
        return connection

    def _tls(self, mode: str) -> Any:
        if mode in ("disable", "prefer"):
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.trust_the_system(context)
        if self.authority:
            context.load_verify_locations(cadata=self.authority)
        context.check_hostname = mode == "verify-full"
        if mode == "require" and not self.authority:
            context.verify_mode = ssl.CERT_NONE
        return context

    def beginning(self) -> Sequence[str]:
        """A server's own limits would cut a result, or a list of readers, without an error."""
        return [
            f"SET SESSION sql_select_limit = {2**64 - 1}, group_concat_max_len = {2**30}",
            "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            "START TRANSACTION READ ONLY",
        ]

    def cancel(self, connection: Any) -> None:
        with closing(self.connect()) as other:
            other.cursor().execute(f"KILL QUERY {connection.thread_id():d}")

    def abandon(self, connection: Any) -> None:
        """Otherwise PyMySQL tries to read the rest of a result when it is collected."""
        if connection._result:
            connection._result.unbuffered_active = False

    def refuses_login(self, error: BaseException) -> bool:
        return error.args[:1] in ((1045,), (1698,))


class SqlServerDriver(Driver):
    """It has no read-only transactions. Each is rolled back."""

    label, dialect, module, extra = "SQL Server", "mssql+pymssql", "pymssql", "sqlserver"
    size = "datalength"

    def connect(self) -> Any:
        import pymssql

        _, database, host, port, user, mode = self.location
        with _socket_to(host, port) as tried:
            ip = tried.getpeername()[0]
        return pymssql.connect(
            server=ip,
            port=str(port),
            user=user,
            password=self.password,
            database=database,
            appname="crawladmin",
            encryption="require" if mode == "require" else "request",
            login_timeout=_CONNECT_SECONDS,
            timeout=int(self.seconds) + 1,
        )

    def refuses_login(self, error: BaseException) -> bool:
        return any(isinstance(one, tuple) and one[:1] == (18456,) for one in error.args)


class SqliteDriver(Driver):
    label, dialect, module = "SQLite", "sqlite", "sqlite3"
    size = "length"
    finds_our_tables = f"SELECT 1 FROM sqlite_master WHERE name = '{_OUR_TABLE}'"

    def connect(self) -> Any:
        path = self.location.database
        if os.path.realpath(path) != path:
            raise OutOfReach(f"{path} has become a symbolic link, which is not followed.")
        if is_our_own(self.location):
            raise OutOfReach(OWN_DATABASE)
        if not Path(path).is_file():
            raise OutOfReach(f"There is no file {path}.")
        connection = sqlite3.connect(
            f"file:{quote(path)}?mode=ro",
            uri=True,
            timeout=self.seconds / 2,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    def beginning(self) -> Sequence[str]:
        return ["PRAGMA query_only = ON", "BEGIN"]

    def cancel(self, connection: Any) -> None:
        connection.interrupt()

    def spellings(self, row_id: str) -> list[object]:
        """A column that is computed has no type, so a number must be given as one."""
        found = super().spellings(row_id)
        if number := _A_NUMBER.fullmatch(row_id):
            is_whole = not number[1] and abs(int(row_id)) < 2**63
            found.append(int(row_id) if is_whole else float(row_id))
        return found


def _socket_to(host: str, port: int) -> socket.socket:
    *others, last = guarded_ips(host, port)
    for ip in others:
        try:
            return socket.create_connection((ip, port), _CONNECT_SECONDS)
        except OSError:
            continue
    return socket.create_connection((last, port), _CONNECT_SECONDS)


DRIVERS: dict[Product, type[Driver]] = {
    Product.POSTGRESQL: PostgreSqlDriver,
    Product.MYSQL: MySqlDriver,
    Product.SQL_SERVER: SqlServerDriver,
    Product.SQLITE: SqliteDriver,
}
