"""Crawling a table and a bucket, against the bare query and the bare listing."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psycopg

from benchmarks.measure import Measurement, measure, postgres_in, print_table, require, typical
from tests import engines
from tests.connectors.servers import SeaweedFs
from tests.installation import MANAGE, Installation

_TABLE = """
    CREATE TABLE {table} AS SELECT n AS id, 'Article ' || n AS title,
        'The text of article ' || n || ' is about ' || md5((n % 5000)::text) || '.' AS text,
        timestamptz '2025-01-01' + n * interval '1 second' AS changed_at
    FROM generate_series(1, {rows}) n;
    ALTER TABLE {table} ADD PRIMARY KEY (id);
"""
_HEADER = ["First crawl", "Unchanged", "Bare", "÷ bare", "Without starting", "One changed"]
_OBJECTS_A_FOLDER = 100
_LENGTHS = (
    "print([(c.ended_at - c.started_at).total_seconds() for c in Crawl.objects.order_by('id')])"
)


def run_database(folder: Path, pages: int, repeat: int) -> None:
    with postgres_in(folder) as server, psycopg.connect(server.url, autocommit=True) as database:
        rows = [_of_table(folder, server.url, database, n * pages, repeat) for n in (10, 100)]
    print_table("A table in PostgreSQL", ["Rows", *_HEADER], rows)


def _of_table(folder: Path, url: str, database: Any, size: int, repeat: int) -> list[str]:
    table = f"articles_{size}"
    database.execute(_TABLE.format(table=table, rows=size))
    database.execute(f"VACUUM ANALYZE {table}")

    def bare() -> int:
        return len(database.execute(f"SELECT id, changed_at FROM {table}").fetchall())

    def change() -> None:
        database.execute(f"UPDATE {table} SET text = 'New.', changed_at = now() WHERE id = 7")

    source = {"kind": "database", "url": url, "query": f"SELECT * FROM {table}"}
    return _figures(folder / table, source, size, bare, change, repeat)


def run_bucket(folder: Path, pages: int, repeat: int) -> None:
    require(bool(engines.prefix()), engines.ABSENT)
    size = 10 * pages
    with TemporaryDirectory() as place:
        Path(place).chmod(0o755)
        with SeaweedFs(Path(place) / "seaweedfs", folder / "seaweedfs.log") as server:
            (client := server.client()).create_bucket(Bucket="files")

            def put(number: int, text: str = "File") -> None:
                key = f"{number // _OBJECTS_A_FOLDER}/{number}.txt"
                client.put_object(Bucket="files", Key=key, Body=f"{text} {number}".encode())

            def bare() -> int:
                listed = client.get_paginator("list_objects_v2").paginate(Bucket="files")
                return sum(len(page["Contents"]) for page in listed)

            with ThreadPoolExecutor(4) as pool:
                list(pool.map(put, range(size)))
            source = {"start_addresses": ["s3://files"], "endpoint": server.endpoint}
            source |= {"access_key": server.access_key, "secret_key": server.secret_key}
            row = _figures(folder / "files", source, size, bare, lambda: put(7, "New"), repeat)
    print_table("A bucket in SeaweedFS", ["Objects", *_HEADER], [row])


def _figures(
    folder: Path,
    source: dict[str, Any],
    size: int,
    bare: Callable[[], int],
    change: Callable[[], None],
    repeat: int,
) -> list[str]:
    """A crawl is the whole command. The bare read runs in this process, which is connected."""
    with Installation(folder) as installation:
        installation.apply({"sources": [source | {"name": "It", "audience": "everyone"}]})

        def crawl(outcome: str, count: int) -> Measurement:
            result = measure([*MANAGE, "crawl", "It", "--json"], installation.environment)
            require(json.loads(result.output)[outcome] == count, result.output)
            return result

        first, rechecks, bare_seconds = crawl("added", size), [], []
        for _ in range(repeat):
            started = time.perf_counter()
            require(bare() == size, "the bare read missed some")
            bare_seconds.append(time.perf_counter() - started)
            rechecks.append(crawl("unchanged", size))
        own = median(json.loads(installation.shell(_LENGTHS))[1:])
        change()
        changed, recheck, least = crawl("changed", 1), typical(rechecks), median(bare_seconds)
    ratios = [f"{seconds / least:.1f}" for seconds in (recheck.seconds, own)]
    return [f"{size:,}", _cell(first), _cell(recheck), f"{least:.2f} s", *ratios, _cell(changed)]


def _cell(result: Measurement) -> str:
    return f"{result.seconds:,.1f} s, {result.megabytes:.0f} MB"
