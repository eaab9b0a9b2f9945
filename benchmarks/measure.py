"""Timing a command, and printing results."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from tests.cluster.services import Postgres
from tests.installation import MANAGE

# A process counts its parent's memory as its own, so a small one starts it.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - started, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Measurement(NamedTuple):
    """`megabytes`: the peak resident size of the largest of its processes."""

    seconds: float
    megabytes: float
    output: str = ""


def megabytes(max_rss: int) -> float:
    return max_rss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(
    command: Sequence[str | Path], environment: Mapping[str, str] | None = None
) -> Measurement:
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("w+") as usage:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, usage.name, *command]
        subprocess.run(launch, env=environment, stdout=output, check=True)
        seconds, max_rss = usage.read().split()
        output.seek(0)
        return Measurement(float(seconds), megabytes(int(max_rss)), output.read())


def call_in(installation: Any, module: str, call: str) -> Any:
    """A function of a benchmark's module, in a process of its own on the installation's data."""
    code = f"import json, benchmarks.{module} as module; print(json.dumps(module.{call}))"
    command = [*MANAGE, "shell", "--no-imports", "--command", code]
    return json.loads(measure(command, installation.environment).output)


@contextlib.contextmanager
def postgres_in(folder: Path) -> Iterator[Any]:
    """A server with PostgreSQL's default settings, which logs into the folder."""
    with tempfile.TemporaryDirectory() as place:
        Path(place).chmod(0o755)
        with Postgres(Path(place) / "postgres", folder / "postgres.log", segment_mb=16) as server:
            yield server


def typical(runs: Sequence[Measurement]) -> Measurement:
    return Measurement(median(run.seconds for run in runs), max(run.megabytes for run in runs))


def require(holds: bool, what: str) -> None:
    """A figure counts only if the work was done."""
    if not holds:
        raise SystemExit(f"The benchmark went wrong: {what}")


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
