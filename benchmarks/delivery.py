"""Filling OpenSearch beside a bare bulk loop, and crawling with an output that is dead."""

import json
import socket
import time
from collections import defaultdict
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import reference_site
from benchmarks.crawl_speed import crawl
from benchmarks.measure import print_table, require
from tests import engines
from tests.installation import Installation, free_port

_BATCH = 500
_DELIVER = """
import time
from jobs.engine.delivery import dispatcher
from jobs.engine.run import advance
while advance.advance(Job.objects.get().pk, 60):
    pass
started = time.perf_counter()
while dispatcher.deliver(5):
    pass
print(time.perf_counter() - started)
"""


def run_engine(folder: Path, pages: int, repeat: int) -> None:
    require(engines.prefix() is not None, engines.ABSENT)
    seconds = defaultdict(list)
    with (
        reference_site.served(folder, pages) as (start,),
        Installation(folder / "crawler") as installation,
        engines.OpenSearch() as engine,
    ):
        crawl(installation, start, pages, "added", "--output=none")
        name = installation.export()[0]["source"]
        for number in range(repeat + 1):  # the first warms the engine up
            ours, bare = f"ours-{number}", f"bare-{number}"
            output = {"name": ours, "kind": "opensearch", "url": engine.url, "index": ours}
            source = {"name": name, "outputs": [ours]}
            installation.apply({"outputs": [output], "sources": [source]})
            seconds["crawladmin"].append(float(installation.shell(_DELIVER)))
            documents = _documents(engine, ours)
            seconds["A bare bulk loop"].append(_bare_loop(engine, ours, bare, documents))
            require(len(documents) == len(_documents(engine, bare)) == pages, "some are missing")
            installation.apply({"sources": [source | {"outputs": []}]})
            installation.shell(_DELIVER)
            engine.ask("DELETE", f"/{bare}")
    rates = {name: pages / median(found[1:]) for name, found in seconds.items()}
    print_table(
        f"{pages:,} documents into OpenSearch",
        ["Sender", "Documents a second", "Share"],
        [[name, f"{r:,.0f}", f"{r / rates['A bare bulk loop']:.0%}"] for name, r in rates.items()],
    )


def _documents(engine: Any, index: str) -> list[dict[str, Any]]:
    engine.ask("POST", f"/{index}/_refresh")
    page, found = engine.ask("POST", f"/{index}/_search?scroll=1m", {"size": 1000}), []
    while hits := page["hits"]["hits"]:
        found += hits
        page = engine.ask(
            "POST", "/_search/scroll", {"scroll": "1m", "scroll_id": page["_scroll_id"]}
        )
    return found


def _bare_loop(engine: Any, like: str, index: str, documents: list[dict[str, Any]]) -> float:
    """The documents are in memory, and go into an index with the same mappings."""
    started = time.perf_counter()
    engine.ask("PUT", f"/{index}", engine.ask("GET", f"/{like}/_mapping")[like])
    for at in range(0, len(documents), _BATCH):
        pairs = (({"index": {"_id": d["_id"]}}, d["_source"]) for d in documents[at : at + _BATCH])
        body = "".join(f"{json.dumps(line)}\n" for line in chain.from_iterable(pairs)).encode()
        require(not engine.ask("POST", f"/{index}/_bulk", body)["errors"], "a document failed")
    return time.perf_counter() - started


def run_dead(folder: Path, pages: int, repeat: int) -> None:
    seconds = defaultdict(list)
    with (
        reference_site.served(folder, pages) as (start,),
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        ports = {
            "None": 0,
            "Refuses connections": free_port(),
            "Never answers": silent.getsockname()[1],
        }
        for number in range(repeat):
            for name, port in ports.items():
                with Installation(folder / f"{number}-{port}") as installation:
                    output = {"name": "dead", "kind": "opensearch", "index": "dead"}
                    installation.apply(
                        {"outputs": [output | {"url": f"http://127.0.0.1:{port or 1}"}]}
                    )
                    options = [
                        "--connections=32",
                        "--delay=0",
                        f"--output={'dead' if port else 'none'}",
                    ]
                    installation.run("crawl", start, *options)
                    took, added = installation.shell(_LAST_CRAWL).split()
                require(int(added) == pages, "pages are missing")
                seconds[name].append(float(took))
    plain = median(seconds["None"])
    print_table(
        f"A full crawl of {pages:,} pages, from its start to its end",
        ["Output", "Seconds", "Ratio"],
        [[name, f"{median(s):.1f}", f"{median(s) / plain:.2f}"] for name, s in seconds.items()],
    )


_LAST_CRAWL = """
crawl = Crawl.objects.get()
print((crawl.ended_at - crawl.started_at).total_seconds(), crawl.added)
"""
