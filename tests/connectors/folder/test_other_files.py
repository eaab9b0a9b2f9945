import os

import pytest

from jobs.models import Document
from jobs.policy.scope.file_types import FILE_TYPES
from jobs.sample.files import pdf
from tests.connectors.folder.test_folders import write
from tests.crawler import counts
from tests.extract.containers.builders import archive

UNREAD = {"/Roof plan.dwg", "/photo.jpg", "/film.mp4", "/backup.zip"}


@pytest.fixture
def root(tmp_path):
    write(root := tmp_path.resolve(), {"a.pdf": pdf("A", ["words"]), "program": bytes(99)})
    for name in UNREAD:
        write(root, {name[1:]: "bytes"})
    for name in ("film.mp4", "backup.zip"):
        os.truncate(root / name, 5 * 2**30)
    return root


def names(crawler):
    return {path.replace("%20", " ") for path in crawler.index()}


def test_other_and_oversized_files_are_indexed_by_name_and_never_opened(source, root, opened):
    crawler = source()
    assert (names(crawler), sorted(opened)) == (
        UNREAD | {"/a.pdf", "/program"},
        ["a.pdf", "program"],
    )
    film, photo = crawler.document("/film.mp4"), crawler.document("/photo.jpg")
    assert (film.content.title, film.size) == ("film.mp4", 5 * 2**30)
    assert film.rule_id == photo.rule_id == crawler.document("/a.pdf").rule_id
    assert counts(crawler.crawl(full=True)) == {"unchanged": 6}


@pytest.mark.parametrize(
    ("unticked", "left"), [("pdf", UNREAD | {"/program"}), ("other", {"/a.pdf", "/backup.zip"})]
)
def test_a_type_without_a_tick_is_left_out_even_by_name(source, unticked, left):
    crawler = source()
    crawler.edit(file_types=[name for name in FILE_TYPES if name != unticked])
    crawler.crawl(allow_removals=True)
    assert names(crawler) == left
    assert not Document.objects.exclude(error="").exists()


def test_a_file_that_outgrows_the_limit_keeps_its_text(source, root):
    crawler = source()
    os.truncate(root / "a.pdf", 2**30)
    assert counts(crawler.crawl())["failed"] == 1
    assert crawler.text("/a.pdf").endswith("words")


def test_an_archive_that_loses_its_last_member_has_truly_changed(source, root):
    first = {"a.txt": "no full stop"}
    write(root, {"a.zip": archive(first | {"notes.txt": "Some more words. " * 30})})
    crawler = source()
    write(root, {"a.zip": archive(first)})
    crawler.crawl()
    assert crawler.text("/a.zip") == "a.txt\nno full stop"
