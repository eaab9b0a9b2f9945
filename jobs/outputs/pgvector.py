"""A table in PostgreSQL, with a row for each record and a column for each field."""

import contextlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from jobs.outputs import fields, mappings
from jobs.outputs.base import Body, Change, Down, Held, Holdings, Problems, Sender, Target, puts
from jobs.outputs.postgres_session import DatabaseAddress, PostgresSession
from jobs.policy.content.field_names import ACCESS, MARK, VECTOR
from jobs.store.deliveries import Item

if TYPE_CHECKING:
    from psycopg import Connection

_PAGE = 500
_LONGEST_NAME = 63
# pgvector indexes no longer vectors.
_MOST_INDEXED = 2000
_MADE_BY_US = f"Made by {MARK}"
_NAME = r"[a-z_][a-z0-9_]{0,62}"
_COLUMNS = {"list": "text[]", "number": "double precision", "integer": "integer"}
_COLUMNS |= {"date": "timestamptz"}
# Our words for PostgreSQL's categories of types.
_CATEGORIES = {"N": "number", "D": "date", "B": "boolean"}


def _quoted(name: str) -> str:
    """As an identifier in a query that has parameters."""
    return '"' + name.replace('"', '""').replace("%", "%%") + '"'


class Pgvector(Sender):
    label = "PostgreSQL with pgvector"
    settings = {
        "url": DatabaseAddress(
            "Address",
            "Such as postgresql://crawladmin@db.example.com:5432/assistant. It is stored "
            "encrypted, since it may hold a password.",
        ),
        "table": fields.Text(
            "Table",
            "Lower-case letters, digits and _, after a schema and a dot if you like. A missing "
            "table is made.",
            rf"(?:{_NAME}\.)?{_NAME}",
            initial="crawladmin",
        ),
        "user": fields.Text("User name", "In place of one in the address.", required=False),
        "password": fields.Secret("Password"),
    }
    place = ("url", "table")
    uses_tls = True
    carries_passages = True
    prefers_passages = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._session = PostgresSession(target.settings, target.authority)
        self._table = ".".join(map(_quoted, target.settings["table"].split(".")))

    @classmethod
    def access_filter(cls, name: str, values: Sequence[str] | None) -> str:
        listed = ", ".join("'" + value.replace("'", "''") + "'" for value in values or ())
        return "TRUE" if values is None else f"{_quoted(name)} IN ({listed})" if listed else "FALSE"

    def close(self) -> None:
        self._session.close()

    def check(self) -> list[str]:
        """It rehearses `prepare`, but for a change of dimension, which rewrites the table."""
        import psycopg

        with self._session.transaction() as database:
            is_new = self._comment(database) is None
            notes = self._set_up(database, is_trial=True)
            raise psycopg.Rollback
        return ["The table does not exist yet, and will be made."] if is_new else notes

    def prepare(self) -> list[str]:
        with self._session.transaction() as database:
            return self._set_up(database, is_trial=False)

    def _comment(self, database: "Connection[Any]") -> str | None:
        """None if there is no such table."""
        sql = "SELECT coalesce(obj_description(oid, 'pg_class'), '') FROM pg_class WHERE oid = "
        row = database.execute(sql + "to_regclass(%s)", [self._table]).fetchone()
        return row[0] if row else None

    def _set_up(self, database: "Connection[Any]", is_trial: bool) -> list[str]:
        if long := [name for name in self.names.values() if len(name.encode()) > _LONGEST_NAME]:
            raise Down(f"“{long[0]}” is too long for a column. Rename it under “Field names”.")
        if (comment := self._comment(database)) is None:
            database.execute(f"CREATE TABLE {self._table} (id text PRIMARY KEY)", [])
            database.execute(f"COMMENT ON TABLE {self._table} IS '{_MADE_BY_US}'", [])
        is_ours = comment in (None, _MADE_BY_US)
        rows = database.execute(
            "SELECT attname, typcategory, typname, atttypmod FROM pg_attribute JOIN pg_type t ON "
            "t.oid = atttypid WHERE attrelid = to_regclass(%s) AND attnum > 0",
            [self._table],
        ).fetchall()
        present = {name: _CATEGORIES.get(category, kind) for name, category, kind, _ in rows}
        if present.get(self.id_field) not in ("text", "varchar"):
            raise Down("The table has no column “id” of the type text, and is never altered.")
        vector, wanted = self.names.get(VECTOR), self.target.dimension
        held = next((n for name, _, kind, n in rows if (name, kind) == (vector, "vector")), -1)
        if wanted and held not in (-1, wanted):
            if not is_ours:
                raise mappings.other_dimension(vector or "", held, wanted)
            if not is_trial:
                self._resize(database, _quoted(vector or ""), wanted)
        for ours, theirs in self.names.items() if is_ours else ():
            if theirs not in present:
                self._add_column(database, ours, _quoted(theirs))
        notes = mappings.fit(self, present.get, lambda _: is_ours)
        if is_ours and (wanted or 0) > _MOST_INDEXED:
            notes.append(f"pgvector cannot index vectors of over {_MOST_INDEXED:,} numbers.")
        return notes

    def _add_column(self, database: "Connection[Any]", ours: str, column: str) -> None:
        kind = self.target.types[ours]
        if kind != VECTOR:
            added = f"ALTER TABLE {self._table} ADD {column} {_COLUMNS.get(kind, 'text')}"
            database.execute(added, [])
            if ours == ACCESS:
                database.execute(f"CREATE INDEX ON {self._table} ({column})", [])
        elif dimension := self.target.dimension:
            _install_extension(database)
            database.execute(f"ALTER TABLE {self._table} ADD {column} vector({dimension})", [])
            self._index_vectors(database, column, dimension)

    def _resize(self, database: "Connection[Any]", column: str, dimension: int) -> None:
        """The old model's vectors go. Every row gets a new one when it is sent again."""
        indexes = database.execute(
            "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = to_regclass(%s) AND "
            "indexrelid IN (SELECT c.oid FROM pg_class c JOIN pg_am a ON a.oid = relam "
            "WHERE amname IN ('hnsw', 'ivfflat')) "
            "AND pg_get_indexdef(indexrelid, 1, true) IN (%s, %s)",
            [self._table, column, column.strip('"')],
        )
        for (index,) in indexes.fetchall():
            database.execute(f"DROP INDEX {index}")
        resized = f"ALTER TABLE {self._table} ALTER {column} TYPE vector({dimension}) USING NULL"
        database.execute(resized, [])
        self._index_vectors(database, column, dimension)

    def _index_vectors(self, database: "Connection[Any]", column: str, dimension: int) -> None:
        if dimension <= _MOST_INDEXED:
            index = f"CREATE INDEX ON {self._table} USING hnsw ({column} vector_cosine_ops)"
            database.execute(index, [])

    @property
    def _columns(self) -> str:
        """The column for vectors is made once their dimension is known."""
        absent = None if self.target.dimension or not self.target.has_vectors else VECTOR
        names = (theirs for ours, theirs in self.names.items() if ours != absent)
        return ", ".join(map(_quoted, [self.id_field, *names]))

    def send(self, changes: Sequence[Change]) -> Problems:
        with self._session.transaction(carries_rows=True) as database:
            keys = [change.key for change in changes]
            database.execute(f"DELETE FROM {self._table} WHERE id = ANY(%s)", [keys])
            if lines := puts(changes):
                database.execute(
                    f"INSERT INTO {self._table} ({self._columns}) SELECT {self._columns} "
                    f"FROM json_populate_recordset(NULL::{self._table}, %s::json)",
                    [(b"[%b]" % b",".join(lines)).decode()],
                )
        return {}

    def holdings(self, cursor: Any) -> Holdings:
        with self._session.transaction() as database:
            rows = database.execute(
                f"SELECT to_json(found.*) FROM (SELECT {self._columns} FROM {self._table} "
                f"WHERE id > %s ORDER BY id LIMIT {_PAGE}) AS found",
                [cursor or ""],
            ).fetchall()
        held = [Held(row[self.id_field], self._as_sent(row)) for (row,) in rows]
        return Holdings(held, held[-1].key if len(held) == _PAGE else None)

    def _as_sent(self, row: Body) -> Body:
        if self.target.has_vectors and isinstance(row.get(name := self.names.get(VECTOR, "")), str):
            with contextlib.suppress(ValueError):
                return row | {name: json.loads(row[name])}
        return row

    def differing(self, held: Held, item: Item) -> list[str]:
        """PostgreSQL writes a date in its own way, and a column of text takes any value as JSON."""
        found = super().differing(held, item)
        sent = self.body(item) if found else {}
        return [name for name in found if not _is_same(sent.get(name), held.body.get(name))]

    def holds(self, key: str) -> bool:
        with self._session.transaction() as database:
            found = database.execute(f"SELECT 1 FROM {self._table} WHERE id = %s", [key])
            return found.fetchone() is not None


def _install_extension(database: "Connection[Any]") -> None:
    import psycopg

    try:
        database.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.Error as error:
        raise Down(
            "The database lacks the extension pgvector. Install it on the server, and have a "
            f"superuser run CREATE EXTENSION vector. PostgreSQL: {error.diag.message_primary}"
        ) from None


def _is_same(sent: Any, held: Any) -> bool:
    try:
        if not isinstance(sent, str):
            return bool(json.loads(held) == sent)
        one, other = (datetime.fromisoformat(text) for text in (sent, held))
        return one.replace(tzinfo=one.tzinfo or UTC) == other.replace(tzinfo=other.tzinfo or UTC)
    except (TypeError, ValueError):
        return False
