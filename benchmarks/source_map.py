"""The map of a small source and of one a hundred times its size, and the time to count them."""

import contextlib
import time
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

from benchmarks import reference_site
from benchmarks.measure import call_in, print_table
from tests.installation import Installation

_ORIGINALS, _SAMPLES = 100, 5
_MAP, _API = "/sources/1/map/", "/api/v1/sources/1/map"
# Each with the folder that is asked for.
_VIEWS = {
    "The map as it opens": (_MAP, ""),
    "Four levels open": (_MAP, "deep/5/5/5/"),
    "The first page of a wide folder": (_MAP, "wide/"),
    "A late page of it": (_MAP, "wide/900/"),
    "The wide folder in the API": (_API, "wide/"),
}
_COUNTS = {
    "all": "Counting all, as after an upgrade",
    "one": "Counting after one document has changed",
    "census": "The census, for comparison",
}


def run(folder: Path, pages: int, repeat: int) -> None:
    sizes = (pages, 100 * pages)
    with contextlib.ExitStack() as stack:
        starts = stack.enter_context(reference_site.served(folder, _ORIGINALS, hosts=2))
        consoles, counting = [], []
        for start, size in zip(starts, sizes, strict=True):
            installation = stack.enter_context(Installation(folder / str(size), DATABASE_URL=""))
            installation.run("crawl", start, "--connections=32", "--delay=0").check_returncode()
            installation.serve()
            consoles.append(console := installation.console())
            installation.stop()
            token = call_in(installation, "big_source", f"multiply({size // _ORIGINALS})")
            counting.append(call_in(installation, "big_source", "spread_over_folders()"))
            installation.serve(port=installation.port)
            console.send_header("Authorization", f"Bearer {token}")
        rows = []
        for name, (path, below) in _VIEWS.items():
            folders = [below and f"{start.rstrip('/')}/{below}" for start in starts]
            paths = [f"{path}?{urlencode({'folder': one})}" for one in folders]
            samples = [[*map(_seconds, consoles, paths)] for _ in range(_SAMPLES * repeat)]
            rows.append((name, *map(median, zip(*samples, strict=True))))
    rows += [(name, *(seconds[key] for seconds in counting)) for key, name in _COUNTS.items()]
    print_table(
        "The map, where a tenth of the documents have a folder each in one wide folder",
        ["", *(f"{size:,} documents (ms)" for size in sizes), "Ratio"],
        [[name, f"{1000 * a:,.0f}", f"{1000 * b:,.0f}", f"{b / a:.1f}"] for name, a, b in rows],
    )


def _seconds(console: Any, path: str) -> float:
    started = time.perf_counter()
    console.get(path)
    return time.perf_counter() - started
