"""`serve` and `crawl` as real processes, some of which are killed."""

import json
import signal
import threading
from functools import partial

import psutil
import pytest

from tests.installation import eventually, source_form
from tests.open_shell import OpenShell
from tests.site import fan, html

pytestmark = [pytest.mark.process, pytest.mark.slow]


class Latch:
    """A page that answers only once released, so that a kill lands in mid-crawl."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, _request):
        self.reached.set()
        self.released.wait(120)
        return html("latch")


def crawled_to_the_end(console, number=1):
    page = console.get(f"/sources/{number}/")
    return "Finished" in page and "up to date" in page


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_an_interrupted_crawl_command_loses_no_address(installation, serve_site, ending):
    latch = Latch()
    site = serve_site({**fan(150), "/120": latch})
    command = ["crawl", site.origin, "--delay=0", "--json"]
    process = installation.spawn(*command)
    assert latch.reached.wait(60)
    process.send_signal(ending)
    printed, _ = process.communicate(timeout=30)
    if ending == signal.SIGINT:
        assert (process.returncode, json.loads(printed)["finished"]) == (0, False)
    latch.released.set()
    assert json.loads(installation.run(*command).stdout)["added"] == 151
    assert len({document["url"] for document in installation.export()}) == 151
    assert site.asked().count("/") == 1


def test_a_long_crawl_is_searchable_before_it_ends_and_a_kill_leaves_no_process(
    installation, serve_site
):
    latch = Latch()
    site = serve_site({**fan(500), "/500": latch})
    command = ["crawl", site.origin, "--delay=0", "--json"]
    process = installation.spawn(*command)
    count = "print(SearchEntry.objects.count())"
    with OpenShell(installation) as shell:
        eventually(lambda: int(shell(count)) == 500, 40)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    eventually(lambda: all(map(has_ended, children)))
    latch.released.set()
    assert json.loads(installation.run(*command).stdout)["added"] == 501
    assert int(installation.shell(count)) == 501


def test_serve_outlives_its_processes_and_bad_messages_and_stops_cleanly(installation, serve_site):
    latch = Latch()
    site = serve_site({**fan(50), "/30": latch})
    server = installation.serve("--workers=1", CRAWLADMIN_HANG_SECONDS="8")
    console = installation.console()
    console.post("/sources/new/", **source_form(site.origin))
    assert latch.reached.wait(60)

    worker = installation.child("delivery-worker")
    draft = installation.home / "junk"

    def has_dropped(count, junk):
        """A real wake-up may take its place, so it is put there until it has been dropped."""
        if installation.log.read_text().count("unreadable broker message") >= count:
            return True
        draft.write_text(junk)
        draft.replace(installation.home / "broker" / "deliver.msg")
        return False

    for number, junk in enumerate(["", "{", "[]", '{"body": ""}'], 1):
        eventually(partial(has_dropped, number, junk))
    assert not has_ended(worker)

    installation.child("fetch-worker-1").kill()
    installation.child("tick-worker").kill()
    worker.suspend()
    latch.released.set()
    eventually(lambda: has_ended(worker))
    eventually(lambda: crawled_to_the_end(console))
    assert "49 documents" in console.get("/search/?q=leaf")
    assert "The delivery worker gave no sign of life" in installation.log.read_text()

    processes = psutil.Process(server.pid).children(recursive=True)
    server.terminate()
    assert server.wait(30) == 0
    assert all(map(has_ended, processes))
    assert "Traceback" not in installation.log.read_text()


def test_a_killed_serve_leaves_no_process_and_its_crawl_goes_on_later(installation, serve_site):
    latch = Latch()
    site = serve_site({**fan(5), "/3": latch})
    server = installation.serve("--workers=1")
    console = installation.console()
    console.post("/sources/new/", **source_form(site.origin))
    assert latch.reached.wait(60)
    processes = psutil.Process(server.pid).children(recursive=True)
    server.kill()
    eventually(lambda: all(map(has_ended, processes)))
    latch.released.set()
    installation.serve("--workers=1", port=installation.port)
    eventually(lambda: crawled_to_the_end(console))
    assert len(installation.export()) == 6


def test_forms_save_while_workers_and_a_command_crawl(installation, serve_site):
    sites = [serve_site(fan(400)) for _ in range(3)]
    installation.serve("--workers=3")
    console = installation.console()
    for site in sites:
        console.post("/sources/new/", **source_form(site.origin, connections=16))
    command = installation.spawn("crawl", sites[0].origin, "--json")

    def save_and_look():
        form = source_form(sites[2].origin, connections=16, contact="a@b.test")
        if crawled_to_the_end(console, 1) and crawled_to_the_end(console, 2):
            return True
        assert "Saved." in console.post("/sources/3/edit/", **form)
        return False

    eventually(save_and_look, 120)
    eventually(lambda: crawled_to_the_end(console, 3))
    assert json.loads(command.communicate(timeout=60)[0])["finished"]
    assert len(installation.export()) == 3 * 401
    assert "ERROR" not in installation.log.read_text()
