import os
import shutil
from contextlib import closing

import pytest

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.run.foreground_ocr import ForegroundOcr
from tests.crawler import within
from tests.site import Answer, html

_SCRIPT = """#!/bin/sh
[ "$1" = --list-langs ] && printf 'Languages:\\neng\\n' && exit
sum=$(cksum)
[ "${{sum#* }}" -lt 20000 ] && exit {blank}
echo "$(nice)" >> {calls}
{before}
echo "Recognised ${{sum%% *}}"
"""


class FakeTesseract:
    """It notes each page that it is given, and reads it as a checksum."""

    def __init__(self, folder):
        self.program, self._calls = folder / "tesseract", folder / "calls"
        self._calls.touch()
        for name in ("cksum", "nice", "sleep", "wc"):
            (folder / name).symlink_to(shutil.which(name))
        self.install()

    def install(self, before="", blank=0):
        self.program.write_text(_SCRIPT.format(calls=self._calls, before=before, blank=blank))
        self.program.chmod(0o755)

    def on_call(self, number, command):
        self.install(f'[ "$(wc -l < {self._calls})" -eq {number} ] && {command}')

    @property
    def calls(self):
        """How much nicer than the test each call was."""
        return [int(line) - os.nice(0) for line in self._calls.read_text().split()]


@pytest.fixture
def tesseract(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    fake = FakeTesseract(folder)
    monkeypatch.setenv("PATH", str(folder))
    return fake


def served(body, kind="application/pdf"):
    return Answer(body, headers={"Content-Type": kind})


def site_of(**files):
    pages = {f"/{name}.pdf": served(body) for name, body in files.items()}
    return {"/": html("home", *pages), **pages}


def recognise(crawler):
    """As the `crawl` command does after its crawl."""
    go_on = within(60)
    with Dispatch() as dispatch, closing(ForegroundOcr(crawler.job_id)) as ocr:
        for _ in ocr.steps(dispatch):
            go_on()
    crawler.settle()
    return ocr
