"""On SQLite, compresses the texts, fills the contentless index, and gives the freed disk back.

Each part is a transaction of its own. After a kill, it goes on with what is left.
"""

import contextlib
import json
import zlib
from collections.abc import Iterator
from typing import Any

from django.db import OperationalError, migrations, transaction

from jobs.policy.common.compression import SHORTEST_COMPRESSED, compressed, decompressed
from jobs.policy.search.scoring import searched
from jobs.policy.search.tokens import spaced
from jobs.store.upgrade_progress import StepProgress

ROWS = 500


def convert(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        compress_texts(cursor)
        if "jobs_oldsearchwords" in connection.introspection.table_names(cursor):
            fill_index(cursor)
            with transaction.atomic(connection.alias):
                cursor.execute("DROP TABLE jobs_oldsearchwords")
        shrink(cursor)


def parts(cursor: Any, work: str, key: str, rows: str) -> Iterator[tuple[int, int]]:
    """The first and last key of each part of `rows`, which is a table and a condition."""
    progress = StepProgress(work, cursor.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])
    following, last = f"SELECT {key} FROM {rows} AND {key} > %s ORDER BY {key} LIMIT {ROWS}", 0
    while keys := cursor.execute(following, [last]).fetchall():
        yield keys[0][0], (last := keys[-1][0])
        progress.advance(len(keys))


def compress_texts(cursor: Any) -> None:
    plain = "jobs_documenttext WHERE typeof(text) = 'text'"
    for part in parts(cursor, "compressing texts", "document_id", plain):
        with transaction.atomic(cursor.db.alias):
            sql = f"SELECT document_id, text FROM {plain} AND document_id BETWEEN %s AND %s"
            with cursor.db.cursor() as texts:
                rows = [(compressed(text), pk) for pk, text in texts.execute(sql, part)]
            cursor.executemany(
                "UPDATE jobs_documenttext SET text = %s WHERE document_id = %s",
                [row for row in rows if isinstance(row[0], bytes)],
            )


def fill_index(cursor: Any) -> None:
    """It reads the old index's plain table of words, so a damaged index does not stop it."""
    (done,) = cursor.execute("SELECT coalesce(max(id), 0) FROM jobs_indexedwords").fetchone()
    left = f"jobs_oldsearchwords_content WHERE id > {done}"
    for part in parts(cursor, "indexing texts", "id", left):
        with transaction.atomic(cursor.db.alias), cursor.db.cursor() as old:
            noted: list[tuple[Any, ...]] = []
            for pk, labels, words, document_id, text, properties in old.execute(
                "SELECT w.id, c0, c1, t.document_id, t.text, t.properties "
                "FROM jobs_oldsearchwords_content w CROSS JOIN jobs_searchentry e ON e.id = w.id "
                "LEFT JOIN jobs_documenttext t ON t.document_id = e.document_id "
                "WHERE w.id BETWEEN %s AND %s ORDER BY w.id",
                part,
            ):
                sql = "INSERT INTO jobs_searchwords (rowid, title, text) VALUES (%s, %s, %s)"
                cursor.execute(sql, [pk, labels, words])
                source = searched(decompressed(text), json.loads(properties)) if text else ""
                if len(words) >= SHORTEST_COMPRESSED and spaced(source) == words:
                    noted.append(
                        (pk, document_id, zlib.crc32(words.encode()), compressed(labels), None)
                    )
                else:
                    noted.append((pk, None, None, compressed(labels), compressed(words)))
            cursor.executemany("INSERT INTO jobs_indexedwords VALUES (%s, %s, %s, %s, %s)", noted)


def shrink(cursor: Any) -> None:
    """Without room for the copy that this needs, the file keeps its size, and fills up again."""
    if not cursor.execute("SELECT 1 FROM jobs_documenttext LIMIT 1").fetchall():
        return
    StepProgress("shrinking the database’s file").tell()
    (kept,) = cursor.execute("PRAGMA temp_store").fetchone()
    cursor.execute("PRAGMA temp_store = FILE")
    with contextlib.suppress(OperationalError):
        cursor.execute("VACUUM")
    cursor.execute(f"PRAGMA temp_store = {kept}")
    cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("jobs", "0046_contentless_search")]
    operations = [migrations.RunPython(convert)]
