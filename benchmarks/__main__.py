import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    busy_server,
    content,
    crawl_speed,
    freshness,
    hop_counts,
    idle_tick,
    kills,
    politeness,
    soak,
    workers,
)

BENCHMARKS = {
    "crawl": crawl_speed.run,
    "busy": busy_server.run,
    "hops": hop_counts.run,
    "tick": idle_tick.run,
    "hosts": politeness.run_hosts,
    "quotas": politeness.run_quotas,
    "folder": content.run_folder,
    "sitemap": content.run_sitemap,
    "freshness": freshness.run,
    "workers": workers.run,
    "kills": kills.run,
    "soak": soak.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bin/benchmark")
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS))
    parser.add_argument("--pages", type=int, default=10_000, help="of the reference site")
    parser.add_argument("--repeat", type=int, default=3, help="figures are the median of this many")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark named {', '.join(unknown)}")
    for name in options.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="crawladmin-benchmark-") as folder:
            BENCHMARKS[name](Path(folder), options.pages, options.repeat)


if __name__ == "__main__":
    main()
