"""A folder belongs to one output, and its audit sees what people did to its files."""

import shutil

import pytest

from jobs.engine.manage import outputs
from jobs.forms.output import OutputForm
from jobs.models import Output
from jobs.outputs import folder as kind
from tests.outputs.conftest import stored
from tests.outputs.test_contract import audit, differences
from tests.site import error, fan

USUAL = {"batch_documents": 1000, "batch_mb": 8, "audit_every": "24"}


@pytest.mark.parametrize("typed", ["files", "files/", "x/../files", "{root}/files", "link"])
def test_two_outputs_cannot_share_a_folder_by_any_name(visit, settings, tmp_path, typed):
    settings.HOME = tmp_path
    (root := tmp_path / "outputs").mkdir()
    (root / "link").symlink_to("files")
    visit("/outputs/new/folder/", name="first", path="files", **USUAL)
    form = {"name": "second", "path": typed.format(root=root), **USUAL}
    screen = visit("/outputs/new/folder/", **form)
    assert "The output “first” writes to that folder" in screen.text("#id_path_errors")
    assert not OutputForm(form, Output(kind="folder"), is_trusted=True).is_valid()


def test_of_two_that_came_to_share_a_folder_only_the_older_writes(folder, crawled):
    crawler = crawled(fan(2))
    first = folder.add()
    second = folder.add(name="second", path=f"{folder.folder}2")
    Output.objects.filter(pk=second.pk).update(settings=first.settings)
    crawler.settle()
    assert "The output “folder” writes to that folder" in folder.state().error
    assert (folder.held(), outputs.try_connection(first).works) == (stored(), True)


@pytest.fixture
def filled(folder, crawled, monkeypatch):
    """With more files than one page of an audit."""
    monkeypatch.setattr(kind, "LARGEST_FILE", 2000)
    folder.crawler = crawled(fan(20))
    folder.add()
    folder.crawler.settle()
    folder.files = [file for file in sorted(folder.folder.iterdir()) if file.stat().st_size]
    return folder


@pytest.mark.parametrize(("source", "target"), [(0, 0), (0, -1), (-1, 0)])
@pytest.mark.slow
def test_a_doubled_line_counts_once_and_is_repaired(filled, source, target):
    line = filled.files[source].read_text().splitlines(keepends=True)[0]
    with filled.files[target].open("a") as file:
        file.write(line * 2)
    found = audit(filled, repairs=True)
    assert (found.matching, found.stale, found.faults) == (20, 1, 1)
    assert filled.files[target].name in found.differences.get().reason
    assert (filled.held(), audit(filled).matching) == (stored(), 21)


def test_a_removed_document_that_is_back_in_two_files_is_one_extra(filled):
    key = filled.key_of(filled.crawler.address("/3"))
    line = next(t for f in filled.files for t in f.read_text().splitlines() if key in t)
    filled.crawler.crawl({"/3": error(404)})
    for path in (filled.files[0], filled.files[-1]):
        with path.open("a") as file:
            file.write(f"{line}\n")
    assert differences(audit(filled, repairs=True)) == [("extra", key)]
    assert filled.held() == stored()


@pytest.mark.parametrize("name", ["backup.jsonl", "crawladmin-x0 (copy).jsonl", "notes.txt"])
@pytest.mark.slow
def test_a_stray_file_is_named_and_neither_counted_nor_touched(filled, visit, name):
    shutil.copy(filled.files[0], stray := filled.folder / name)
    (filled.folder / "folder.jsonl").mkdir()
    found = audit(filled, repairs=True)
    assert (found.matching, differences(found)) == (21, [("foreign", name)])
    assert f"{name} Foreign It is a stray file." in visit(found.get_absolute_url()).text("tbody")
    assert stray.read_bytes() == filled.files[0].read_bytes()


def test_a_split_that_was_interrupted_is_undone_by_the_next_write(folder, crawled):
    crawler = crawled(fan(2))
    folder.add()
    crawler.settle()
    shutil.copy(folder.folder / "crawladmin-x.jsonl", folder.folder / "crawladmin-x0.jsonl")
    crawler.crawl({"/1": error(404)})
    assert folder.held() == stored()
