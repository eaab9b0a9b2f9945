"""Other crawlers on the same site, and another search engine on the same files."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import Measurement, measure

_HERE = Path(__file__).parent
_PROGRAMS = _HERE / ".venv/bin"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def scrapy(folder: Path, start: str) -> tuple[Measurement, int]:
    items = folder / "items.jsonl"
    spider: list[str | Path] = [_PROGRAMS / "scrapy", "runspider", _HERE / "scrapy_spider.py"]
    result = measure([*spider, "--loglevel=ERROR", "-a", f"address={start}", "-O", items])
    with items.open() as lines:
        return result, sum(1 for _ in lines)


def crawlee(folder: Path, start: str) -> tuple[Measurement, int]:
    result = measure([_PROGRAMS / "python", _HERE / "crawlee_spider.py", start])
    return result._replace(output=""), result.output.count("\n")


def adaptive_crawlee(start: str, connections: int, agent: str) -> Measurement:
    """Its output has a line of JSON for each page. `agent` is the user agent of its browser."""
    named = os.environ.get("CRAWLADMIN_BROWSER")
    browser = next(filter(None, map(shutil.which, [named] if named else _BROWSERS)), None)
    if browser is None:
        raise SystemExit("This benchmark needs Chromium. On Debian: apt install chromium")
    spider = _HERE / "crawlee_adaptive_spider.py"
    return measure([_PROGRAMS / "python", spider, start, str(connections), browser, agent])


def wget(folder: Path, start: str) -> tuple[Measurement, int]:
    """It has one connection, and only downloads."""
    shutil.rmtree(copy := folder / "wget", ignore_errors=True)
    result = measure(["wget", "--quiet", "--no-proxy", "-r", "--level=inf", "-P", copy, start])
    return result, sum(1 for _ in copy.rglob("*.html"))


def tantivy(folder: Path, files: int, samples: int, queries: Sequence[str]) -> dict[str, float]:
    """The seconds for each query."""
    (index := folder / "tantivy").mkdir()
    script: list[str | Path] = [_PROGRAMS / "python", "-m", "benchmarks.tantivy_search"]
    return json.loads(measure([*script, index, str(files), str(samples), *queries]).output)
