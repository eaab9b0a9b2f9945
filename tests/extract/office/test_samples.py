"""The same content, saved in each format by a real office program."""

import pytest

from jobs.extract.documents import recognise
from tests.extract.office.reading import as_markdown, sample
from tests.extract.test_documents_files import read

PROPERTIES = {"title": ["MetaTitle"], "author": ["Zoë"], "team": ["Ops"]}
REPORTS = ["report.docx", "report.odt", "report.rtf", "report.doc"]
WORKBOOKS = ["rota.xlsx", "rota.xls", "rota.ods", "protected.xlsx", "protected.xls"]
TALKS = ["talk.odp", "talk.ppt"]


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_has_its_headings_and_table_and_no_deleted_text(name):
    lines = as_markdown(sample(name))
    assert lines[:5] == [
        "# TitleText",
        "# HeadOne",
        "Body Отчёт 日本 😀 after LinkText",
        "second line",
        "## HeadTwo",
    ]
    assert {"| Wide |  | CellC |", "| CellD |  | CellF |", "  - ItemInner"} < set(lines)
    for text in ("Anchoring", "BoxText", "FootText", "EndText", "CommentText", "HeaderText & Co"):
        assert lines.count(text) == 1
    assert read(sample(name)).metadata.items() >= PROPERTIES.items()


@pytest.mark.parametrize("name", REPORTS[:3])
def test_a_report_has_its_numbers_code_and_quotations(name):
    text = "\n".join(as_markdown(sample(name)))
    assert "1. ItemOne\n   - ItemInner\n2. ItemTwo" in text
    assert "```\nif a: # CodeOne\n    CodeTwo()\n```\n> QuoteText" in text


@pytest.mark.parametrize("name", WORKBOOKS)
def test_a_sheet_is_a_section_with_the_texts_around_its_cells(name):
    lines = as_markdown(sample(name))
    day = "19.3.2024" if name.endswith("ods") else "2024-03-19"
    assert lines[0] == "# Rota"
    assert lines[3:5] == [f"| Ada | {day} | 1234.5 |", "| HiddenRow |  | 7 | 7 |"]
    assert sorted(lines[5:8]) == ["BoxText Отчёт", "CommentText", "ShapeText"]
    assert lines[8:] == ["HeaderText & Co", "FooterText", "# Second", "HiddenSheet"]
    assert read(sample(name)).metadata.items() >= PROPERTIES.items()


@pytest.mark.parametrize("name", TALKS)
def test_a_slide_is_a_section_with_its_notes(name):
    lines = [line.lstrip(" -") for line in as_markdown(sample(name))]
    assert lines[:5] == ["# SlideOne", "ItemOne", "ItemInner", "ItemTwo", "NotesText"]
    assert lines[5:7] == ["# Slide 2", "Grouped"]


def test_a_text_box_on_a_notes_page_is_read():
    header = b"\x9f\x0f\x04\0\0\0%c\0\0\0\0\0\xa0\x0f\x12"
    body = sample("talk.ppt")
    assert header % 2 in body
    assert read(body.replace(header % 2, header % 4)).text == read(body).text


@pytest.mark.parametrize("name", REPORTS + WORKBOOKS + TALKS)
def test_a_file_that_is_cut_off_is_damaged_unless_its_text_is_whole(name):
    body, file_type = sample(name), name.rpartition(".")[2]
    assert recognise(body) in (file_type, "encrypted")
    for tenths in range(1, 10):
        found = read(body[: len(body) * tenths // 10], file_type)
        assert found.is_damaged or found.text == read(body).text


@pytest.mark.parametrize(
    ("name", "stream"),
    [("report.doc", "1Table"), ("rota.xls", "Workbook"), ("talk.ppt", "PowerPoint Document")],
)
def test_an_old_file_with_a_stream_that_ends_early_is_damaged(name, stream):
    body = bytearray(sample(name))
    entry = body.index(f"{stream}\0".encode("utf-16-le"))
    size = int.from_bytes(body[entry + 120 : entry + 124], "little")
    body[entry + 120 : entry + 124] = (size + 600).to_bytes(4, "little")
    assert read(bytes(body)).is_damaged


def test_a_property_that_claims_billions_of_values_is_left_out():
    title = b"\x1e\0\0\0\x0a\0\0\0MetaTitle"
    found = read(sample("report.doc").replace(title, b"\0\x10\0\0\xff\xff\xff\x7fMetaTitle"))
    assert found.metadata == {"author": ["Zoë"], "team": ["Ops"]}
