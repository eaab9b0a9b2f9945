"""The reference site through `crawl` and `serve`, beside other crawlers."""

import contextlib
import json
import sqlite3
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks import peers, reference_site
from benchmarks.measure import (
    Measurement,
    call_in,
    measure,
    postgres_in,
    print_table,
    require,
    typical,
)
from tests.installation import MANAGE, Installation, source_form

_PEERS = {"Scrapy": peers.scrapy, "Crawlee": peers.crawlee, "`wget -r`": peers.wget}
_FULL, _AGAIN = "Full, `--output none`", "Incremental, nothing changed"
_SEARCHABLE = "Full, until every page is searchable"
_COMMAND, _SERVE, _POSTGRES = "`crawl`", "`serve`", "`crawl` on PostgreSQL"
_LAST_CRAWL = (
    "SELECT count(*), min(added + unchanged) FROM jobs_crawl WHERE ending <> '' "
    "AND NOT EXISTS (SELECT 1 FROM jobs_delivery WHERE pending)"
)


def crawl(installation: Any, start: str, pages: int, outcome: str, *options: str) -> Measurement:
    command = [*MANAGE, "crawl", start, "--connections=32", "--delay=0", "--json", *options]
    result = measure(command, installation.environment)
    require(json.loads(result.output)[outcome] == pages, result.output)
    return result


def run(folder: Path, pages: int, repeat: int) -> None:
    runs: dict[tuple[str, str], list[Measurement]] = defaultdict(list)
    stored = {}
    with reference_site.served(folder, pages) as (start,), postgres_in(folder) as postgres:
        for number in range(repeat):
            for name, peer in _PEERS.items():
                result, read = peer(folder, start)
                require(read == pages, f"{name} read {read} pages")
                runs["Full", name].append(result)
            for way, url in ((_COMMAND, ""), (_POSTGRES, postgres.url)):
                with Installation(folder / f"{number}-{bool(url)}", DATABASE_URL=url) as plain:
                    plain.run("migrate")
                    limited = "--output=none", "--depth=100"
                    runs[_FULL, way].append(crawl(plain, start, pages, "added", *limited))
                    runs[_AGAIN, way].append(crawl(plain, start, pages, "unchanged"))
                with Installation(plain.folder / "search", DATABASE_URL=url) as searched:
                    searched.run("migrate")
                    runs[_SEARCHABLE, way].append(crawl(searched, start, pages, "added"))
                    stored[url] = call_in(searched, "storage", "bytes_for_each()")
            for work, result in _through_serve(folder / f"{number}-serve", start, pages).items():
                runs[work, _SERVE].append(result)

    results = {name: typical(found) for name, found in runs.items()}
    scrapy = results["Full", "Scrapy"].seconds
    print_table(
        f"The reference site, {pages:,} pages",
        ["Crawler", "Crawl", "Seconds", "Times as fast as Scrapy", "Largest process (MB)"],
        [
            [way, work, f"{s:.1f}", f"{scrapy / s:.1f}", f"{megabytes:.0f}" if megabytes else ""]
            for (work, way), (s, megabytes, _) in results.items()
        ],
    )
    print_table(
        "Bytes stored for each searchable page",
        ["Database", *stored[""]],
        [
            ["PostgreSQL" if url else "SQLite", *(f"{size:,.0f}" for size in parts.values())]
            for url, parts in stored.items()
        ],
    )


def _through_serve(folder: Path, start: str, pages: int) -> dict[str, Measurement]:
    """From the click until the crawl has ended and nothing is left to deliver."""
    results = {}
    for outputs, works in (([], (_FULL, _AGAIN)), ([1], (_SEARCHABLE,))):
        with Installation(folder / str(len(outputs)), DATABASE_URL="") as installation:
            installation.serve()
            console = installation.console()
            form = source_form(start, connections=32, outputs=outputs, max_depth=100, save_only=1)
            console.post("/sources/new/", **form)
            time.sleep(5)  # for the workers to start
            database = sqlite3.connect(installation.home / "crawladmin.sqlite3")
            with contextlib.closing(database):
                for crawls, work in enumerate(works, 1):
                    started = time.perf_counter()
                    console.post("/sources/1/action/", action="incremental")
                    while (found := database.execute(_LAST_CRAWL).fetchall()[0])[0] < crawls:
                        require(time.perf_counter() - started < pages, "the crawl did not end")
                        time.sleep(0.05)
                    results[work] = Measurement(time.perf_counter() - started, 0)
                    require(found[1] == pages, "pages are missing")
    return results
