"""A folder's files are found by whoever the kernel lets open them."""

import errno
import os
import pwd
import random
import struct
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from jobs.connectors.folder import files, rights
from jobs.engine.lifecycle import check_now
from jobs.models import Document, StoredAccessRule
from jobs.policy.access.identities import ADMINISTRATOR
from jobs.store import db_clock
from tests.connectors.folder.test_folders import FILES, write
from tests.crawler import counts
from tests.readers import STRANGER, found_by, unix
from tests.site import prose

ALL = {f"/{name}" for name in FILES}
ACCOUNTS = ("daemon", "games", "mail", "nobody")
OWNER = unix(pwd.getpwuid(os.getuid()).pw_name)
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="Changing owners needs root.")


@pytest.fixture
def root():
    """Outside pytest's own folder, which only its owner may enter."""
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as above:
        Path(above).chmod(0o755)
        write(root := Path(above).resolve() / "share", FILES)
        yield root
    os.umask(mask)


def shuffle_rights(paths, rng):
    for path in paths:
        os.chown(path, *(pwd.getpwnam(rng.choice(ACCOUNTS))[n] for n in (2, 3)))
        some = ("rwx", "r-x", "r-x", "r-x", "--x", "r--", "---")
        entries = [f"{kind}::{rng.choice(some)}" for kind in "ugo"]
        named = rng.sample(["u:mail", "u:nobody", "g:games", "g:mail", "m:"], rng.randrange(4))
        entries += [f"{name}:{rng.choice(some)}" for name in named]
        subprocess.run(["setfacl", "--set", ",".join(entries), path], check=True)


def opened_by(account, root, names):
    entry, script = pwd.getpwnam(account), 'for f; do cat "$0$f" >/dev/null && echo "$f"; done'
    groups = os.getgrouplist(account, entry.pw_gid)
    printed = subprocess.run(
        ["sh", "-c", script, root, *names],
        user=entry.pw_uid,
        group=entry.pw_gid,
        extra_groups=groups,
        cwd="/",
        capture_output=True,
        text=True,
    )
    return set(printed.stdout.split())


@needs_root
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_each_account_finds_what_the_kernel_lets_it_open(source, root, seed, opened):
    rng, folders = random.Random(seed), [""]
    for number in range(8):
        folders.append(f"{rng.choice(folders[:4])}d{number}/")
    write(root, made := {f"{rng.choice(folders)}{n}.txt": prose(n) for n in range(60)})
    names, paths = ALL | {f"/{name}" for name in made}, sorted(root.rglob("*"))
    crawler, sizes = source(), set()
    for changed in (paths, rng.sample(paths, 20), [root, root.parent]):
        shuffle_rights(changed, rng)
        opened.clear()
        assert counts(crawler.crawl()) == {"unchanged": len(names)}
        assert opened == []
        for account in ACCOUNTS:
            expected = opened_by(account, root, names)
            assert found_by(unix(account), crawler) == expected
            sizes.add(len(expected))
    assert len(sizes) > 3


def test_what_every_account_can_open_is_found_without_an_account(source, root):
    (root / "a.txt").chmod(0o604)  # its group is kept out
    (root / "sub/deep").chmod(0o711)  # it cannot be listed, but its files open
    crawler = source()
    assert found_by(STRANGER, crawler) == ALL - {"/a.txt"}
    assert found_by(unix("nobody"), crawler) == found_by(ADMINISTRATOR, crawler) == ALL


@pytest.mark.parametrize(
    ("changed", "left"),
    [("a.txt", ALL - {"/a.txt"}), ("sub", {"/a.txt"}), (".", set()), ("..", set())],
)
def test_a_change_of_rights_opens_no_file(source, root, opened, changed, left):
    crawler = source()
    opened.clear()
    for mode, found in ((0o700, left), (0o755, ALL)):
        (root / changed).chmod(mode)
        assert counts(crawler.crawl()) == {"unchanged": 3}
        assert (found_by(STRANGER, crawler), found_by(OWNER, crawler)) == (found, ALL)
    assert opened == []


def test_a_file_that_is_replaced_together_with_its_rights_is_read(source, root):
    crawler, before = source(), (root / "a.txt").stat()
    write(root, {"new": "ALPHA"})
    (root / "new").chmod(0o600)
    os.utime(root / "new", ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "new").rename(root / "a.txt")
    crawler.crawl()
    assert crawler.text("/a.txt").endswith("ALPHA")
    assert found_by(STRANGER, crawler) == ALL - {"/a.txt"}


@pytest.mark.parametrize("replacement", ["", "This file has been moved to the archive."])
def test_a_kept_text_is_not_opened_by_the_rights_of_its_replacement(source, root, replacement):
    write(root, secret := {f"{n}.txt": prose(n) for n in range(3)})
    for name in secret:
        (root / name).chmod(0o600)
    crawler = source()
    write(root, dict.fromkeys(secret, replacement))
    for name in secret:
        (root / name).chmod(0o644)
    for _ in range(2):
        assert (crawler.crawl().failed, crawler.text("/1.txt")) == (3, prose(1))
        assert found_by(STRANGER, crawler) == ALL
    assert len(found_by(OWNER, crawler)) == 6


def test_a_loss_of_access_does_not_wait_for_the_search_to_catch_up(source, root):
    crawler = source()
    (root / "sub").chmod(0o700)
    crawler.start()
    crawler.fetch_until(lambda: False)
    assert found_by(STRANGER, crawler) == {"/a.txt"}


def test_checking_one_file_reads_its_rights(source, root):
    crawler = source()
    (root / "sub").chmod(0o700)
    check_now.check_documents(crawler.job_id, [crawler.document("/sub/b.txt").pk], db_clock.now())
    crawler.work()
    assert "/sub/b.txt" not in found_by(STRANGER, crawler)


def test_a_continuous_job_follows_a_change_of_rights_down_at_once(source, root, clock):
    crawler = source(continuous=True)
    crawler.work()
    Document.objects.filter(depth__gt=0).update(next_check_at=None)
    root.chmod(0o700)
    clock.skip(hours=2)
    crawler.work()
    assert (found_by(STRANGER, crawler), found_by(OWNER, crawler)) == (set(), ALL)


@pytest.mark.parametrize(
    ("refused", "left"), [("a.txt", ALL - {"/a.txt"}), ("sub", {"/a.txt"}), (".", set())]
)
def test_what_the_crawl_is_refused_is_withheld_and_kept(source, root, monkeypatch, refused, left):
    def refusing(call):
        def refuse(path, *arguments, **options):
            above = Path(f"/proc/self/fd/{options['dir_fd']}").readlink() if options else ""
            if Path(above, os.fsdecode(path)).is_relative_to(root / refused):
                raise PermissionError(errno.EACCES, "Permission denied")
            return call(path, *arguments, **options)

        return refuse

    crawler = source()
    with monkeypatch.context() as patch:
        calls = {"open": refusing(os.open), "scandir": refusing(os.scandir)}
        patch.setattr(files, "os", SimpleNamespace(**vars(os) | calls))
        for full in (True, False):
            crawler.crawl(full=full)
            assert (found_by(OWNER, crawler), crawler.index()) == (left, ALL)
    crawler.crawl()
    assert found_by(STRANGER, crawler) == ALL


@pytest.mark.parametrize("kind", ["cifs", "fuse.sshfs", "ntfs3"])
def test_a_mount_that_hides_the_rights_withholds_its_files(source, root, monkeypatch, kind):
    mounts = [SimpleNamespace(mountpoint=str(root / "sub"), fstype=kind)]
    monkeypatch.setattr(rights, "psutil", SimpleNamespace(disk_partitions=lambda all: mounts))
    monkeypatch.setattr(rights, "_hiding_mounts", rights._hiding_mounts.__wrapped__)
    crawler = source()
    assert (found_by(OWNER, crawler), crawler.index()) == ({"/a.txt"}, ALL)
    assert kind in StoredAccessRule.objects.get(pk=crawler.document("/sub/b.txt").rule_id).problem

    crawler.edit(audience="everyone")
    assert found_by(STRANGER, crawler) == ALL


def nfs4_acl(*names):
    entries = (struct.pack(">4I", 0, 0, 1, len(n)) + n + bytes(-len(n) % 4) for n in names)
    return struct.pack(">I", len(names)) + b"".join(entries)


@pytest.mark.parametrize(
    ("name", "value", "is_found"),
    [
        ("system.nfs4_acl", nfs4_acl(b"OWNER@", b"GROUP@", b"EVERYONE@"), True),
        ("system.nfs4_acl", nfs4_acl(b"OWNER@", b"ada@example.com", b"EVERYONE@"), False),
        ("system.nfs4_acl", nfs4_acl(b"OWNER@")[:9], False),
        ("system.posix_acl_access", b"\x03\0\0\0", False),
        ("security.NTACL", b"", False),
        ("user.comment", b"", True),
    ],
)
def test_an_acl_that_is_not_understood_withholds(source, monkeypatch, name, value, is_found):
    monkeypatch.setattr(os, "listxattr", lambda path, **_: [name] if b"a.txt" in path else [])
    monkeypatch.setattr(os, "getxattr", lambda *_, **__: value)
    assert ("/a.txt" in found_by(OWNER, source())) == is_found


def test_a_stamp_of_the_first_release_needs_no_second_reading(source, opened):
    crawler = source()
    for document in Document.objects.all():
        stamp = " ".join(document.listed_stamp.split()[:3])
        old = {"etag": stamp or "old", "listed_stamp": stamp, "rule_id": 0}
        Document.objects.filter(pk=document.pk).update(**old)
    opened.clear()
    assert (counts(crawler.crawl()), opened) == ({"unchanged": 3}, [])
    assert found_by(STRANGER, crawler) == ALL
