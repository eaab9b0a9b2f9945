"""The screens that show all sources, with 10 sources and with 1,000."""

import contextlib
import time
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import call_in, print_table, require
from tests.installation import PASSWORD, Console, Installation

_FEW, _SAMPLES = 10, 15
_ROLES = ("administrator", "viewer")
# Each with words that it must show. The first three are held to twice their time.
_SCREENS = {
    "/sources/": "Trend",
    "/": "has failed",
    "/schedules/": "Crawls that overlap on one host",
    "/sources/?attention=1": "The crawl has failed",
    "/sources/?q=intranet&sort=-failed": "Trend",
    "/schedules/?week=1": "Crawls that overlap on one host",
    "/schedules/?week=8": "Crawls that overlap on one host",
}


def run(folder: Path, pages: int, repeat: int) -> None:
    sizes = (_FEW, max(pages // 10, _FEW + 1))
    with contextlib.ExitStack() as stack:
        homes = [_filled(stack.enter_context(Installation(folder / str(n))), n) for n in sizes]
        by_role = {role: [_console(home, role) for home in homes] for role in _ROLES}
        rows = []
        for (path, words), (role, consoles) in product(_SCREENS.items(), by_role.items()):
            for console in consoles:
                require(words in console.get(path), f"{path} lacks “{words}”")
            samples = [[_seconds(one, path) for one in consoles] for _ in range(_SAMPLES * repeat)]
            few, many = map(median, zip(*samples, strict=True))
            rows.append(
                [f"`{path}`", role, f"{1000 * few:.0f}", f"{1000 * many:.0f}", f"{many / few:.1f}"]
            )
    header = ["Path", "Role", *(f"{size:,} sources (ms)" for size in sizes), "Ratio"]
    print_table("Screens with many sources", header, rows)


def _filled(installation: Any, size: int) -> Any:
    """It has no worker, so nothing is fetched."""
    installation.skip_migrating().shell(
        f"User.objects.create_superuser('administrator', '', '{PASSWORD}');"
        f"User.objects.create_user('viewer', '', '{PASSWORD}')"
    )
    call_in(installation, "made_up_sources", f"build({size})")
    installation.web()
    return installation


def _console(installation: Any, name: str) -> Any:
    console = Console(f"http://127.0.0.1:{installation.port}")
    console.get("/login/")
    console.post("/login/", username=name, password=PASSWORD)
    return console


def _seconds(console: Any, path: str) -> float:
    started = time.perf_counter()
    console.get(path)
    return time.perf_counter() - started
