"""`serve` as real processes, under a burst of jobs and under a clock that is set."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from tests.installation import Console, eventually
from tests.site import chain, html

pytestmark = [pytest.mark.process, pytest.mark.slow]


def api_of(installation, **environment):
    token = installation.run("token", "test").stdout.strip()
    installation.serve(**environment)
    api = Console(f"http://127.0.0.1:{installation.port}")
    api.send_header("Authorization", f"Bearer {token}")
    return api


def test_a_burst_of_jobs_finishes_in_a_home_that_is_full_of_old_wake_ups(installation, serve_site):
    site, count = serve_site({"*": lambda request: html(request.path, "a", "b", "c")}), 40
    alike = {"crawl_setting": "folder", "delay": 0}
    starts = [f"{site.origin}/{n}/" for n in range(count)]
    installation.apply({"sources": [{"name": s, "start_addresses": [s], **alike} for s in starts]})
    (folder := installation.home / "broker").mkdir(exist_ok=True)
    for number in range(48_000):
        (folder / f"{number}_0.propagate.msg").touch()
    api = api_of(installation)
    for number in range(1, count + 1):
        api.get(f"/api/v1/jobs/{number}/full", b"")
        assert len(list(folder.glob("*.msg"))) <= 4
    eventually(lambda: installation.log.read_text().count("has ended (finished)") == count, 120)
    eventually(lambda: len(installation.export()) == 4 * count)
    assert "Traceback" not in installation.log.read_text()


def test_a_crawl_goes_on_while_the_clock_is_set_back_and_forward(installation, serve_site):
    """The clock is that of the processes of `serve` alone."""
    library, shift = installation.folder / "shifted_clock.so", installation.folder / "shift"
    source = Path(__file__).with_name("shifted_clock.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    pages = chain(12)

    def set_the_clock(hours):
        os.truncate(shift, (24 + hours) * 3600)

    def setting_it(path, hours):
        """Once only: after the step forward, the crawl seems old and may recheck the page."""
        once = functools.cache(lambda: set_the_clock(hours))
        return lambda _: once() or pages[path]

    site = serve_site({**pages, "/4": setting_it("/4", -1), "/8": setting_it("/8", 1)})
    installation.apply({"sources": [{"name": "Wiki", "start_addresses": [f"{site.origin}/"]}]})
    shift.touch()
    set_the_clock(0)
    api = api_of(installation, LD_PRELOAD=str(library), CLOCK_SHIFT_FILE=str(shift))
    api.get("/api/v1/jobs/1/full", b"")
    eventually(lambda: "has ended (finished)" in installation.log.read_text(), 120)
    eventually(lambda: len(installation.export()) == 12)
    log = installation.log.read_text()
    assert log.count("The clock was set back") == 1, log
    assert ("Traceback" in log, "Starting it again" in log) == (False, False), log
