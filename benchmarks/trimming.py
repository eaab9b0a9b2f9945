"""A trimmed search against an untrimmed one, over many files under many access rules."""

from benchmarks.made_up_files import WORDS
from benchmarks.measure import call_in, print_table, require
from tests.installation import Installation

RULES = 10_000
# Each reader may open this share of the files.
READERS = (1.0, 0.5, 0.1, 0.025, 0.01, 0.001)


def compare(installation: Installation, database: str, files: int, samples: int) -> None:
    timings = call_in(installation, "big_search", f"timings({samples})")
    rows = []
    for word, ((untrimmed, hits), *trimmed) in timings.items():
        require(trimmed[0][1] == hits > 0, f"the first reader did not find all of “{word}”")
        ratios = (f"{seconds / untrimmed:.1f}" for seconds, _ in trimmed)
        rows.append([f"{100 * WORDS[word]:g}%", f"{1000 * untrimmed:.0f}", *ratios])
    require(timings["rare"][-1][1] < timings["rare"][0][1], "nothing was trimmed")
    print_table(
        f"Searching {files:,} files with {RULES:,} access rules on {database}",
        ["Files with the word", "Untrimmed (ms)", *(f"Opens {100 * r:g}%" for r in READERS)],
        rows,
    )
