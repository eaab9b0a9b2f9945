import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    busy_server,
    content,
    crawl_speed,
    delivery,
    extraction,
    freshness,
    hop_counts,
    idle_tick,
    inventories,
    kills,
    many_jobs,
    many_sources,
    other_sites,
    politeness,
    relevance,
    rendering,
    screens,
    search_speed,
    share,
    soak,
    source_map,
    workers,
)

BENCHMARKS = {
    "crawl": crawl_speed.run,
    "manual": other_sites.run_manual,
    "extraction": extraction.run,
    "growth": other_sites.run_growth,
    "rendering": rendering.run,
    "rendering-cost": rendering.run_cost,
    "rendering-memory": rendering.run_memory,
    "screens": screens.run,
    "map": source_map.run,
    "sources": many_sources.run,
    "relevance": relevance.run,
    "search": search_speed.run,
    "opensearch": delivery.run_engine,
    "dead-output": delivery.run_dead,
    "idle": idle_tick.run_serve,
    "busy": busy_server.run,
    "hops": hop_counts.run,
    "tick": idle_tick.run,
    "hosts": politeness.run_hosts,
    "quotas": politeness.run_quotas,
    "folder": content.run_folder,
    "share": share.run,
    "database": inventories.run_database,
    "bucket": inventories.run_bucket,
    "sitemap": content.run_sitemap,
    "freshness": freshness.run,
    "workers": workers.run,
    "jobs": many_jobs.run,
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
