"""The ordinary links of each page, as one row.

Most links give their target no distance, and never go. Those are packed. A link is a `Link` row
instead if it is a support, if it is lost, or if it is no plain link of a page. It is never both.

A link is packed as its *target*: the id of the document, negative if the link changes server. The
database's inverted index finds the pages that hold a target. That is GIN on PostgreSQL, and on
SQLite an FTS5 table, which `write` keeps in step.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from django.db import connection, models

from jobs.models import PackedLinks
from jobs.store import bulk

_INDEX = "jobs_packedlinkindex"
_COLUMNS = "page_id, targets"


class Sql(NamedTuple):
    text: str
    parameters: tuple[Any, ...]


def read(page_ids: Collection[int]) -> dict[int, set[int]]:
    """The targets by page. A page without any is left out."""
    if not page_ids:
        return {}
    sql = f"SELECT {_COLUMNS} FROM jobs_packedlinks WHERE {bulk.among('page_id')}"
    field: Any = PackedLinks._meta.get_field("targets")
    rows = bulk.query(sql, bulk.numbers(page_ids))
    return {page: set(field.from_db_value(targets)) for page, targets in rows}


def write(pages: Mapping[int, Collection[int]]) -> None:
    """Replaces the pages' targets."""
    if not pages:
        return
    sql = f"DELETE FROM jobs_packedlinks WHERE {bulk.among('page_id')} RETURNING {_COLUMNS}"
    outdated = sorted(bulk.query(sql, bulk.numbers(pages)))
    rows = [(page, bulk.numbers(sorted(pages[page]))) for page in sorted(pages) if pages[page]]
    bulk.load("jobs_packedlinks", ["page_id", "targets"], rows)
    if bulk.is_sqlite():
        bulk.load(_INDEX, [_INDEX, "rowid", "targets"], [("delete", *row) for row in outdated])
        bulk.load(_INDEX, ["rowid", "targets"], rows)


def index_anew(cursor: Any) -> None:
    """Builds SQLite's index from the rows."""
    cursor.execute(f"INSERT INTO {_INDEX} ({_INDEX}) VALUES ('rebuild')")


def mend_index() -> bool:
    """Checks SQLite's index, and rebuilds it if it is damaged. True if it was. Blocks writers."""
    if not (bulk.is_sqlite() and bulk.is_damaged(_INDEX)):
        return False
    with connection.cursor() as cursor:
        index_anew(cursor)
    return True


def out_of(page_ids: Iterable[int]) -> Sql:
    """Selects `page_id` and `target` for each packed link of these pages."""
    if bulk.is_sqlite():
        pairs = "page_id, value AS target FROM jobs_packedlinks, json_each(targets)"
    else:
        pairs = "page_id, unnest(targets) AS target FROM jobs_packedlinks"
    return Sql(f"SELECT {pairs} WHERE {bulk.among('page_id')}", (bulk.numbers(page_ids),))


def into(document_ids: Iterable[int]) -> Sql:
    """Selects `page_id` and `target` for each packed link to these documents."""
    if bulk.is_sqlite():
        pairs = (
            f"{_INDEX}.rowid AS page_id, value AS target FROM json_each(%s) CROSS JOIN {_INDEX} "
            f"""WHERE {_INDEX} MATCH '"' || value || '"'"""
        )
    else:
        pairs = (
            "page_id, target FROM unnest(%s::bigint[]) AS target, LATERAL "
            "(SELECT page_id FROM jobs_packedlinks WHERE targets @> ARRAY[target] OFFSET 0) holders"
        )
    targets = (target for pk in set(document_ids) for target in (pk, -pk))
    return Sql(f"SELECT {pairs}", (bulk.numbers(targets),))


def pages_holding(document_id: int, after: int | None, most: int) -> list[int]:
    """The next pages with a packed link to the document, in the order of their ids."""
    if bulk.is_sqlite():
        key, holders = "rowid", f"{_INDEX} WHERE {_INDEX} MATCH %s"
        sought = f'"{document_id}" OR "{-document_id}"'
    else:
        key, holders = "page_id", "jobs_packedlinks WHERE targets && %s::bigint[]"
        sought = bulk.numbers([document_id, -document_id])
    sql = f"SELECT {key} FROM {holders} AND {key} > %s ORDER BY {key} LIMIT %s"
    return [pk for (pk,) in bulk.query(sql, sought, after or 0, most)]


def between_hosts(page_ids: Iterable[int]) -> list[tuple[int, int, str, str]]:
    """The pages' links that may change server, each as page, target and the two addresses."""
    pairs, parameters = out_of(page_ids)
    return bulk.query(
        f"SELECT page_id, target, p.address, c.address FROM ({pairs}) l "
        "CROSS JOIN jobs_document p CROSS JOIN jobs_document c WHERE p.id = page_id "
        "AND c.id = abs(target) AND (target < 0 OR c.host_id <> p.host_id)",
        *parameters,
    )


class IsHeld(models.Func):
    """Whether some page has a packed link to the document with this id."""

    output_field = models.BooleanField()

    def as_sql(self, compiler: Any, *_: Any, **__: Any) -> tuple[str, Any]:
        pk, parameters = compiler.compile(self.source_expressions[0])
        if connection.vendor == "sqlite":
            holders = f"""{_INDEX} WHERE {_INDEX} MATCH {pk} || ' OR "-' || {pk} || '"'"""
        else:
            holders = f"jobs_packedlinks WHERE targets && ARRAY[{pk}, -{pk}]::bigint[] OFFSET 0"
        return f"EXISTS (SELECT 1 FROM {holders})", (*parameters, *parameters)
