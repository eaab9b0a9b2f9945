"""Sequences after which a document might be left with permissions that it no longer has."""

import errno
import os
from types import SimpleNamespace

import pytest

from jobs.connectors.folder import files
from jobs.engine.lifecycle import check_now
from jobs.engine.system import restoring
from jobs.store import db_clock
from tests.connectors.folder import test_permissions
from tests.connectors.folder.test_folders import write
from tests.connectors.folder.test_permissions import ALL, OWNER
from tests.readers import STRANGER, found_by
from tests.site import prose

root = test_permissions.root
# Enough for the brake to hold their removal.
PAGES = {f"sub/{n}.html": f"<title>Page {n}</title><p>{prose(n)}" for n in range(30)}


def check(crawler, path):
    check_now.check_documents(crawler.job_id, [crawler.document(path).pk], db_clock.now())
    crawler.work()


@pytest.mark.slow
def test_a_held_text_is_not_opened_by_a_replacement_that_gives_no_text(source, root):
    write(root, PAGES)
    for name in PAGES:
        (root / name).chmod(0o600)
    crawler = source()
    for name in PAGES:
        write(root, {name: '<meta name="robots" content="noindex"><p>Soon.'})
        (root / name).chmod(0o644)
    for full in (False, False, True):
        (root / "sub/b.txt").touch()
        assert crawler.crawl(full=full).held == len(PAGES)
        assert found_by(STRANGER, crawler) == ALL
    assert len(found_by(OWNER, crawler) - ALL) == len(PAGES)


@pytest.mark.parametrize(("usual", "brief"), [(0o700, 0o755), (0o755, 0o700)])
def test_rights_that_only_one_check_saw_do_not_stay(source, root, usual, brief):
    (root / "sub").chmod(usual)
    crawler = source()
    before = found_by(STRANGER, crawler)
    (root / "sub").chmod(brief)
    check(crawler, "/sub/b.txt")
    assert found_by(STRANGER, crawler) != before
    (root / "sub").chmod(usual)
    crawler.crawl()
    assert found_by(STRANGER, crawler) == before


def test_a_file_that_opens_in_a_refused_folder_keeps_being_checked(source, root, monkeypatch):
    def scandir(path):
        if path.endswith(b"/sub"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return os.scandir(path)

    crawler = source()
    monkeypatch.setattr(files, "os", SimpleNamespace(**vars(os) | {"scandir": scandir}))
    crawler.crawl()
    check(crawler, "/sub/b.txt")
    assert "/sub/b.txt" in found_by(STRANGER, crawler)
    (root / "sub/b.txt").chmod(0o600)
    crawler.crawl()
    assert "/sub/b.txt" not in found_by(STRANGER, crawler)


@pytest.mark.slow
@pytest.mark.parametrize("closed", [".", "sub"])
def test_closing_a_folder_closes_the_files_in_it_whose_removal_is_held(source, root, closed):
    write(root, PAGES)
    crawler = source()
    crawler.edit(max_depth=1)
    assert crawler.crawl().held > len(PAGES)
    everything = found_by(STRANGER, crawler)
    (root / closed).chmod(0o700)
    crawler.crawl()
    assert found_by(STRANGER, crawler) <= {"/a.txt"}
    assert found_by(OWNER, crawler) == everything

    (root / closed).chmod(0o755)
    crawler.edit(max_depth=None)
    crawler.crawl()
    assert found_by(STRANGER, crawler) == everything


@pytest.mark.slow
def test_moving_files_into_a_closed_folder_does_not_wait_for_the_brake(source, root):
    write(root, PAGES)
    crawler = source()
    everything = found_by(STRANGER, crawler)
    (root / "closed").mkdir(0o700)
    (root / "sub").rename(root / "closed/sub")
    assert crawler.crawl().held > len(PAGES)
    assert found_by(STRANGER, crawler) == {"/a.txt"}

    (root / "closed/sub").rename(root / "sub")
    crawler.crawl(allow_removals=True)
    assert found_by(STRANGER, crawler) == everything


def test_permissions_are_read_again_after_a_restore(source, root):
    crawler = source()
    (root / "sub/b.txt").chmod(0o600)
    restoring.after_restoring(db_clock.now())
    crawler.work()
    assert found_by(STRANGER, crawler) == ALL - {"/sub/b.txt"}
