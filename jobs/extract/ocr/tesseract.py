"""Finding and running Tesseract."""

import math
import os
import resource
import shutil
import signal
import subprocess
import tempfile
from typing import NamedTuple

from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line

LANGUAGES_VARIABLE = "CRAWLADMIN_OCR_LANGUAGES"
NOT_INSTALLED = (
    "Tesseract is not installed. Install it on the PATH of the workers that fetch: "
    "“apt install tesseract-ocr” on Debian and Ubuntu, or “brew install tesseract” on macOS."
)
_NO_LANGUAGES = ("osd", "equ", "snum")
# Each language slows every page down, and some systems install them all.
_MOST_LANGUAGES = 6
_ANSWER_SECONDS = 60
# The limit on a page counts CPU time, of which a busy machine leaves OCR little.
_PATIENCE = 10
_TRIES = 3

_found: set[tuple[str, tuple[str, ...]]] = set()


class TesseractUnusable(Exception):
    """No scan can be recognised. The message says why, and what to do."""


class UnrecognisedPage(Exception):
    """One page has failed. The message says why."""


class Tesseract(NamedTuple):
    program: str
    languages: tuple[str, ...]
    finds_orientation: bool

    def read(self, picture: bytes, dpi: int, limits: Limits) -> str:
        """The text of a picture, a paragraph a line. Raises UnrecognisedPage."""
        seconds = math.ceil(limits.ocr_page_seconds)
        too_slow = f"It took more than {seconds:,} s ({variable('ocr_page_seconds')})."
        for _ in range(_TRIES):
            try:
                done = self._run(picture, dpi, seconds)
            except subprocess.TimeoutExpired:
                raise UnrecognisedPage(too_slow) from None
            except OSError as error:
                raise TesseractUnusable(f"Tesseract cannot be run: {error.strerror}.") from None
            if -done.returncode not in (signal.SIGKILL, signal.SIGTERM):  # which are not its doing
                break
        if done.returncode == -signal.SIGXCPU:
            raise UnrecognisedPage(too_slow)
        if done.returncode:
            raise UnrecognisedPage(f"Tesseract failed ({_last_words(done)}).")
        return _paragraphs(done.stdout.decode(errors="replace"))

    def _run(self, picture: bytes, dpi: int, seconds: int) -> subprocess.CompletedProcess[bytes]:
        mode = "1" if self.finds_orientation else "3"
        options = ["-l", "+".join(self.languages), "--psm", mode]
        with tempfile.TemporaryFile() as file:  # it has no name, so a kill leaves nothing behind
            file.write(picture)
            file.seek(0)
            return subprocess.run(
                [self.program, "stdin", "stdout", *options, *(["--dpi", str(dpi)] if dpi else [])],
                stdin=file,
                capture_output=True,
                timeout=seconds * _PATIENCE,
                env=os.environ | {"OMP_THREAD_LIMIT": "1"},
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 5)),
                check=False,
            )


def find(wanted: tuple[str, ...]) -> Tesseract:
    """With the `wanted` languages, or else those installed. Raises TesseractUnusable."""
    if not (program := shutil.which("tesseract")):
        raise TesseractUnusable(NOT_INSTALLED)
    try:
        done = subprocess.run(
            [program, "--list-langs"], capture_output=True, timeout=_ANSWER_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise TesseractUnusable(f"Tesseract cannot be run: {error}.") from None
    if done.returncode:
        raise TesseractUnusable(f"Tesseract cannot be run: {_last_words(done)}.")
    installed = [line.strip() for line in done.stdout.decode(errors="replace").splitlines()[1:]]
    languages = wanted or _chosen(installed)
    if missing := [name for name in languages if name not in installed]:
        raise TesseractUnusable(
            f"Tesseract lacks the language “{missing[0]}”. Install it, as with “apt install "
            f"tesseract-ocr-{missing[0].replace('_', '-')}”, or change {LANGUAGES_VARIABLE}."
        )
    return Tesseract(program, languages, "osd" in installed)


def problem(wanted: tuple[str, ...]) -> str:
    """Why this machine cannot recognise scans, or "". It is cheap enough to ask often."""
    key = shutil.which("tesseract") or "", wanted
    try:
        if key not in _found:
            find(wanted)
    except TesseractUnusable as error:
        return str(error)
    _found.add(key)
    return ""


def _chosen(installed: list[str]) -> tuple[str, ...]:
    # The names of scripts, such as Latin, are capitalised.
    names = [name for name in installed if name.islower() and name not in _NO_LANGUAGES]
    if len(names) > _MOST_LANGUAGES:
        return ("eng",) if "eng" in names else tuple(names[:_MOST_LANGUAGES])
    # The first counts most, and nobody installs a second language but to use it.
    return tuple(sorted(names, key=lambda name: name == "eng")) or ("eng",)


def _last_words(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return one_line(lines[-1])[:200].rstrip(".") if lines else f"status {done.returncode}"


def _paragraphs(output: str) -> str:
    """A line that starts in lower case continues a paragraph, as in a PDF."""
    found: list[str] = []
    for line in map(one_line, output.splitlines()):
        if not any(character.isalnum() for character in line):
            continue
        if not (found and line[0].islower()):
            found.append(line)
        elif found[-1].endswith("-") and found[-1][-2:-1].isalpha():
            found[-1] = found[-1][:-1] + line
        else:
            found[-1] += f" {line}"
    return "\n".join(found)
