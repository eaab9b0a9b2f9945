"""Half an hour of continuous jobs on changing sites, on one machine and on a cluster at once."""

import contextlib
import random
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import redis

from benchmarks.measure import call_in, print_table, require
from tests.cluster.rigs import Cluster, OneMachine
from tests.faults.changing_site import ChangingSite

_MINUTES, _SAMPLES_A_MINUTE = 30, 1
_STRETCHES = 5
_QUEUES = ("tick", "fetch", "propagate", "deliver")


def run(folder: Path, pages: int, repeat: int) -> None:
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    with contextlib.ExitStack() as stack:
        rigs: dict[str, Any] = {
            "`serve`": stack.enter_context(OneMachine(folder / "serve")),
            "Cluster": stack.enter_context(Cluster(folder / "cluster")),
        }
        sites = {name: [ChangingSite(random.Random(n), 1) for n in range(2)] for name in rigs}
        for name, rig in rigs.items():
            for site in sites[name]:
                stack.callback(site.close)
            rig.installation.apply(_continuous_jobs(sites[name]))
            rig.installation.shell(_START_ALL)
        started = time.monotonic()
        for number in range(1, _MINUTES * _SAMPLES_A_MINUTE + 1):
            time.sleep(max(started + number * 60 / _SAMPLES_A_MINUTE - time.monotonic(), 0))
            for name, rig in rigs.items():
                asked = sum(len(site.requests) for site in sites[name])
                require(asked > 0, f"{name} has stopped fetching")
                for site in sites[name]:
                    site.requests.clear()
                found = {"Requests a minute": asked * _SAMPLES_A_MINUTE, **_sample(rig)}
                for what, value in found.items():
                    samples[name, what].append(value)

    minutes = _MINUTES // _STRETCHES
    size = minutes * _SAMPLES_A_MINUTE
    print_table(
        f"Continuous jobs for {_MINUTES} minutes: the median of each {minutes} minutes",
        ["", "", *(f"To {n * minutes} min" for n in range(1, _STRETCHES + 1))],
        [
            [*row, *(f"{median(found[n : n + size]):,.0f}" for n in range(0, len(found), size))]
            for row, found in samples.items()
        ],
    )


_START_ALL = """
from jobs.engine.lifecycle import control
from jobs.store import db_clock
for job in Job.objects.filter(state="idle"):
    control.start(job.pk, db_clock.now())
"""


def _continuous_jobs(sites: list[ChangingSite]) -> dict[str, Any]:
    usual = {"delay": 0.04, "continuous": True, "min_interval": "20s", "max_interval": "40s"}
    return {
        "sources": [
            {"name": f"site {n}", "start_addresses": site.origin, **usual}
            for n, site in enumerate(sites)
        ]
    }


def _sample(rig: Any) -> dict[str, float]:
    is_cluster = isinstance(rig, Cluster)
    heads = rig.running.values() if is_cluster else [rig.installation.server]
    megabytes, files = 0.0, 0
    for head in (psutil.Process(process.pid) for process in heads):
        for process in (head, *head.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                megabytes += process.memory_full_info().pss / 2**20
                files += process.num_fds()
    if is_cluster:
        with redis.Redis.from_url(rig.broker.url) as broker:
            messages = sum(map(broker.llen, _QUEUES))
    else:
        messages = sum(path.is_file() for path in (rig.installation.home / "broker").rglob("*"))
    sizes = call_in(rig.installation, "storage", "sizes()")
    log = sizes.pop("log")
    return {
        "Memory (MB)": megabytes,
        "Open files": files,
        "Messages in the broker": messages,
        "Database without the crawl log (KB)": sum(sizes.values()) / 2**10,
        "Crawl log (KB)": log / 2**10,
    }
