"""What extraction costs: against the first release on Python's manual, and as files grow."""

import json
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import first_release
from benchmarks.large_files import MAKERS
from benchmarks.measure import measure, print_table, require
from benchmarks.other_sites import MANUAL

_IMPORTS_OF_THE_RELEASE = """
from jobs.policy.limits import Limits
from jobs.policy.results import Content, Reading as ExtractOptions
forms = lambda page: page.text
"""
_IMPORTS = """
from jobs.policy.common.limits import Limits
from jobs.policy.content.markdown import markdown
from jobs.policy.content.results import Content, ExtractOptions
forms = lambda page: markdown(page.text, page.structure)
"""
# Its arguments are the code's folder, a file type, and files. The first file only loads libraries.
_SCRIPT = """
import json, resource, sys, time
from pathlib import Path
sys.path.insert(0, sys.argv[1])
{imports}
from jobs.extract.content import extract
def read(path):
    content = Content("http://a.test" + path, sys.argv[2], Path(path).read_bytes())
    return len(forms(extract(content, ExtractOptions(), Limits())))
def used():
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
read(sys.argv[3])
before = used()
characters = sum(map(read, sys.argv[4:]))
print(json.dumps([*(now - was for now, was in zip(used(), before)), characters]))
"""


class _Cost(NamedTuple):
    """`megabytes`: by how much the process's peak size rose."""

    seconds: float
    megabytes: float
    characters: int


def run(folder: Path, pages: int, repeat: int) -> None:
    _on_the_manual(folder, repeat)
    _as_files_grow(folder, repeat)


def _on_the_manual(folder: Path, repeat: int) -> None:
    require(MANUAL.exists(), "it needs Python's manual. On Debian: apt install python3-doc")
    release = first_release.unpacked(folder)
    files = sorted(MANUAL.rglob("*.html"))
    runs = [
        (
            _cost("html", files[0], files, release, _IMPORTS_OF_THE_RELEASE).seconds,
            _cost("html", files[0], files).seconds,
        )
        for _ in range(repeat)
    ]
    then, now = map(median, zip(*runs, strict=True))
    print_table(
        f"Extracting the {len(files)} pages of Python's manual",
        ["0.1.0, text (s of CPU)", "Text and Markdown (s of CPU)", "Ratio"],
        [[f"{then:.2f}", f"{now:.2f}", f"{now / then:.2f}"]],
    )


def _as_files_grow(folder: Path, repeat: int) -> None:
    rows = []
    for file_type, make in MAKERS.items():
        files = [folder / f"{size}.{file_type}" for size in (1, 100, 1000)]
        for file in files:
            file.write_bytes(make(int(file.stem)))
        small, large = (
            _Cost(
                *map(
                    median,
                    zip(*(_cost(file_type, files[0], [file]) for _ in range(repeat)), strict=True),
                )
            )
            for file in files[1:]
        )
        require(9 < large.characters / small.characters < 11, f"{file_type} was not read whole")
        rows.append(
            [
                file_type.upper(),
                f"{small.seconds * 1000:.0f}",
                f"{large.seconds * 1000:.0f}",
                f"{large.seconds / small.seconds:.1f}",
                f"{small.megabytes:.0f}",
                f"{large.megabytes:.0f}",
            ]
        )
    header = [
        "Type",
        "100 pages (ms)",
        "1,000 pages (ms)",
        "Ratio",
        "100 pages (MB)",
        "1,000 pages (MB)",
    ]
    print_table("A file, and one of ten times its size", header, rows)


def _cost(
    file_type: str,
    first: Path,
    files: list[Path],
    code: Path = first_release.PROJECT,
    imports: str = _IMPORTS,
) -> _Cost:
    script = _SCRIPT.format(imports=imports)
    command: list[str | Path] = [sys.executable, "-c", script, code, file_type, first, *files]
    return _Cost(*json.loads(measure(command).output))
