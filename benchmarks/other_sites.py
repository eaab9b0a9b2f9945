"""A site a hundred times the size of the reference site, and a real manual."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

from benchmarks import peers, reference_site
from benchmarks.crawl_speed import crawl
from benchmarks.measure import measure, print_table, require, typical
from tests.installation import MANAGE, Installation

MANUAL = Path("/usr/share/doc/python3/html")


def run_growth(folder: Path, pages: int, repeat: int) -> None:
    runs = defaultdict(list)
    with (
        reference_site.served(folder / "small", pages) as (small,),
        reference_site.served(folder / "large", 100 * pages) as (large,),
    ):
        for _ in range(repeat):
            for size, start in ((pages, small), (100 * pages, large)):
                with Installation(folder / "crawler") as installation:
                    installation.run("migrate")
                    runs[size].append(crawl(installation, start, size, "added", "--output=none"))
                shutil.rmtree(installation.folder)
    results = {size: typical(found) for size, found in runs.items()}
    seconds, megabytes, _ = results[pages]
    print_table(
        "A full crawl with `--output none`",
        ["Pages", "Milliseconds a page", "Ratio", "Largest process (MB)", "Ratio"],
        [
            [
                f"{size:,}",
                f"{1000 * s / size:.2f}",
                f"{s / size / (seconds / pages):.2f}",
                f"{mb:.0f}",
                f"{mb / megabytes:.2f}",
            ]
            for size, (s, mb, _) in results.items()
        ],
    )


def run_manual(folder: Path, pages: int, repeat: int) -> None:
    require(MANUAL.exists(), "it needs Python's manual. On Debian: apt install python3-doc")
    shutil.copytree(MANUAL, folder / "site", ignore_dangling_symlinks=True)
    runs, read = defaultdict(list), {}
    with reference_site.behind_nginx(folder) as (origin,):
        start = f"{origin}/index.html"
        for number in range(repeat):
            result, read["Scrapy"] = peers.scrapy(folder, start)
            runs["Scrapy"].append(result)
            for name, mode in (("until searchable", "automatic"), ("`--rendering never`", "never")):
                with Installation(folder / f"{number}-{mode}") as installation:
                    installation.run("migrate")
                    options = ["--connections=32", "--delay=0", f"--rendering={mode}", "--json"]
                    result = measure([*MANAGE, "crawl", start, *options], installation.environment)
                runs[f"`crawl`, {name}"].append(result)
                read[f"`crawl`, {name}"] = json.loads(result.output)["added"]
    seconds = {name: typical(found).seconds for name, found in runs.items()}
    print_table(
        "Python's manual",
        ["Crawler", "Pages", "Seconds", "Times as fast as Scrapy"],
        [[n, str(read[n]), f"{s:.1f}", f"{seconds['Scrapy'] / s:.2f}"] for n, s in seconds.items()],
    )
