"""Real mounts, each inside the test's own folder."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from jobs.models import Document
from tests.connectors.folder.test_folders import write
from tests.crawler import Crawler, counts

pytestmark = pytest.mark.slow

FILES = {"a.txt": "alpha", "sub/b.txt": "beta"}
UNDERNEATH = {
    "nothing": {},
    "a marker": {"not mounted.txt": "Call the help desk."},
    "old files": {"a.txt": "stale", "sub/other.txt": "stale"},
}


class Share:
    """FILES, mounted on `top/here`, which has a neighbour that is no mount."""

    def __init__(self, folder):
        self.top, self.disk = folder / "top", folder / "disk"
        self.here, self.mounted = self.top / "here", []
        write(self.top, {"beside.txt": "beside"})
        write(self.disk, FILES)

    def mount(self, *what):
        self.here.mkdir(exist_ok=True)
        self._run("mount", *(what or ("--bind", self.disk)))
        self.mounted.append(what)

    def unmount(self):
        self._run("umount")
        self.mounted.pop()

    def _run(self, *command):
        result = subprocess.run([*command, self.here], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    def crawled(self, start="", **options):
        site = SimpleNamespace(origin=self.top.as_uri(), pages={}, requests=[])
        (crawler := Crawler(site, f"/{start}", **options)).crawl()
        return crawler


@pytest.fixture
def share(db, tmp_path, may_mount):
    yield (share := Share(tmp_path.resolve()))
    while share.mounted:
        share.unmount()


def texts(crawler):
    return {path: crawler.text(path) for path in crawler.index()}


@pytest.mark.parametrize("start", ["", "here/", "here/sub/"])
@pytest.mark.parametrize("underneath", UNDERNEATH)
def test_an_unmounted_bind_mount_changes_nothing(share, start, underneath):
    write(share.here, UNDERNEATH[underneath])
    share.mount()
    before = texts(crawler := share.crawled(start))
    share.unmount()
    for full in (False, True, False):
        crawler.crawl(full=full)
        assert texts(crawler) == before
    assert Document.objects.filter(error__contains="mounted").exists()

    share.mount()
    (share.here / "sub/b.txt").rename(share.here / "sub/c.txt")
    crawler.crawl()
    assert crawler.index() == before.keys() - {"/here/sub/b.txt"} | {"/here/sub/c.txt"}


def test_an_unmounted_device_changes_nothing(share):
    share.mount("-t", "tmpfs", "tmpfs")
    write(share.here, FILES)
    before = texts(crawler := share.crawled())
    shutil.rmtree(share.here / "sub")
    (share.here / "a.txt").unlink()
    crawler.crawl()
    assert "put any file" in crawler.reason("/here/")
    share.unmount()
    write(share.here, UNDERNEATH["a marker"])
    crawler.crawl()
    assert texts(crawler) == before


def test_a_mount_of_an_empty_folder_in_its_place_changes_nothing(share, tmp_path):
    """As a container sees a share that its host has not mounted."""
    share.mount()
    before = texts(crawler := share.crawled())
    (tmp_path / "empty").mkdir()
    share.mount("--bind", tmp_path / "empty")
    crawler.crawl()
    assert texts(crawler) == before


@pytest.mark.parametrize("mode", ["accurate", "keep_forever"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_mount_that_stays_away_goes_after_the_allowance(share, clock, mode, is_deleted):
    share.mount()
    crawler = share.crawled(hop_mode=mode, failure_crawls=2, failure_days=1)
    share.unmount()
    if is_deleted:
        share.here.rmdir()
    (share.top / "beside.txt").rename(share.top / "moved.txt")
    for full in (False, True):
        crawler.crawl(full=full)
        assert crawler.index() == {"/moved.txt", "/here/a.txt", "/here/sub/b.txt"}
    clock.skip(days=2)
    crawler.crawl()
    crawler.crawl()
    assert crawler.index() == {"/moved.txt"}
    assert counts(crawler.crawl()) == {"unchanged": 1}


@pytest.mark.parametrize("emptied", ["here/sub", "here"])
def test_a_folder_that_is_really_emptied_is_believed(share, emptied):
    share.mount()
    crawler = share.crawled()
    for path in (share.top / emptied).iterdir():
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
    assert crawler.crawl().failed == 0
    assert [path for path in crawler.index() if path.startswith(f"/{emptied}/")] == []


def test_files_that_were_copied_off_a_share_to_the_same_path_are_followed(share):
    write(share.here, FILES)
    share.mount()
    crawler = share.crawled()
    share.unmount()
    assert counts(crawler.crawl()) == {"unchanged": 3}
    write(share.here, {"a.txt": "edited"})
    (share.here / "sub/b.txt").unlink()
    assert counts(crawler.crawl()) == {"changed": 1, "removed": 1, "unchanged": 1}


def test_the_same_folder_is_believed_without_its_mount(share):
    """systemd mounts some folders on themselves for a service, and a command sees them plain."""
    write(share.here, FILES)
    share.mount("--bind", share.here)
    crawler = share.crawled()
    share.unmount()
    (share.here / "a.txt").unlink()
    assert counts(crawler.crawl()) == {"removed": 1, "unchanged": 2}


def test_a_mount_that_the_first_release_noted_is_still_known(share):
    share.mount()
    before = texts(crawler := share.crawled())
    Document.objects.update(last_modified="")
    Document.objects.filter(pk=crawler.document("/here/").pk).update(etag="mounted 00")
    share.unmount()
    crawler.crawl()
    assert texts(crawler) == before
