"""Crawling a large folder, and reading a large sitemap."""

import json
import os
import shutil
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks import first_release
from benchmarks.measure import measure, print_table, require
from tests.installation import MANAGE, Installation
from tests.site import Site, sitemap

_FILES_A_FOLDER = 100
_ENTRIES = 50_000
_KNOWN = "from jobs.models import Job; print(Job.objects.get().known)"
# The command, ending with an error if it opens a file of the folder.
_WATCHED = """
import os, re, sys
from crawladmin.cli import main
def watch(event, arguments):
    if event == "open" and re.search(r"\\d[.]txt", str(arguments[0])):
        os._exit(3)
sys.addaudithook(watch)
main()
"""


def run_folder(folder: Path, pages: int, repeat: int) -> None:
    root, files = folder.resolve() / "share", 10 * pages
    for number in range(files):
        path = root / str(number // 10_000) / str(number // _FILES_A_FOLDER) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"File {number}")
    arguments = ["crawl", str(root), "--output=none", "--json"]
    release = [MANAGE[0], first_release.unpacked(folder) / "manage.py"]
    runs = defaultdict(list)
    for _ in range(repeat):
        for name, program in (("release", release), ("first", MANAGE)):
            shutil.rmtree(folder / "crawler", ignore_errors=True)
            with Installation(folder / "crawler") as installation:
                measure([*program, "migrate"], environment := installation.environment)
                result = measure([*program, *arguments], environment)
                require(json.loads(result.output)["added"] == files, result.output)
                runs[name].append(result.seconds)
                if program is MANAGE:
                    measure([MANAGE[0], "-c", _WATCHED, *arguments], environment)
                    result = measure([*MANAGE, *arguments], environment)
                    require(json.loads(result.output)["unchanged"] == files, result.output)
                    runs["recheck"].append(result.seconds)
        started = time.perf_counter()
        require(_walk(str(root)) == files, "the walk missed files")
        runs["walk"].append(time.perf_counter() - started)
    old, first, recheck, walk = map(median, runs.values())
    print_table(
        f"A folder of {files:,} files",
        ["Work", "Seconds", "Compared with", "Its seconds", "Times as fast"],
        [
            [work, f"{ours:.1f}", other, f"{theirs:.1f}", f"{theirs / ours:.2f}"]
            for work, ours, other, theirs in (
                ("First crawl", first, "Release 0.1.0", old),
                ("Recheck", recheck, "A bare walk", walk),
            )
        ],
    )


def _walk(path: str) -> int:
    with os.scandir(path) as entries:
        return sum(_walk(e.path) if e.is_dir() else bool(e.stat()) for e in entries)


def run_sitemap(folder: Path, pages: int, repeat: int) -> None:
    entries = [
        (f"/articles/2024/an-article-with-a-long-name-{n}", "2024-03-19") for n in range(_ENTRIES)
    ]
    site = Site({"/sitemap.xml": sitemap(*entries)})
    with Installation(folder) as installation:
        installation.run("migrate")
        # With depth 0 its entries are all stored, and none is fetched.
        command = [*MANAGE, "crawl", f"{site.origin}/sitemap.xml", "--depth=0", "--delay=0"]
        result = measure(command, installation.environment)
        known = installation.run("shell", "--no-imports", "--command", _KNOWN).stdout
    site.close()
    require(int(known) == _ENTRIES + 1, f"it knows {known} addresses")
    print_table(
        f"A sitemap of {_ENTRIES:,} entries",
        ["Seconds", "Largest process (MB)"],
        [[f"{result.seconds:.1f}", f"{result.megabytes:.0f}"]],
    )
