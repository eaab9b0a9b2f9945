"""Every screen and API list on a small source and on one a hundred times its size, in mid-crawl."""

import contextlib
import time
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import quote

from benchmarks import reference_site
from benchmarks.measure import call_in, print_table
from tests.installation import Installation, eventually

_ORIGINALS, _DELAY, _SAMPLES = 1000, 0.05, 3
_JOB = "/sources/1/"
_SCREENS = """
/ /sources/ /sources/1/ /sources/1/edit/ /sources/1/properties/ /sources/1/login/
/sources/1/map/ /sources/1/history/ /sources/1/held/ /sources/1/delete/ /sources/1/index/reindex/
/sources/1/documents/ /sources/1/documents/?state=failed /sources/1/documents/?depth=1
/sources/1/documents/?q=nowhere /sources/1/reports/broken-links/ /sources/1/reports/waiting/
/sources/1/reports/largest/?q=nowhere /sources/1/reports/slowest/
/sources/1/reports/largest/ /sources/1/reports/traps/
/documents/1/ /documents/500/ /crawls/1/ /log/ /log/?outcome=failed /log/?q=nowhere /schedules/
/hosts/ /hosts/1/ /hosts/rules/ /quotas/ /outputs/ /outputs/1/ /outputs/1/refused/ /system/
/system/alerts/ /system/history/ /system/retention/ /search/?q=777 /metrics
/admin/jobs/document/ /admin/jobs/link/ /admin/jobs/logentry/ /admin/jobs/delivery/
/api/v1/sources /api/v1/jobs /api/v1/crawls /api/v1/crawls/1/log /api/v1/outputs
/api/v1/outputs/1/refused /api/v1/sources/1/documents
"""


def run(folder: Path, pages: int, repeat: int) -> None:
    sizes = (pages, 100 * pages)
    with contextlib.ExitStack() as stack:
        starts = stack.enter_context(reference_site.served(folder, _ORIGINALS, hosts=2))
        installations = [
            stack.enter_context(Installation(folder / str(size), DATABASE_URL="")) for size in sizes
        ]
        consoles = [_filled(*one) for one in zip(installations, starts, sizes, strict=True)]
        for installation, console in reversed([*zip(installations, consoles, strict=True)]):
            console.post(f"{_JOB}action/", action="incremental")
            eventually(lambda one=installation: int(one.shell(_CHECKED)), 600)
        rows = []
        for path in (*_SCREENS.split(), "/explain/?address={}"):
            paths = [path.format(quote(start)) for start in starts]
            samples = [[*map(_seconds, consoles, paths)] for _ in range(_SAMPLES * repeat)]
            small, large = map(median, zip(*samples, strict=True))
            rows.append((large / small, path.partition("={")[0], small, large))
    print_table(
        "Screens and API lists while the source is crawled",
        ["Path", *(f"{size:,} documents (ms)" for size in sizes), "Ratio"],
        [
            [f"`{path}`", f"{1000 * small:.0f}", f"{1000 * large:.0f}", f"{ratio:.1f}"]
            for ratio, path, small, large in sorted(rows, reverse=True)
        ],
    )


_CHECKED = "print(Crawl.objects.get(ending='').checked)"


def _filled(installation: Any, start: str, size: int) -> Any:
    installation.run("crawl", start, "--connections=32", "--delay=0").check_returncode()
    installation.apply({"sources": [{"name": start.removeprefix("http://"), "delay": _DELAY}]})
    installation.serve()
    console = installation.console()
    installation.stop()
    token = call_in(installation, "big_source", f"multiply({size // _ORIGINALS})")
    installation.serve(port=installation.port)
    console.send_header("Authorization", f"Bearer {token}")
    return console


def _seconds(console: Any, path: str) -> float:
    started = time.perf_counter()
    console.get(path)
    return time.perf_counter() - started
