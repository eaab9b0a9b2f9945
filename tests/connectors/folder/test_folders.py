import asyncio
import os
import re
import shutil
import threading
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from jobs.config import start_addresses
from jobs.config.values import Invalid
from jobs.connectors.folder import files
from jobs.connectors.folder.paths import typed_open_as
from jobs.models import SearchEntry
from jobs.policy.addresses import clutter
from jobs.policy.common.limits import Limits
from jobs.policy.content.results import Validators
from jobs.policy.scope.file_types import FILE_TYPES
from jobs.sample.files import docx, pdf
from tests.crawler import Crawler, counts
from tests.site import prose

FILES = {"a.txt": "alpha", "sub/b.txt": "beta", "sub/deep/c.md": "# Gamma"}
CLUTTER = [
    *("$Recycle.Bin", "RECYCLER", "System Volume Information", ".Trashes", ".Trash", ".Trash-1000"),
    *(".local/share/Trash", ".recycle", ".Recycle.Bin", "#recycle", "#snapshot", "@eaDir"),
    *("@Recycle", "@Recently-Snapshot", "Network Recycle Bin 1", "trashbox", ".!@#$recycle"),
    *("Recycle Bin - Volume_1", ".snapshot", "~snapshot", ".snapshots", ".zfs", ".git"),
    "@GMT-2026.01.31-12.00.00",
]
ORDINARY = [
    *("Trash collection", "Trash", "share/Trash", "Recycled", "recycle", "Recycle bins to order"),
    *("Snapshots", "snapshot", "my.snapshot", "#snapshot of 2020", ".trash-talk", "@team"),
]


@pytest.fixture
def root(tmp_path):
    write(root := tmp_path.resolve() / "share", FILES)
    return root


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_only_files_whose_size_or_time_differs_are_opened(source, root, opened):
    crawler = source()
    assert crawler.index() == {"/a.txt", "/sub/b.txt", "/sub/deep/c.md"}
    opened.clear()
    assert (counts(crawler.crawl()), opened) == ({"unchanged": 3}, [])

    before = (root / "a.txt").stat()
    write(root, {"a.txt": "ALPHA", "new.pdf": pdf("Manual", ["shackle"])})
    os.utime(root / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    os.utime(root / "new.pdf", (0, 0))

    assert counts(crawler.crawl()) == {"added": 1, "changed": 1, "unchanged": 2}
    assert sorted(opened) == ["a.txt", "new.pdf"]
    assert crawler.text("/new.pdf").endswith("shackle")


@pytest.mark.parametrize("share", [0, 0.5])
def test_half_copied_files_keep_their_texts_until_they_are_whole(source, root, share):
    def reports(seed):
        lines = [prose(seed + n) for n in range(9)]
        text = " ".join(lines).encode()
        return {"r.pdf": pdf("Report", lines), "r.docx": docx("Report", lines), "r.txt": text}

    write(root, whole := reports(0))
    crawler = source()
    write(root, {name: body[: int(len(body) * share)] for name, body in whole.items()})
    for _ in range(2):
        assert counts(crawler.crawl()) == {"unchanged": 3, "failed": 3}
        assert all(crawler.text(f"/{name}").endswith(prose(8)[-9:]) for name in whole)
    write(root, reports(10))
    assert (counts(crawler.crawl()), crawler.groups()) == ({"unchanged": 3, "changed": 3}, [])


def test_files_that_are_overwritten_with_one_note_keep_their_texts(source, root):
    write(root, notes := {f"{n}.txt": prose(n) for n in range(3)})
    crawler = source()
    write(root, dict.fromkeys(notes, "This file has been moved to the archive."))
    assert (crawler.crawl().failed, crawler.text("/1.txt")) == (3, prose(1))


@pytest.mark.parametrize("mode", ["accurate", "keep_forever"])
@pytest.mark.parametrize("full", [False, True])
def test_a_moved_folder_leaves_its_old_place_and_may_come_back(source, root, mode, full):
    crawler = source(hop_mode=mode)
    (root / "sub").rename(root / "moved")
    crawl = crawler.crawl(full=full)
    assert counts(crawl) == {"added": 2, "removed": 2, "unchanged": 1}
    assert crawler.index() == {"/a.txt", "/moved/b.txt", "/moved/deep/c.md"}

    (root / "moved").rename(root / "sub")
    crawler.crawl(full=full)
    assert crawler.index() == {"/a.txt", "/sub/b.txt", "/sub/deep/c.md"}


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("leaves_a_folder", [False, True])
def test_a_mount_that_has_gone_removes_nothing(source, root, leaves_a_folder, full):
    crawler = source()
    root.rename(away := root.with_name("away"))
    if leaves_a_folder:
        root.mkdir()
    for _ in range(2):
        assert crawler.crawl(full=full).unreadable
    assert len(crawler.index()) == 3
    assert "mounted" in crawler.reason("/")

    away.rename(root)
    assert counts(crawler.crawl()) == {"unchanged": 3}


@pytest.mark.parametrize("name", CLUTTER)
def test_the_folders_of_systems_are_known_in_any_case(name):
    spellings = {name, name.upper(), name.lower(), name.title()}
    assert all(clutter.is_clutter(f"/share/{spelling}/".encode()) for spelling in spellings)


def test_recycle_bins_and_snapshots_stay_out_and_ordinary_folders_stay_in(source, root):
    kept = {f"{name}/a.txt" for name in ORDINARY} | {"trashbox", "Recycler"}
    write(root, {f"sub/{name}/a.txt": name for name in (*CLUTTER, "RECYCLED")})
    write(root, {name: docx(name, [name], []) for name in kept})
    assert {unquote(path[1:]) for path in source().index()} == kept | FILES.keys()


def test_a_snapshot_that_is_the_start_folder_is_read(db, root):
    write(start := root / ".snapshot/daily", {"sub/a.txt": "alpha", "#recycle/b.txt": "beta"})
    crawler = Crawler(SimpleNamespace(origin=start.as_uri(), pages={}, requests=[]))
    crawler.crawl()
    assert crawler.index() == {"/sub/a.txt"}


@pytest.mark.parametrize("mode", ["accurate", "keep_forever"])
@pytest.mark.parametrize("full", [False, True])
def test_a_recycle_bin_that_was_indexed_leaves(source, root, monkeypatch, mode, full):
    write(root, {"@Recycle/a.txt": "old", "sub/.Trash-1000/files/deep/b.txt": "older"})
    with monkeypatch.context() as earlier:
        earlier.setattr(clutter, "_FOLDER", re.compile(rb"/\.git/\Z"))
        crawler = source(hop_mode=mode)
    assert counts(crawler.crawl(full=full)) == {"removed": 2, "unchanged": 3}
    assert counts(crawler.crawl(full=full)) == {"unchanged": 3}


def test_an_unreadable_folder_removes_nothing(source, root, monkeypatch):
    def scandir(path):
        if path.endswith(b"/sub"):
            raise PermissionError(13, "Permission denied")
        return os.scandir(path)

    crawler = source()
    (root / "sub/b.txt").unlink()
    monkeypatch.setattr(files, "os", SimpleNamespace(**vars(os) | {"scandir": scandir}))
    assert crawler.crawl(full=True).removed == 0
    assert crawler.reason("/sub/") == "It cannot be read: Permission denied."


def test_odd_names_are_read_and_links_pipes_and_the_home_are_not(source, root, settings):
    names = ["50% #1?;utm_id=1.txt", "new\nline.txt", os.fsdecode(b"caf\xe9.txt"), "x/x/x/x/x.txt"]
    write(root, dict.fromkeys(names, "odd") | {"no ending": docx("Word", ["text"], [])})
    write(root, {"home/secret.txt": "key", "../outside.txt": "secret", "~$lock.docx": "x"})
    settings.HOME = root / "home"
    (root / "loop").symlink_to(root)
    (root / "out.txt").symlink_to(root / "../outside.txt")
    os.mkfifo(root / "pipe.txt")

    crawler = source()

    assert counts(crawler.first) == {"added": 8}
    assert (
        SearchEntry.objects.filter(title__in=["50% #1?;utm_id=1.txt", "new line.txt"]).count() == 2
    )


def test_a_folder_that_is_swapped_for_a_link_is_not_followed(source, root):
    crawler = source()
    write(root, {"../elsewhere/b.txt": "secret"})
    shutil.rmtree(root / "sub")
    (root / "sub").symlink_to(root / "../elsewhere")
    assert crawler.crawl(full=True).changed == 0
    assert crawler.index() == {"/a.txt"}


def test_subfolders_file_types_and_rules_narrow_it(source):
    crawler = source(subfolders=False)
    assert crawler.index() == {"/a.txt"}
    crawler.edit(subfolders=True, file_types=["txt"], rules=[("exclude", "*/a.txt")])
    crawler.crawl()
    assert crawler.index() == {"/sub/b.txt"}


def test_a_continuous_job_notices_changes_through_the_folders(source, root, clock, opened):
    def after(**length):
        clock.skip(**length)
        for _ in range(3):
            crawler.work()
            clock.skip(seconds=6)

    crawler = source(continuous=True)
    after()
    opened.clear()
    write(root, {"sub/b.txt": "edited"})
    shutil.rmtree(root / "sub/deep")
    after(hours=1)
    assert (crawler.index(), opened) == ({"/a.txt", "/sub/b.txt"}, ["b.txt"])


@pytest.mark.parametrize(
    ("typed", "start"),
    [(r"\\files\My Share", "file://files/My%20Share/"), ("files.test/s", "https://files.test/s/")],
)
def test_search_gives_the_address_that_people_open(source, typed, start):
    crawler = source()
    crawler.edit(open_as=typed_open_as(typed))
    crawler.settle()
    assert SearchEntry.objects.get(title="b.txt").address == f"{start}sub/b.txt"


def test_a_path_is_read_as_people_type_it(root):
    (link := root.with_name("link")).symlink_to(root)
    typed = [f" {root}", f"{root}/sub/../", root.as_uri(), f"file://localhost{root}/", str(link)]
    assert start_addresses.read(typed) == [f"{root.as_uri()}/"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["ROOT/nothing"], "No such file"),
        (["ROOT/a.txt"], "Not a directory"),
        (["ROOT", "a.test"], "of one kind"),
    ],
)
def test_a_bad_path_is_refused(root, lines, cause):
    with pytest.raises(Invalid, match=cause):
        typed = [line.replace("ROOT", str(root)) for line in lines]
        start_addresses.kind_of(start_addresses.read(typed))


def read_in_turn(root, tmp_path, monkeypatch, between):
    """What two files of one folder give, while the first one's facts still serve."""
    monkeypatch.setattr(files, "_FOLDER_SECONDS", 600)
    write(root, {"sub/other.txt": "ours"})
    reader = files.FileReader(tmp_path / "home", frozenset(FILE_TYPES), Limits())
    first = asyncio.run(reader.read(f"{root.as_uri()}/sub/b.txt", Validators()))
    between(reader)
    return first, asyncio.run(reader.read(f"{root.as_uri()}/sub/other.txt", Validators()))


def test_a_folder_that_was_just_swapped_for_a_link_is_not_followed(root, tmp_path, monkeypatch):
    def swap(_):
        write(tmp_path, {"private/other.txt": "secret"})
        shutil.rmtree(root / "sub")
        (root / "sub").symlink_to(tmp_path / "private")

    first, second = read_in_turn(root, tmp_path, monkeypatch, swap)
    assert (first.content.body, second) == (b"beta", files.MISSING)


def test_no_file_gets_older_rights_than_a_listing_has_seen(root, tmp_path, monkeypatch):
    def close(reader):
        root.chmod(0o710)
        asyncio.run(reader.read(f"{root.as_uri()}/", Validators()))

    first, second = read_in_turn(root, tmp_path, monkeypatch, close)
    assert first.rule != second.rule


def test_a_file_that_hangs_fails_in_time(root, tmp_path, monkeypatch):
    is_over = threading.Event()
    monkeypatch.setattr(files, "mount_of", lambda _: is_over.wait(60))
    reader = files.FileReader(tmp_path / "home", frozenset(FILE_TYPES), Limits(fetch_seconds=0.05))
    failure = asyncio.run(reader.read(f"{root.as_uri()}/a.txt", Validators()))
    is_over.set()
    assert failure.reason.startswith("The file system gave no answer in 0.05 s")
