"""`crawl`, killed again and again on the reference site, against one that is left alone."""

import json
import random
import time
from pathlib import Path

from benchmarks import reference_site
from benchmarks.measure import measure, print_table, require
from tests.installation import MANAGE, Installation

_KILLS = 6
_SEARCHABLE = "print(SearchEntry.objects.count())"


def run(folder: Path, pages: int, repeat: int) -> None:
    dice, log = random.Random(0), folder / "access.log"
    with (
        reference_site.served(folder, pages, log=log) as (start,),
        Installation(folder / "whole") as whole,
        Installation(folder / "killed") as killed,
    ):
        crawl = ["crawl", start, "--connections=32", "--delay=0", "--json"]
        measure([*MANAGE, *crawl], whole.environment)
        log.write_text("")

        def requests() -> int:
            return log.read_text().count("\n")

        for point in sorted(dice.sample(range(pages // 20, pages * 9 // 10), _KILLS)):
            process = killed.spawn(*crawl)
            while requests() < point and process.poll() is None:
                time.sleep(0.02)
            require(process.poll() is None, "the crawl ended before it was killed")
            process.kill()
            process.wait()
        last = json.loads(measure([*MANAGE, *crawl], killed.environment).output)
        documents = [sorted(one.run("export").stdout.splitlines()) for one in (whole, killed)]
        require(documents[0] == documents[1], "the documents differ from a whole crawl's")
        require(int(killed.shell(_SEARCHABLE)) == last["added"] == pages, "some are missing")
        print_table(
            f"`crawl`, killed {_KILLS} times and run again",
            ["Documents, equal to a whole crawl's", "Requests"],
            [[f"{len(documents[1]):,}", f"{requests():,}"]],
        )
