"""Copying a whole database, between SQLite and PostgreSQL in either direction."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction

from jobs.models import Delivery, DocumentText, Output, ReplacedVersion, Scan, ScanBody, SearchEntry
from jobs.models.output import BUILT_IN
from jobs.store import keyset, packed_links
from jobs.store.search import fulltext, vocabulary

_ALIAS = "file"
_ROWS, _LONG_ROWS = 5000, 200


@contextlib.contextmanager
def drafted(file: Path) -> Iterator[Path]:
    """Yields a private temporary file, which is renamed to `file` only if the block succeeds."""
    handle, name = tempfile.mkstemp(".draft", f".{file.name}.", file.parent)
    try:
        yield Path(name)
        os.fsync(handle)
        Path(name).replace(file)
    finally:
        os.close(handle)
        for left in (name, f"{name}-journal"):
            Path(left).unlink(missing_ok=True)


@contextlib.contextmanager
def opened(file: Path) -> Iterator[str]:
    """Opens an SQLite file as an extra Django database, and yields its alias."""
    own = {"ENGINE": "django.db.backends.sqlite3", "NAME": file}
    connections.settings[_ALIAS] = connections.configure_settings({"default": own})["default"]
    try:
        yield _ALIAS
    finally:
        connections[_ALIAS].close()
        del connections[_ALIAS], connections.settings[_ALIAS]


def snapshot(file: Path) -> None:
    """Writes a consistent copy of the default SQLite database, without blocking writers."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(file)])


def damage(using: str = DEFAULT_DB_ALIAS) -> str:
    """What SQLite finds wrong with its file, or ""."""
    with connections[using].cursor() as cursor:
        cursor.execute("PRAGMA quick_check(1)")
        return "" if (found := cursor.fetchone()[0]) == "ok" else " ".join(found.split())


def copy(source: str, target: str) -> None:
    """Replaces all rows of `target` with those of `source`. Both need the same migrations.

    SQLite and PostgreSQL store the built-in search's index differently. So a copy between the two
    leaves the index out, and puts every document into the backlog of the built-in search.
    """
    ours, theirs = connections[source], connections[target]
    if ours.vendor == theirs.vendor == "sqlite":
        ours.ensure_connection()
        theirs.ensure_connection()
        ours.connection.backup(theirs.connection)
        return
    models = apps.get_models(include_auto_created=True)
    with transaction.atomic(source), transaction.atomic(target), theirs.cursor() as cursor:
        if ours.vendor == "postgresql":
            ours.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for database in (ours, theirs):
            if database.vendor == "postgresql":  # each side is idle while the other works
                database.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        tables = [*(model._meta.db_table for model in models), vocabulary.TABLE]
        for statement in theirs.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        (fulltext.Sqlite if theirs.vendor == "sqlite" else fulltext.Postgres)().clear(cursor)
        for model in models:
            if model is not SearchEntry:
                _copy_table(model, source, theirs, cursor)
        if theirs.vendor == "sqlite":
            packed_links.index_anew(cursor)
        for statement in theirs.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        built_in = Output.objects.using(target).get(kind=BUILT_IN)
        Delivery.objects.using(target).filter(output=built_in).update(
            pending=True, awaits_vectors=False
        )


def _copy_table(model: Any, source: str, target: Any, cursor: Any) -> None:
    fields = [field for field in model._meta.concrete_fields if not field.generated]
    rows = model._base_manager.using(source).all()
    columns = ("pk", *(field.attname for field in fields))
    size = _LONG_ROWS if model in (DocumentText, ReplacedVersion, Scan) else _ROWS
    size = 1 if model is ScanBody else size
    table = f"{model._meta.db_table} ({', '.join(target.ops.quote_name(f.column) for f in fields)})"
    for chunk in keyset.value_chunks(rows, columns, size):
        prepared = [_prepared(fields, row[1:], target) for row in chunk]
        if target.vendor == "sqlite":
            marks = ", ".join(["%s"] * len(fields))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", prepared)
        else:
            with target.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as stream:
                for row in prepared:
                    stream.write_row(row)


def _prepared(fields: Sequence[Any], row: Sequence[Any], target: Any) -> list[Any]:
    return [
        value
        if value is None
        or (type(value) in (int, bool) and field.get_internal_type() != "JSONField")
        else field.get_db_prep_save(value, target)
        for field, value in zip(fields, row, strict=True)
    ]
