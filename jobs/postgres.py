"""Connecting to the PostgreSQL of a source or an output, past the address guard."""

import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from jobs.http.servers import guarded_ips

if TYPE_CHECKING:
    from psycopg import Connection

_CONNECT_SECONDS = 10


def connect(given: Mapping[str, Any], authority: str, autocommit: bool) -> "Connection[Any]":
    """`given` has libpq's parameters. Raises OutOfReach, or psycopg's errors."""
    import psycopg  # it is slow to import, and most processes never need it

    ips = guarded_ips(given["host"], given["port"])
    own = {"host": ",".join([given["host"]] * len(ips)), "hostaddr": ",".join(ips)}
    with tempfile.NamedTemporaryFile("w") as roots, tempfile.NamedTemporaryFile() as empty:
        # The passwords of crawladmin's own account must not reach another server.
        own |= {"passfile": empty.name, "application_name": "crawladmin"}
        if authority:
            roots.write(authority)
            roots.flush()
            own |= {"sslrootcert": roots.name, "sslmode": given.get("sslmode", "verify-full")}
        elif given.get("sslmode") == "verify-full":
            own["sslrootcert"] = "system"
        options: dict[str, Any] = {**given, **own, "connect_timeout": _CONNECT_SECONDS}
        # Prepared statements would not work through PgBouncer.
        return psycopg.connect(autocommit=autocommit, prepare_threshold=None, **options)
