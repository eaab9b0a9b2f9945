"""A fast check whether any of several queries has a row, for the tick to run every second.

Building a query costs the ORM many times more than running it, so the SQL is built only once.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from jobs.store import bulk

Queries = Callable[[datetime], Iterable[QuerySet[Any]]]
"""Builds queries for a time. They may use that time as it is, but no time derived from it."""

_STAND_IN = datetime(1999, 9, 9, tzinfo=UTC)


def finds_any(queries: Queries, now: datetime) -> bool:
    sql, parameters = _built(queries)
    stand_in, moment = map(connection.ops.adapt_datetimefield_value, (_STAND_IN, now))
    return bool(bulk.query(sql, *(moment if p == stand_in else p for p in parameters))[0][0])


@cache
def _built(queries: Queries) -> tuple[str, list[Any]]:
    parts = [rows.order_by().values("pk").query.sql_with_params() for rows in queries(_STAND_IN)]
    tests = " OR ".join(f"EXISTS ({sql})" for sql, _ in parts)
    return f"SELECT {tests}", [one for _, parameters in parts for one in parameters]
