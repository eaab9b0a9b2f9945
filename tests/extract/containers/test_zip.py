import os
import random
import signal
import struct
import time
import tracemalloc
import zlib
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA, ZIP_STORED, ZipInfo

import pytest
from PIL import Image

from jobs.extract.containers.sections import DEEPEST
from jobs.extract.documents import delimited
from jobs.policy.content.scans import with_recognised
from jobs.sample import files
from tests.extract.containers.builders import archive, headings, read
from tests.pdfs import pdf, sheet, shown

METHODS = [ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA]


def with_field(body, offset, value, form="<H"):
    """Changes a field of the first member in the archive's directory."""
    changed = bytearray(body)
    struct.pack_into(form, changed, body.index(b"PK\1\2") + offset, value)
    return bytes(changed)


def test_each_member_is_a_section_and_clutter_is_left_out():
    members = {
        "docs/": "",
        "docs/plan.md": "# Plan\n\nDig first.",
        "docs\\inner.zip": archive({"report.docx": files.docx("Report", ["Dug."])}),
        "page.html": "<p>A <b>page</b>",
        "README": "Start here.",
        "logo.png": b"\x89PNG",
        "app.jar": archive({"a.txt": "of a program"}),
        **dict.fromkeys(["__MACOSX/a.txt", "a/.git/HEAD", "a/Thumbs.db", "~$a.txt"], "clutter"),
    }
    page = read("a.zip", archive(members))
    assert page.text.split("\n") == [
        *("docs/plan.md", "Plan", "Dig first.", "docs/inner.zip", "report.docx", "Report", "Dug."),
        *("page.html", "A page", "README", "Start here.", "logo.png", "app.jar"),
    ]
    assert [level for level, _ in headings(page)][:4] == [1, 2, 1, 2]
    assert (page.title, page.note) == ("a.zip", "")


def test_a_type_without_a_tick_gives_only_its_name_even_in_disguise():
    wages = files.pdf("Wages", ["Secret."])
    body = archive({"a.pdf": wages, "b.txt": wages, "c.txt": "Open."})
    assert read("a.zip", body, ["zip", "txt"]).text == "a.pdf\nb.txt\nc.txt\nOpen."


@pytest.mark.parametrize(
    ("offset", "value"), [(8, 1), (10, 9), (16, 0)], ids=["locked", "method", "checksum"]
)
@pytest.mark.parametrize("method", METHODS)
def test_a_bad_member_loses_only_itself(method, offset, value):
    body = with_field(archive({"bad.txt": "lost", "good.txt": "kept"}, method), offset, value)
    page = read("a.zip", body)
    assert page.text == "bad.txt\ngood.txt\nkept"
    assert ("bad.txt" in page.note, "good.txt" in page.note) == (True, False)


def test_members_share_the_limit_on_unpacking():
    noise = {f"{n}.dat": bytes([n]) * 10_000 for n in range(4)}
    members = {"big.txt": "x" * 11_000, "first.txt": "kept", **noise, "last.txt": "y" * 5000}
    members |= {"small.txt": "also"}
    page = read("a.zip", archive({"inner.zip": archive(members)}), body_mb=0.01)
    assert [line for line in page.text.split("\n") if "." not in line] == ["kept", "also"]
    assert "inner.zip/big.txt" in page.note and "inner.zip/last.txt" in page.note


def test_members_share_the_limit_on_text():
    page = read("a.zip", archive({"a.txt": "a" * 9000, "b.txt": "b" * 9000}), body_mb=0.01)
    assert page.text == f"a.txt\n{'a' * 9000}\nb.txt" and "b.txt" in page.note


@pytest.mark.parametrize("method", [ZIP_DEFLATED, ZIP_BZIP2])
def test_a_member_that_understates_its_size_is_not_unpacked_whole(method):
    body = with_field(archive({"a.txt": bytes(2**23)}, method), 24, 10, "<I")
    read("warm.zip", archive({"a.txt": "a"}))
    tracemalloc.start()
    page = read("a.zip", body)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert page.text == "a.txt" and peak < 2**22


def test_nesting_ends_and_equal_files_are_read_once():
    body = archive({"core.txt": "too deep"})
    for level in range(DEEPEST):
        body = archive({f"{n}.zip": body for n in range(2)} | {"a.txt": f"level{level}"})
    page = read("a.zip", body)
    assert [page.text.count(f"level{level}") for level in range(DEEPEST)] == [1] * DEEPEST
    assert "too deep" not in page.text and "core.txt" in page.note


def test_when_time_runs_out_the_names_remain_and_an_earlier_text_may_be_kept():
    page = read("a.zip", archive({f"{n}.txt": "words" for n in range(99)}), extract_seconds=0)
    assert (len(headings(page)), page.is_damaged) == (99, True)
    assert "words" not in page.text and len(page.note) < 400


@pytest.mark.parametrize(
    "parser",
    [lambda _: time.sleep(60), lambda _: os.kill(os.getpid(), signal.SIGKILL)],
    ids=["hang", "crash"],
)
def test_a_member_that_hangs_or_crashes_its_parser_loses_only_itself(monkeypatch, parser):
    monkeypatch.setattr(delimited, "read_csv", parser)
    body = archive({"a.txt": "before", "bad.csv": "lost", "b.txt": "after"})
    page = read("a.zip", body, extract_seconds=3)
    assert page.text == "a.txt\nbefore\nbad.csv\nb.txt\nafter" and "bad.csv" in page.note


def test_a_scan_is_not_mistaken_for_an_earlier_file_of_its_name():
    typed, scan = pdf(sheet(shown("Typed"))), pdf(sheet(scan="Scanned"))
    page = read("a.zip", archive({"in.zip": archive({"a.pdf": typed}), "a.pdf": scan}))
    text, _ = with_recognised(page.text, page.structure, [(page.scans[0].name, {1: "Scanned"})])
    assert text.split("\n") == ["in.zip", "a.pdf", "Typed", "a.pdf (2)", "Scanned"]


def test_a_cut_archive_is_damaged_and_an_empty_one_is_not():
    cut = read("a.zip", archive({"a.txt": random.Random(0).randbytes(999).hex()})[:500])
    assert (cut.text, cut.is_damaged, read("a.zip", archive({})).is_damaged) == ("", True, False)


def test_scans_inside_go_to_ocr_under_their_names():
    Image.new("L", (600, 800)).save(scan := BytesIO(), "PDF")
    page = read("a.zip", archive({"in.zip": archive({"scan.pdf": scan.getvalue()})}))
    assert [(found.name, found.pages) for found in page.scans] == [("scan.pdf", (1,))]
    assert "in.zip/scan.pdf" in page.note


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Größe für März.txt", "utf-8"),
        ("Größe für März.txt", "cp850"),
        ("Résumé de l'été.txt", "cp437"),
        ("Résumé de l'été.txt", "cp1252"),
        ("Договор поставки.txt", "cp866"),
        ("会議の議事録について.txt", "cp932"),
        ("公司年度财务报告.txt", "gbk"),
    ],
)
def test_names_in_an_encoding_that_is_not_stated(name, encoding):
    raw = name.encode(encoding)
    body = archive({"x" * len(raw): "words"}, ZIP_STORED).replace(b"x" * len(raw), raw)
    assert read("a.zip", body).text == f"{name}\nwords"


def test_a_name_in_the_extra_field_wins():
    entry, name = ZipInfo("?od?.txt"), "Łódź.txt".encode()
    entry.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(b"?od?.txt")) + name
    assert read("a.zip", archive({entry: "words"})).text == "Łódź.txt\nwords"
