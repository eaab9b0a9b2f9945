import struct
from io import BytesIO

import pytest
from msoffcrypto.format.ooxml import OOXMLFile

from jobs.extract.documents.document import LOCKED, by_name
from jobs.extract.documents.excel.cells import margin_text
from tests.extract.office.reading import as_markdown, sample
from tests.extract.test_documents_files import (
    opendocument,
    read,
    relationships,
    unzipped,
    xls,
    xlsx,
    zipped,
)


def row(number, **cells):
    filled = (f'<c r="{column}{number}"><v>{value}</v></c>' for column, value in cells.items())
    return f'<row r="{number}">{"".join(filled)}</row>'


def record(kind, *fields):
    """A record of XLSB, from bytes, strings and numbers of four bytes."""

    def packed(field):
        if isinstance(field, str):
            return packed(len(field)) + field.encode("utf-16-le")
        return struct.pack("<I", field) if isinstance(field, int) else field

    content = b"".join(map(packed, fields))
    name = [kind] if kind < 128 else [kind % 128 + 128, kind // 128]
    return bytes([*name, len(content) % 128 + 128, len(content) // 128]) + content


def xlsb(cells, after=b""):
    formats = record(44, b"\xa4\0", "d/m") + record(44, b"\xa5\0", '0 "days"')
    styles = b"".join(record(47, number << 16) for number in (0, 0xA4, 0xA5))
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": relationships(("officeDocument", "xl/workbook.bin")),
            "xl/workbook.bin": record(156, 0, 1, "r0", "Rota"),
            "xl/_rels/workbook.bin.rels": relationships(
                ("worksheet", "a.bin"), ("sharedStrings", "b.bin"), ("styles", "c.bin")
            ),
            "xl/a.bin": record(145) + cells + record(146) + after,
            "xl/_rels/a.bin.rels": relationships(("comments", "d.bin")),
            "xl/b.bin": record(19, b"\0", "shared"),
            "xl/c.bin": formats + record(47, 14 << 16) + record(617) + styles + record(618),
            "xl/d.bin": record(637, b"\1", "comment"),
        }
    )


def test_cells_keep_their_columns_beside_one_in_the_far_corner():
    near = row(1, B=1, D=2, F=0.30000000000000004) + row(9, D=3, F=4)
    far = '<row r="1048576"><c r="XFD1048576" t="inlineStr"><is><t>far r="1"</t></is></c></row>'
    text = read(xlsx(near + far, "", row(1, A=5))).text
    assert text == 'S0\n1\t2\t0.3\n\t3\t4\n\t\t\tfar r="1"\nS2\n5'


def test_a_long_sheet_with_a_far_cell_is_not_taken_for_a_rectangle():
    rows = "".join(row(number, A=1, XFD=2) for number in range(1, 10_001))
    assert read(xlsx(rows)).text == "S0" + "\n1\t2" * 10_000


def test_cells_keep_their_columns_above_many_empty_rows():
    rows = row(1, A=1, ZY=2, ZZ=3) + row(2, ZZ=4) + '<row s="1"/>' * 10_000
    assert read(xlsx(rows)).text == "S0\n1\t2\t3\n\t\t4"


def test_a_damaged_drawing_does_not_lose_the_cells():
    drawing = {"xl/worksheets/_rels/0.xml.rels": relationships(("drawing", "/d.xml")), "d.xml": "<"}
    found = read(zipped(unzipped(xlsx(row(1, A=1))) | drawing))
    assert (found.text, found.is_damaged) == ("S0\n1", True)


def test_strewn_cells_do_not_swell_the_text():
    cells = {(number, number): 1 for number in range(200)} | {(0, 1): 2}
    assert read(xls(cells, "")).text == "S\n1\t2" + "\n1" * 199


def test_a_sheet_that_is_cut_off_is_damaged():
    parts = unzipped(xlsx(row(1, A=1) + row(2, A=2)))
    sheet = parts["xl/worksheets/0.xml"].partition('<row r="2"')[0]
    assert read(zipped(parts | {"xl/worksheets/0.xml": sheet})).is_damaged


def test_smartart_and_threads_of_comments():
    comments = (
        "<c><authors><author>Bo</author><author>tc={1}</author></authors><commentList>"
        '<comment authorId="0"><text><r><t>no</t></r><r><t>te</t></r></text></comment>'
        '<comment authorId="1"><text><t>Get a newer Excel</t></text></comment></commentList></c>'
    )
    parts = unzipped(xlsx("")) | {
        "xl/worksheets/_rels/0.xml.rels": relationships(
            ("drawing", "/d.xml"), ("comments", "/c.xml"), ("threadedComment", "/t.xml")
        ),
        "d.xml": "<wsDr/>",
        "_rels/d.xml.rels": relationships(("diagramData", "s.xml")),
        "s.xml": "<pt><t><p><r><t>step</t></r></p></t></pt>",
        "c.xml": comments,
        "t.xml": "<all><threadedComment><text>thread</text></threadedComment></all>",
    }
    assert as_markdown(zipped(parts)) == ["# S0", "step", "note", "thread"]


def test_a_footer_loses_its_codes():
    coded = '&L&"Arial,Bold"&12R&&D&C&KFF0000&BSec&Bret&R&K01+000&P'
    assert margin_text(coded).split() == ["R&D", "Secret"]


def test_a_page_number_alone_is_no_text():
    parts = unzipped(xlsx(""))
    footer = "<headerFooter><oddFooter>&amp;CPage &amp;P of &amp;N</oddFooter></headerFooter>"
    sheet = f"<worksheet><sheetData/>{footer}</worksheet>"
    assert as_markdown(zipped(parts | {"xl/worksheets/0.xml": sheet})) == []


def test_a_workbook_with_a_password_of_its_own_stays_locked():
    OOXMLFile(BytesIO(sample("rota.xlsx"))).encrypt("secret", locked := BytesIO())
    assert read(locked.getvalue(), "xlsx") == by_name(LOCKED)


def test_xls_has_a_title_in_its_code_page_and_survives_a_far_cell():
    found = read(xls({(0, 0): 3, (0, 2): 2.5, (65535, 255): 7}, "Отчёт"))
    assert (found.text, found.metadata) == ("S\n3\t2.5\n\t\t7", {"title": ["Отчёт"]})


def test_xlsb_has_values_dates_comments_and_footers():
    day = struct.pack("<d", 45370)
    cells = record(0, 0) + record(7, 0, 0, 0) + record(5, 1, 1, day) + record(9, 2, 2, day)
    cells += record(0, 1048575) + record(2, 1, 0, 1250 << 2 | 3) + record(17, 0, "short")
    cells += record(3, 3, 0, b"\7") + record(4, 16383, 0, b"\1")
    footer = record(479, b"\0\0", 2**32 - 1, "&Cfoot", *[2**32 - 1] * 4)
    assert read(xlsb(cells, footer)).text.splitlines() == [
        "Rota",
        "shared\t2024-03-19\t45370",
        "\t12.5\tshort\tTrue",
        "comment",
        "foot",
    ]


def test_xlsb_with_a_record_that_is_cut_off_is_damaged():
    assert read(xlsb(b"", record(6, 0, 0, "text")[:-2])).is_damaged


def test_ods_repeats_have_a_bound():
    cells = '<table-cell number-columns-repeated="16384"><p>a</p></table-cell>'
    rows = f'<table-row number-rows-repeated="1048576">{cells}</table-row>'
    text = read(opendocument("spreadsheet", f'<table name="S">{rows}</table>')).text
    assert text.startswith("S\na\ta\t")
    assert len(text) < 1000


@pytest.mark.parametrize("above", ["", "Prices\n", "Prices,,\n,,\n"])
def test_csv_is_a_table_below_its_title(above):
    lines = as_markdown(f"{above}a,b,c\n1,,3\n".encode(), "csv")
    assert lines[bool(above) :] == ["| a | b | c |", "| --- | --- | --- |", "| 1 |  | 3 |"]
