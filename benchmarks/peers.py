"""Other crawlers on the same site. Each gives its measurement and the number of pages it read."""

import shutil
from pathlib import Path

from benchmarks.measure import Measurement, measure

_HERE = Path(__file__).parent
_PROGRAMS = _HERE / ".venv/bin"


def scrapy(folder: Path, start: str) -> tuple[Measurement, int]:
    items = folder / "items.jsonl"
    spider: list[str | Path] = [_PROGRAMS / "scrapy", "runspider", _HERE / "scrapy_spider.py"]
    result = measure([*spider, "--loglevel=ERROR", "-a", f"address={start}", "-O", items])
    with items.open() as lines:
        return result, sum(1 for _ in lines)


def crawlee(folder: Path, start: str) -> tuple[Measurement, int]:
    result = measure([_PROGRAMS / "python", _HERE / "crawlee_spider.py", start])
    return result._replace(output=""), result.output.count("\n")


def wget(folder: Path, start: str) -> tuple[Measurement, int]:
    """It has one connection, and only downloads."""
    shutil.rmtree(copy := folder / "wget", ignore_errors=True)
    result = measure(["wget", "--quiet", "--no-proxy", "-r", "--level=inf", "-P", copy, start])
    return result, sum(1 for _ in copy.rglob("*.html"))
