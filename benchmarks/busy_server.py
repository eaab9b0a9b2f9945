"""Saving a form, and SQLite's log, while three sources crawl flat out through `serve`."""

import time
from pathlib import Path
from statistics import median

from benchmarks import reference_site
from benchmarks.measure import print_table, require
from tests.installation import Installation, source_form

_SOURCES = 3
_LONGEST_SECONDS = 900


def run(folder: Path, pages: int, repeat: int) -> None:
    """One run is hundreds of samples, so it is not repeated."""
    with reference_site.served(folder, pages, _SOURCES) as starts, Installation(folder) as site:
        site.serve(f"--workers={_SOURCES}")
        console = site.console()
        console.post("/sources/new/", **source_form(starts[0], name="idle", save_only=1))

        def save() -> float:
            started = time.perf_counter()
            form = source_form(starts[0], name="idle", contact=str(started))
            require("Saved." in console.post("/sources/1/edit/", **form), "a form was not saved")
            return time.perf_counter() - started

        idle = [save() for _ in range(20)]
        for start in starts:
            console.post("/sources/new/", **source_form(start, connections=32))
        busy, log_bytes, deadline = [], 0, time.monotonic() + _LONGEST_SECONDS
        log = site.home / "crawladmin.sqlite3-wal"
        while not all(
            "up to date" in (page := console.get(f"/sources/{n + 2}/")) and "Finished" in page
            for n in range(_SOURCES)
        ):
            require(time.monotonic() < deadline, "the crawls did not finish")
            busy.append(save())
            console.get("/search/?q=page")
            log_bytes = max(log_bytes, log.stat().st_size if log.exists() else 0)
        require(len(site.export()) == _SOURCES * pages, "pages are missing")

    print_table(
        f"{_SOURCES} sources of {pages:,} pages through `serve`; the largest write-ahead log seen "
        f"was {log_bytes / 2**20:.0f} MB",
        ["Saving a form", "Saves, none failed", "Median (s)", "Ratio", "Longest (s)"],
        [
            [name, str(len(times)), f"{median(times):.3f}", f"{ratio:.1f}", f"{max(times):.2f}"]
            for name, times in (("Idle", idle), ("While they crawl", busy))
            for ratio in [median(times) / median(idle)]
        ],
    )
