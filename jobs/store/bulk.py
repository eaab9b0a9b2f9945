"""Bulk inserts and updates, with the SQL for both SQLite and PostgreSQL."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from django.db import DatabaseError, OperationalError, connection, models, transaction

Row = Sequence[Any]


def is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def query(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


def is_damaged(fts5_table: str) -> bool:
    """Checks one of SQLite's inverted indexes, also against its content table. Blocks writers."""
    try:
        with transaction.atomic():
            query(f"INSERT INTO {fts5_table} ({fts5_table}, rank) VALUES ('integrity-check', 1)")
    except DatabaseError as error:
        if isinstance(error, OperationalError):
            raise
        return True
    return False


def among(column: str) -> str:
    """SQL for "`column` is one of the integers given by `numbers`", with a single parameter."""
    if is_sqlite():
        return f"{column} IN (SELECT value FROM json_each(%s))"
    return f"{column} = ANY(%s::bigint[])"


def numbers(values: Iterable[int]) -> str:
    listed = json.dumps(list(values), separators=(",", ":"))
    return listed if is_sqlite() else "{" + listed[1:-1] + "}"


class Among(models.Lookup):  # type: ignore[type-arg]
    """`id__among=ids`: like `__in` for integers, but its cost does not grow with the list."""

    lookup_name = "among"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        return among(column), (*parameters, numbers(self.rhs))


models.IntegerField.register_lookup(Among)
models.ForeignObject.register_lookup(Among)


class CountUpTo(models.Subquery):
    """Counts rows, and stops at a limit."""

    template = "(SELECT count(*) FROM (%(subquery)s) AS counted)"

    def __init__(self, rows: models.QuerySet[Any], most: int) -> None:
        super().__init__(rows.values("pk")[:most], output_field=models.IntegerField())


def insert(
    model: type[models.Model], names: Sequence[str], rows: Sequence[Row], on_conflict: str = ""
) -> None:
    if not rows:
        return
    fields = _fields(model, names)
    head = _insert_into(model, fields)
    tail = f"ON CONFLICT {on_conflict}" if on_conflict else ""
    if is_sqlite():
        _many(f"{head} VALUES ({', '.join('?' * len(fields))}) {tail}", _prepared(fields, rows))
    else:
        query(f"{head} SELECT * FROM {_unnest(fields)} {tail}", *_arrays(fields, rows))


def load(table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Inserts new rows of plain values in the fastest way, which is COPY on PostgreSQL."""
    if not rows:
        return
    into = f"{table} ({', '.join(columns)})"
    if is_sqlite():
        _many(f"INSERT INTO {into} VALUES ({', '.join('?' * len(columns))})", rows)
        return
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {into} FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(row)


def insert_fanned(model: type[models.Model], names: Sequence[str], rows: Sequence[Row]) -> None:
    """Inserts rows whose last value is a list of integers, as one row for each integer."""
    fields = _fields(model, names)
    if not is_sqlite():
        flat = [(*row[:-1], number) for row in rows for number in row[-1]]
        load(model._meta.db_table, [field.column for field in fields], flat)
    elif rows:
        _many(
            f"{_insert_into(model, fields)} "
            f"SELECT {'?, ' * (len(names) - 1)}value FROM json_each(?)",
            [(*row[:-1], numbers(row[-1])) for row in rows],
        )


def update(model: type[models.Model], names: Sequence[str], rows: Sequence[Row]) -> None:
    """Updates rows. Each holds the values for `names`, and then the primary key."""
    if not rows:
        return
    fields = _fields(model, [*names, model._meta.pk.name])
    table = model._meta.db_table
    *columns, key = (f'"{field.column}"' for field in fields)
    if is_sqlite():
        changes = ", ".join(f"{column} = ?" for column in columns)
        _many(f"UPDATE {table} SET {changes} WHERE {key} = ?", _prepared(fields, rows))
    else:
        changes = ", ".join(f"{column} = new.{column}" for column in columns)
        query(
            f"UPDATE {table} SET {changes} FROM {_unnest(fields)} "
            f"AS new ({', '.join(columns)}, {key}) WHERE {table}.{key} = new.{key}",
            *_arrays(fields, rows),
        )


def values(rows: Iterable[models.Model], names: Sequence[str]) -> list[Row]:
    """Turns model instances into rows for `update`."""
    return list(map(attrgetter(*names, "pk"), rows))


def _fields(model: type[models.Model], names: Sequence[str]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]


def _insert_into(model: type[models.Model], fields: Sequence[Any]) -> str:
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f"INSERT INTO {model._meta.db_table} ({columns})"


def _many(sql: str, rows: Sequence[Row]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(sql.replace("?", "%s"), rows)


def _unnest(fields: Sequence[Any]) -> str:
    """SQL that turns one JSON array a column into rows. JSON is far faster than psycopg arrays."""
    arrays = (
        f"ARRAY(SELECT json_array_elements_text(%s))::{field.cast_db_type(connection)}[]"
        for field in fields
    )
    return f"unnest({', '.join(arrays)})"


def _arrays(fields: Sequence[Any], rows: Sequence[Row]) -> list[str]:
    columns = zip(*_prepared(fields, rows), strict=True)
    return [json.dumps(column, default=str) for column in columns]


def _prepared(fields: Sequence[Any], rows: Sequence[Row]) -> Sequence[Row]:
    adapters = [(index, adapt) for index, field in enumerate(fields) if (adapt := _adapter(field))]
    if not adapters:
        return rows
    prepared = [list(row) for row in rows]
    for row in prepared:
        for index, adapt in adapters:
            if row[index] is not None:
                row[index] = adapt(row[index])
    return prepared


def _adapter(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return json.dumps
    if isinstance(field, models.DateTimeField) and is_sqlite():
        return cache(connection.ops.adapt_datetimefield_value)  # a batch has few different times
    return None
