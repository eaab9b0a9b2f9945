"""Searches in a small index and in one a hundred times its size, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks import peers, trimming
from benchmarks.made_up_files import SINGULAR, SINGULAR_FILES
from benchmarks.measure import call_in, postgres_in, print_table, require
from tests.installation import Installation

# By label: the query, and whether facets are counted.
SEARCHES = {
    f"A word in {SINGULAR_FILES} files": (SINGULAR, False),
    "The same with a typo": ("singualr", False),
    "A word in 1% of the files": ("hundredth", False),
    "A question, whose words are in up to 10%": (f"Is the {SINGULAR} rare tenth hundredth?", False),
    "A word in every file": ("every", False),
    "The same with facets": ("every", True),
}
_FOR_TANTIVY = (SINGULAR, "hundredth", "every")


def run(folder: Path, pages: int, repeat: int) -> None:
    """All four indexes are filled first, so that their times are taken close together."""
    sizes, samples = (pages, 100 * pages), 3 * repeat
    with postgres_in(folder) as server, ExitStack() as stack:
        indexes = {
            (name, size): stack.enter_context(
                Installation(folder / f"{name}-{size}", DATABASE_URL=url)
            )
            for name, url in (("SQLite", ""), ("PostgreSQL", server.url))
            for size in sizes
        }
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(_fill, indexes.values(), (size for _, size in indexes)))
        found = [_timings(installation, samples) for installation in indexes.values()]
        _print_times(folder, found, sizes, samples)
        for (name, size), installation in indexes.items():
            if size == sizes[1]:
                trimming.compare(installation, name, size, samples)


def _print_times(
    folder: Path, found: list[dict[str, float]], sizes: tuple[int, int], samples: int
) -> None:
    tantivy = peers.tantivy(folder, sizes[1], samples, _FOR_TANTIVY)
    rows = []
    for label, (query, has_facets) in SEARCHES.items():
        times = [timings[label] for timings in found]
        row = [label]
        for small, large in (times[:2], times[2:]):
            row += [f"{1000 * small:.0f}", f"{1000 * large:.0f}", f"{large / small:.1f}"]
        is_compared = query in tantivy and not has_facets
        rows.append([*row, f"{1000 * tantivy[query]:.2g}" if is_compared else ""])
    columns = (f"{sizes[0]:,}", f"{sizes[1]:,}", "Ratio")
    header = [f"{name}, {columns[0]}" for name in ("SQLite", "PostgreSQL")]
    print_table(
        "Milliseconds for the best ten hits, by the number of files",
        ["Search", header[0], *columns[1:], header[1], *columns[1:], f"tantivy, {columns[1]}"],
        rows,
    )


def _fill(installation: Installation, files: int) -> None:
    (share := installation.folder / "share").mkdir()
    installation.run("crawl", str(share)).check_returncode()
    call_in(installation, "big_search", f"fill({files})")


def _timings(installation: Installation, samples: int) -> dict[str, float]:
    found = call_in(installation, "big_search", f"untrimmed_timings({SEARCHES}, {samples})")
    require(all(hits >= SINGULAR_FILES for _, hits in found.values()), "a search found too little")
    return {label: seconds for label, (seconds, _) in found.items()}
