"""Rendering: its speed beside Crawlee, its cost where no page needs it, and its memory."""

import contextlib
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil

from benchmarks import crawl_speed, peers, reference_site, scripted_site
from benchmarks.measure import measure, print_table, require
from benchmarks.scripted_site import ScriptedSite
from tests.installation import MANAGE, Installation

_CONNECTIONS = 4  # on two cores, more of them slow Crawlee down
_CRAWL = [*MANAGE, "crawl", f"--connections={_CONNECTIONS}", "--delay=0", "--output=none", "--json"]
_CRAWLEE_BROWSER = "Crawlee's browser"
_CRAWLEE = "Crawlee", "Full"
_STRETCHES, _SECONDS_A_SAMPLE = 5, 1


class CrawlFigures(NamedTuple):
    seconds: float
    rendered: int
    requests: int
    downloads: int
    data_files: int


class MemorySample(NamedTuple):
    rendered: int
    megabytes: float
    browser_megabytes: float


def run(folder: Path, pages: int, repeat: int) -> None:
    pages //= 10
    runs: dict[tuple[str, str], list[CrawlFigures]] = defaultdict(list)
    with scripted_site.served(folder, pages, shell_every=10) as site:
        for number in range(repeat):
            runs[_CRAWLEE].append(_by_crawlee(site))
            with Installation(folder / str(number), DATABASE_URL="") as installation:
                installation.run("migrate")
                runs["`crawl`", "Full"].append(_by_command(installation, site, "added"))
                runs["`crawl`", "Incremental, nothing changed"].append(
                    _by_command(installation, site, "unchanged")
                )

    results = {name: [*map(median, zip(*found, strict=True))] for name, found in runs.items()}
    crawlee = results[_CRAWLEE][0]
    served = ["Requests", "With status 200", "Data files among those"]
    print_table(
        f"{pages:,} pages of which a tenth need scripts, with {_CONNECTIONS} connections",
        ["Crawler", "Crawl", "Seconds", "Times as fast as Crawlee", "Pages rendered", *served],
        [
            [*name, f"{seconds:.1f}", f"{crawlee / seconds:.1f}", *(f"{n:,.0f}" for n in counts)]
            for name, (seconds, *counts) in results.items()
        ],
    )


def _by_crawlee(site: ScriptedSite) -> CrawlFigures:
    """Its browser asks for each page that it renders, so the server can count them."""
    site.forget_requests()
    result = peers.adaptive_crawlee(site.start, _CONNECTIONS, _CRAWLEE_BROWSER)
    _require_texts("Crawlee", site, [json.loads(line) for line in result.output.splitlines()])
    rendered = sum(
        r.agent == _CRAWLEE_BROWSER and r.path.endswith(".html") for r in site.requests()
    )
    return _figures(site, result.seconds, rendered)


def _by_command(installation: Any, site: ScriptedSite, outcome: str) -> CrawlFigures:
    """It renders the body that it has fetched, so the server sees only the requests for data."""
    site.forget_requests()
    result = measure([*_CRAWL, site.start], installation.environment)
    summary = json.loads(result.output)
    require(summary[outcome] == len(site.paragraphs), result.output)
    _require_texts("`crawl`", site, installation.export())
    return _figures(site, result.seconds, summary["rendered"])


def _require_texts(crawler: str, site: ScriptedSite, documents: list[dict[str, str]]) -> None:
    wrong = site.misread({document["url"]: document["text"] for document in documents})
    require(not wrong, f"{crawler} misread {len(wrong)} pages, such as {wrong[:3]}")


def _figures(site: ScriptedSite, seconds: float, rendered: int) -> CrawlFigures:
    requests = site.requests()
    downloads = sum(request.status == "200" for request in requests)
    data_files = sum(request.downloads_data for request in requests)
    return CrawlFigures(seconds, rendered, len(requests), downloads, data_files)


def run_cost(folder: Path, pages: int, repeat: int) -> None:
    """The two settings take turns at going first, so that a drifting machine favours neither."""
    seconds: dict[str, list[float]] = {"never": [], "automatic": []}
    with reference_site.served(folder, pages) as (start,):
        for number in range(repeat):
            for setting in sorted(seconds, reverse=number % 2 == 1):
                with Installation(folder / f"{number}-{setting}", DATABASE_URL="") as installation:
                    installation.run("migrate")
                    options = "--output=none", f"--rendering={setting}"
                    result = crawl_speed.crawl(installation, start, pages, "added", *options)
                require(json.loads(result.output)["rendered"] == 0, result.output)
                seconds[setting].append(result.seconds)

    never = median(seconds["never"])
    print_table(
        f"The reference site, {pages:,} pages",
        ["Rendering", "Seconds", "Ratio", "Fastest run", "Slowest run"],
        [
            [name, *(f"{n:.2f}" for n in (median(s), median(s) / never, min(s), max(s)))]
            for name, s in seconds.items()
        ],
    )


def run_memory(folder: Path, pages: int, repeat: int) -> None:
    pages //= 5
    with (
        scripted_site.served(folder, pages, shell_every=1) as site,
        Installation(folder / "installation", DATABASE_URL="") as installation,
    ):
        installation.run("migrate")
        samples, summary = _sample_crawl(installation, site)
        require(summary["rendered"] >= summary["added"] == pages, str(summary))
        _require_texts("`crawl`", site, installation.export())
    require(any(s.browser_megabytes for s in samples), "the browser is no child of the command")

    ends = [pages * n // _STRETCHES for n in range(_STRETCHES + 1)]
    stretches = {
        f"To {end:,}": [sample for sample in samples if begin < sample.rendered < end]
        for begin, end in pairwise(ends)
    }
    require(all(stretches.values()), "the crawl was too short to sample: give more pages")
    rows = {
        "All processes, median": [median(s.megabytes for s in f) for f in stretches.values()],
        "All processes, peak": [max(s.megabytes for s in f) for f in stretches.values()],
        "The browser, median": [median(s.browser_megabytes for s in f) for f in stretches.values()],
    }
    print_table(
        f"Memory (PSS, in MB) while {pages:,} pages are rendered",
        ["Pages", *stretches, "Last to first"],
        [
            [name, *(f"{size:,.0f}" for size in sizes), f"{sizes[-1] / sizes[0]:.2f}"]
            for name, sizes in rows.items()
        ],
    )


def _sample_crawl(
    installation: Any, site: ScriptedSite
) -> tuple[list[MemorySample], dict[str, int]]:
    samples, command = [], [*_CRAWL, site.start]
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(command, env=installation.environment, stdout=output) as crawl:
            head = psutil.Process(crawl.pid)
            while crawl.poll() is None:
                rendered = {r.path for r in site.requests() if r.downloads_data}
                samples.append(MemorySample(len(rendered), *_megabytes(head)))
                time.sleep(_SECONDS_A_SAMPLE)
        require(crawl.returncode == 0, f"the crawl ended with status {crawl.returncode}")
        output.seek(0)
        return samples, json.load(output)


def _megabytes(head: psutil.Process) -> tuple[float, float]:
    """Of the whole tree of processes, and of the browser's among them."""
    total = browser = 0.0
    for process in (head, *head.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            size = process.memory_full_info().pss / 2**20
            total += size
            browser += size if "chrom" in process.name().lower() else 0
    return total, browser
