"""One worker against four, on hosts so slow that waiting is the limit."""

import contextlib
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import postgres_in, print_table, require
from tests.cluster.services import Redis
from tests.installation import Installation, eventually
from tests.site import Answer, Site, fan, html

_HOSTS, _CONNECTIONS, _ANSWER_SECONDS = 16, 8, 0.5
_WARM_UP_SECONDS, _SECONDS = 8, 25
_START = """
from jobs.engine.lifecycle import control
from jobs.store import db_clock
control.start(Job.objects.get().pk, db_clock.now())
"""


def run(folder: Path, pages: int, repeat: int) -> None:
    rates = defaultdict(list)
    with postgres_in(folder) as postgres:
        for number in range(repeat):
            for workers in (1, 4):
                place = postgres.folder.parent / f"redis-{number}-{workers}"
                with Redis(place, folder / "redis.log") as broker:
                    cluster = {"DATABASE_URL": postgres.url, "CELERY_BROKER_URL": broker.url}
                    rates[workers].append(_rate(folder / f"{number}-{workers}", workers, cluster))
    require("deadlock" not in postgres.log.read_text(), "PostgreSQL logged a deadlock")
    print_table(
        f"{_HOSTS} hosts that answer after {_ANSWER_SECONDS:g} s; no deadlock was logged",
        [f"Workers of {_CONNECTIONS} connections", "Pages a second", "Ratio"],
        [
            [str(workers), f"{median(found):.1f}", f"{median(found) / median(rates[1]):.2f}"]
            for workers, found in rates.items()
        ],
    )


def _slow_leaf(request: Any) -> Answer:
    time.sleep(_ANSWER_SECONDS)
    return html(request.path)


def _rate(folder: Path, workers: int, cluster: dict[str, str]) -> float:
    with contextlib.ExitStack() as stack:
        sites = [Site({"/": fan(400)["/"], "*": _slow_leaf}) for _ in range(_HOSTS)]
        for site in sites:
            stack.callback(site.close)
        installation = stack.enter_context(
            Installation(folder, CRAWLADMIN_WORKER_CONNECTIONS=str(_CONNECTIONS), **cluster)
        )
        source = {"name": "slow", "start_addresses": [site.origin for site in sites]}
        installation.apply({"sources": [source | {"delay": 0, "connections": 4}]})
        installation.celery("beat")
        installation.celery("worker", "--pool=solo", "--queues=tick,propagate,deliver")
        for number in range(workers):
            installation.celery("worker", "--pool=solo", "--queues=fetch", f"--hostname={number}")
        eventually(lambda: int(installation.shell("print(Worker.objects.count())")) > workers)
        installation.shell(_START)
        eventually(lambda: any(site.requests for site in sites))
        time.sleep(_WARM_UP_SECONDS)
        before = sum(len(site.requests) for site in sites)
        time.sleep(_SECONDS)
        return (sum(len(site.requests) for site in sites) - before) / _SECONDS
