"""A bad page fails alone, a lost browser costs no page, and no browser outlives its worker."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import psutil
import pytest
from django.utils import timezone

from jobs.browser import pool, program
from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.lifecycle import control
from jobs.policy.common.job_states import JobState
from tests.crawler import counts, run_crawl
from tests.installation import eventually
from tests.rendering.apps import application, shell
from tests.rendering.remote import RemoteBrowser
from tests.site import html

pytestmark = pytest.mark.slow

HANGS = shell("const r = new XMLHttpRequest(); r.open('GET', '/hangs', false); r.send(); for (;;);")


@pytest.fixture
def scratch(tmp_path):
    """A folder for temporary files. `tmp_path` is too long for Chromium's socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def own_browser(settings, monkeypatch, scratch):
    """A browser for this test alone, which ends soon after its last page."""
    monkeypatch.setattr(pool, "_pools", {})
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 0.5)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))
    yield
    assert_nothing_remains(scratch)


def assert_nothing_remains(scratch):
    def remains():
        processes = [*running(scratch, "chrom"), *running(scratch, "run-driver")]
        return [*processes, *scratch.iterdir()]

    with contextlib.suppress(AssertionError):
        eventually(lambda: not remains(), 20)
    assert remains() == []


def running(scratch, word=""):
    """The processes that were started for this folder, and have the word in their command."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            command = " ".join(process.cmdline())
            places = (command, process.environ().get("TMPDIR", ""))
            if word in command and any(str(scratch) in place for place in places):
                found.append(process)
    return found


def main_process(scratch):
    """The browser's children have its options too, and may have lower pids."""
    family = running(scratch, "--remote-debugging-pipe")
    return next(process for process in family if process.parent() not in family)


def is_busy(process):
    with contextlib.suppress(psutil.Error):
        threads = (psutil.Process(thread.id) for thread in process.threads())
        return any(thread.status() == psutil.STATUS_RUNNING for thread in threads)
    return True


def once(action, answer):
    """A page that does something when it is first asked for."""
    actions = [action]

    def page(_):
        while actions:
            actions.pop()()
        return answer

    return page


def test_a_bad_page_fails_alone_and_leaves_nothing_running(
    crawled, limit, own_browser, scratch, monkeypatch
):
    monkeypatch.setattr(pool, "_IDLE_SECONDS", 60)
    limit(render_seconds=5)
    fine = "app.append('Fine ' + location.pathname);"
    bad = {
        "/loop": shell("for (;;);"),
        "/alerts": shell("for (;;) alert('Look')"),
    }
    readable = {
        "/worker": shell(fine + "new Worker(URL.createObjectURL(new Blob(['for (;;);'])))"),
        "/unload": shell(fine + "onbeforeunload = onpagehide = onunload = () => { for (;;); }"),
        "/alert": shell("alert('Look'); confirm('Sure?');" + fine),
        "/good": shell(fine),
    }
    crawler = crawled({"/": html("home", *bad, *readable), **bad, **readable})
    assert crawler.index() == {"/", *readable}
    assert "CRAWLADMIN_MAX_RENDER_SECONDS" in crawler.reason("/loop")
    eventually(lambda: not any(map(is_busy, running(scratch, "--type=renderer"))), 30)
    assert running(scratch, "--type=renderer"), "only the browser’s end has helped"
    pool._pools[""]._close_at_exit()


def test_a_page_that_eats_memory_is_stopped(crawled, limit):
    limit(render_seconds=50)
    pages = {
        "/objects": shell("for (const all = [];;) all.push(new Array(1e7).fill(0.5))"),
        "/buffers": shell("app.append(Array.from(Array(30), () => new ArrayBuffer(1e8)).length)"),
        "/good": shell("app.append(new ArrayBuffer(5e8).byteLength)"),
    }
    crawler = crawled({"/": html("home", *pages), **pages})
    assert crawler.index() == {"/", "/good"}
    assert "crashed" in crawler.reason("/objects")


@pytest.mark.parametrize("victim", ["--remote-debugging-pipe", "run-driver"])
def test_a_browser_or_driver_that_is_killed_costs_no_page(crawled, own_browser, scratch, victim):
    def kill():
        found = running(scratch, victim)
        (process,) = (one for one in found if not set(one.parents()) & set(found))
        process.kill()
        killed.append(process)

    killed, pages = [], application(a="First page", b="Second page", c="Third page")
    pages["/data/b.json"] = once(kill, pages["/data/b.json"])
    crawler = crawled(pages, start="/home")
    assert killed
    assert counts(crawler.first) == {"added": 4}
    assert crawler.text("/b") == "Second page"


def test_a_remote_browser_is_left_as_it_was_and_may_be_restarted(
    crawler_of, settings, own_browser, scratch, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.delenv("TMPDIR")
        remote = RemoteBrowser(tmp_path)

    def restart():
        remote.stop()
        remote.start()

    try:
        settings.BROWSER = remote.address
        pages = application(a="First page", b="Second page")
        pages["/data/b.json"] = once(restart, pages["/data/b.json"])
        assert counts(crawler_of(pages, start="/home").crawl()) == {"added": 3}
        assert_nothing_remains(scratch)
        assert remote.contexts() == []
    finally:
        remote.stop()


def test_a_job_that_is_paused_during_a_rendering_goes_on_later(crawler_of):
    asked, released = threading.Event(), threading.Event()
    pages = application(a="First page")
    pages["/data/a.json"] = once(lambda: asked.set() or released.wait(60), pages["/data/a.json"])
    crawler = crawler_of(pages, start="/home")
    crawl = control.take_over(crawler.job_id, timezone.now(), False, False)
    with Dispatch() as dispatch:
        run_crawl(crawl, lambda: not asked.is_set(), dispatch)
    released.set()
    assert crawler.job.state == JobState.PAUSED
    assert not crawler.document("/a").indexed
    assert counts(crawler.crawl()) == {"added": 2}


@pytest.mark.process
@pytest.mark.parametrize("end", ["finish", "ctrl-c", "kill", "kill all"])
def test_no_browser_or_profile_outlives_the_command(installation, serve_site, scratch, end):
    site = serve_site({"/": shell("app.append('Fine')") if end == "finish" else HANGS})
    command = subprocess.Popen(
        [*installation.program, "crawl", f"{site.origin}/"],
        env=installation.environment | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    )
    try:
        if end != "finish":
            eventually(lambda: "/hangs" in site.asked())
            assert running(scratch, "--type=renderer")
            send = os.kill if end == "kill" else os.killpg
            send(command.pid, signal.SIGINT if end == "ctrl-c" else signal.SIGKILL)
        output = command.communicate(timeout=25)[0]
    finally:
        command.kill()
    assert not re.search(r"Traceback|Error|Warning|Task|Future|node:", output)
    assert command.returncode == (-signal.SIGKILL if "kill" in end else 0)
    assert_nothing_remains(scratch)


def test_what_playwright_switches_off_stays_off(crawled, own_browser, scratch):
    def look():
        command = " ".join(main_process(scratch).cmdline())
        lists.extend(re.findall(r"--disable-features=(\S+)", command))

    lists, pages = [], application()
    crawled(pages | {"/app.js": once(look, pages["/app.js"])}, start="/home")
    theirs, ours = (set(names.split(",")) for names in lists)
    assert {name for name in theirs - ours if not re.search("^ms|Win$", name)} == set()


@pytest.mark.parametrize(("user", "has_sandbox"), [(0, False), (1000, True)])
def test_the_sandbox_is_on_unless_it_runs_as_root(monkeypatch, user, has_sandbox):
    monkeypatch.setattr(os, "geteuid", lambda: user)
    assert program.launch_options("chromium", Path())["chromium_sandbox"] == has_sandbox
