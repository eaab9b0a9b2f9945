"""What a tick costs while nothing is due, on a small installation and on a large one."""

import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from benchmarks import reference_site
from benchmarks.measure import call_in, print_table
from tests.installation import Installation, eventually, source_form

_IDLE_SECONDS = 20


def run(folder: Path, pages: int, repeat: int) -> None:
    with Installation(folder / "small") as small, Installation(folder / "large") as large:
        sizes = {small: (10, pages), large: (1000, 100 * pages)}
        for installation, (jobs, documents) in sizes.items():
            call_in(installation, "idle_jobs", f"build({jobs}, {documents})")
        runs = [[call_in(i, "idle_jobs", "time_a_tick()") for i in sizes] for _ in range(repeat)]
    costs = [median(column) for column in zip(*runs, strict=True)]
    print_table(
        "A tick with nothing due",
        ["Jobs", "Documents", "Tick (ms)", "Ratio"],
        [
            [f"{jobs:,}", f"{documents:,}", f"{1000 * cost:.1f}", f"{cost / costs[0]:.2f}"]
            for (jobs, documents), cost in zip(sizes.values(), costs, strict=True)
        ],
    )


def run_serve(folder: Path, pages: int, repeat: int) -> None:
    """After a crawl, so that the workers have loaded all that they ever do."""
    with reference_site.served(folder, pages // 10) as (start,), Installation(folder) as site:
        server = psutil.Process(site.serve().pid)
        console = site.console()
        console.post("/sources/new/", **source_form(start, connections=32))
        eventually(lambda: "Finished" in console.get("/sources/1/"))
        time.sleep(_IDLE_SECONDS)
        family = [server, *server.children(recursive=True)]
        used = [sum(sum(process.cpu_times()[:2]) for process in family)]
        for _ in range(repeat):
            time.sleep(_IDLE_SECONDS)
            used.append(sum(sum(process.cpu_times()[:2]) for process in family))
        memory = [process.memory_full_info() for process in family]
    share = median(after - before for before, after in pairwise(used)) / _IDLE_SECONDS
    sizes = [sum(one.pss for one in memory), sum(one.rss for one in memory)]
    print_table(
        "Idle `serve`",
        ["Processes", "Share of a core", "Memory (MB)", "With shared pages counted in each (MB)"],
        [[str(len(family)), f"{share:.1%}", *(f"{size / 2**20:.0f}" for size in sizes)]],
    )
