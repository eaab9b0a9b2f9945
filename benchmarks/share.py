"""Rechecking a Windows share, with the reads counted by the server."""

import json
from pathlib import Path

from benchmarks.measure import Measurement, call_in, measure, print_table, require, typical
from tests.domain import PASSWORD, Domain, ReadLog, can_run
from tests.installation import MANAGE, Installation

_FILES_A_FOLDER = 100
_SOURCE = """
sources:
  - name: Share
    start_addresses: ['smb://{host}/files']
    settings: {{user: crawler@corp.test, password: '{password}'}}
    delay: 0
    outputs: []
"""


def run(folder: Path, pages: int, repeat: int) -> None:
    require(can_run(), "it needs root, and the Samba packages that .ci/run names")
    with Domain() as domain, Installation(folder) as installation:
        crawler, root = domain.sid(domain.add_user("crawler")), domain.add_share("files")
        for number in range(pages):
            path = root / str(number // _FILES_A_FOLDER) / f"{number}.txt"
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"File {number}")
        (settings := folder / "share.yaml").write_text(
            _SOURCE.format(host=domain.host, password=PASSWORD)
        )
        installation.run("apply", str(settings)).check_returncode()
        reads, rows = ReadLog(domain, "files"), []

        def crawl(outcome: str) -> Measurement:
            result = measure([*MANAGE, "crawl", "Share", "--json"], installation.environment)
            require(json.loads(result.output)[outcome] == pages, result.output)
            return result

        def note(what: str, result: Measurement, files_read: int, files_open: int) -> None:
            require(len(reads) == files_read, f"{what}: the server logged {len(reads)} files read")
            found = call_in(installation, "storage", "open_documents()")
            require(found == files_open, f"{what}: {found} files are open to everyone")
            rows.append([what, f"{result.seconds:.1f}", f"{len(reads):,}"])
            reads.clear()

        note("The first, one run", crawl("added"), pages, pages)
        note("Nothing changed", typical([crawl("unchanged") for _ in range(repeat)]), 0, pages)
        domain.set_share_acl("files", f"D:(A;;0x1200a9;;;{crawler})")
        note("Only the share’s ACL changed, one run", crawl("unchanged"), 0, 0)
    print_table(f"A share of {pages:,} files", ["Crawl", "Seconds", "Files read"], rows)
