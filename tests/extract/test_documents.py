import subprocess
import sys

import pytest

from jobs.extract.documents import recognise
from jobs.extract.documents.document import DAMAGED, LOCKED, NO_TEXT, by_name
from jobs.sample import files
from tests.extract.test_documents_files import (
    ole,
    opendocument,
    read,
    unzipped,
    zipped,
)

BINARY_TYPES = ["pdf", "xls", "rtf", "doc", "ppt"]
ZIPPED_TYPES = ["docx", "pptx", "xlsx", "xlsb", "odt", "ods", "odp", "epub"]
PDF = files.pdf("Title page", ["Words."])
DOCX = files.docx("Heading", ["Words."])


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<p>A PDF starts with %PDF-1.4",
        b"\x89PNG",
        zipped({"a": "b"}),
        DOCX[:99],
        ole({"a": b""}),
    ],
    ids=["empty", "page", "image", "zip", "cut", "ole"],
)
def test_other_files_are_not_recognised(body):
    assert recognise(body) is None


def test_a_web_page_loads_no_reader():
    code = "import sys, jobs.extract.documents as d; d.recognise(b'<p>'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"django", "lxml", "pypdfium2", "olefile", "markdown_it"} & set(loaded)


def test_pdf_lines_are_joined_and_its_properties_read():
    long = "Some " + "more " * 40 + "words."
    info = b"/CreationDate (D:20240319101500+01'00') /ModDate (soon) /Team (Ops) /Keywords (a; b)"
    document = read(files.pdf("Untitled", [long]).replace(b"/Title", info + b" /Title"))
    assert document.text == f"Untitled\n{long}"
    assert document.metadata == {
        "created": ["2024-03-19T10:15:00+01:00"],
        "team": ["Ops"],
        "keywords": ["a", "b"],
    }


def test_a_damaged_pdf_page_does_not_lose_the_others():
    document = read(files.pdf("Long", ["Line"] * 30).replace(b"7 0 R]", b"99 0 R]"))
    assert document.text.startswith("Long\nLine")
    assert document.note == "Pages left out for being damaged: 1."


@pytest.mark.parametrize(
    ("source", "text", "title"),
    [
        ("# A *b*\n\n[c](http://x)\nd&amp;e\n\n- `f`\n\n## G", "A b\nc d&e\nf\nG", "A b"),
        ("T\r\n=\r\n\r\na|b\r\n-|-\r\n1|2", "T\na\tb\n1\t2", "T"),
        ("---\ntitle: Front\n---\n# H\n<script>x</script>\n\n```\n<b>\n```", "H\n<b>", "Front"),
        ("# T\n\nUse <title> or <script> here.\n\nMore", "T\nUse or here.\nMore", "T"),
    ],
)
def test_markdown_loses_its_markup(source, text, title):
    assert read(source.encode(), "md")[:2] == (text, {"title": [title]})


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        (b'a,b\n"c, ""d""\ne",f\n', "", 'a\tb\nc, "d" e\tf'),
        (b"Prices\r\n\r\na;b\r\n1,5;2,5\r\n", "", "Prices\na\tb\n1,5\t2,5"),
        (b"sep=|\na,b|c", "", "a,b\tc"),
        ("é\tb".encode("utf-16"), "", "é\tb"),
        ("да,b".encode("koi8-r"), "text/csv; charset=koi8-r", "да\tb"),
    ],
)
def test_csv_rows_are_lines(body, content_type, text):
    assert read(body, "csv", content_type).text == text


LOCK = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%b> /U <%b> >>" % (b"0" * 64, b"0" * 64)
LOCKED_FILES = {
    "pdf": PDF.replace(b"/Root", LOCK + b" /Root"),
    "encrypted": ole({"EncryptedPackage": b""}),
    "xls": ole({"Workbook": bytes.fromhex("0908 1000 0006 0500") + bytes(12) + b"/\0\0\0"}),
    "odt": opendocument("text", "", {"META-INF/manifest.xml": "<encryption-data/>"}),
    "doc": ole({"WordDocument": bytes(11) + b"\1"}),
    "ppt": ole({"PowerPoint Document": b"", "Current User": bytes(12) + b"\xdf\xc4\xd1\xf3"}),
}


@pytest.mark.parametrize("file_type", LOCKED_FILES)
def test_a_locked_file_is_indexed_by_name(file_type):
    assert recognise(LOCKED_FILES[file_type]) == file_type
    assert read(LOCKED_FILES[file_type]) == by_name(LOCKED)


@pytest.mark.parametrize("file_type", [*BINARY_TYPES, *ZIPPED_TYPES])
def test_a_damaged_file_is_indexed_by_name(file_type):
    assert read(DOCX[:300], file_type) == by_name(DAMAGED)


def test_a_file_without_text_is_indexed_by_name():
    assert read(files.pdf("", [])) == by_name(NO_TEXT)


@pytest.mark.parametrize("file_type", ZIPPED_TYPES)
def test_a_zip_bomb_is_refused(file_type):
    failed = read(zipped({"a.xml": " " * 2**20}), file_type, body_mb=0.1)
    assert failed.final
    assert "0.4 MB" in failed.reason
    assert "CRAWLADMIN_MAX_BODY_MB" in failed.reason


@pytest.mark.parametrize("part", ["word/document.xml", "docProps/core.xml"])
def test_entities_are_never_resolved(part, tmp_path):
    (private := tmp_path / "private").write_text("private")
    xml = f'<!DOCTYPE t [<!ENTITY a SYSTEM "{private.as_uri()}"><!ENTITY b "b">]><t>&a;&b;</t>'
    assert read(zipped(unzipped(DOCX) | {part: xml})) == by_name(DAMAGED)


def test_running_out_of_memory_is_left_to_the_helper(monkeypatch):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr("jobs.extract.documents.pdf.PdfDocument", exhaust)
    with pytest.raises(MemoryError):
        read(PDF)
