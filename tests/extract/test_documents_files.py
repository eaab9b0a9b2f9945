"""Files built in code for the tests of documents, and the tests of the sample site's files."""

import struct
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx

from jobs.extract.documents import RawFile, read_document, recognise
from jobs.policy.common.limits import Limits
from jobs.sample import files

END, FREE = 0xFFFFFFFE, 0xFFFFFFFF
RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def read(body, file_type=None, content_type="", **limits):
    return read_document(
        file_type or recognise(body), RawFile(body, Limits(**limits), content_type)
    )


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def zipped(parts):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(body):
    with ZipFile(BytesIO(body)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def relationships(*kinds_and_targets):
    items = "".join(
        f'<Relationship Id="r{number}" Type="{RELATIONSHIP}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(kinds_and_targets)
    )
    return f"<Relationships>{items}</Relationships>"


def xlsx(*sheets):
    numbers = range(len(sheets))
    listed = "".join(f'<sheet name="S{n}" sheetId="{n + 1}" r:id="r{n}"/>' for n in numbers)
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": relationships(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook xmlns:r="{RELATIONSHIP}">'
        f"<sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relationships(
            *(("worksheet", f"worksheets/{n}.xml") for n in numbers)
        ),
    }
    for n, rows in enumerate(sheets):
        parts[f"xl/worksheets/{n}.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    return zipped(parts)


def opendocument(kind, content, others=None):
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": mimetype, "content.xml": f"<body>{content}</body>"} | (others or {}))


def ole(streams):
    """Up to three streams of 4,096 bytes, the least that needs no second allocation table."""

    def entry(name, kind, right, child, start, size):
        spelled = f"{name}\0".encode("utf-16-le")
        fields = (spelled, len(spelled), kind, 1, FREE, right, child, start, size)
        return struct.pack("<64sHBBIII36xIQ", *fields)

    table, directory = [0xFFFFFFFD, END], entry("Root Entry", 5, FREE, 1, END, 0)
    for number, name in enumerate(streams, 1):
        start = len(table)
        directory += entry(
            name, 2, number + 1 if number < len(streams) else FREE, FREE, start, 4096
        )
        table += [*range(start + 1, start + 8), END]
    header = bytes.fromhex("d0cf11e0a1b11ae1")
    header += struct.pack("<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, END, 0, END, 0, 0)
    return (
        header.ljust(512, b"\xff")
        + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff")
        + directory.ljust(512, b"\0")
        + b"".join(content.ljust(4096, b"\0") for content in streams.values())
    )


def xls(numbers, title):
    def record(kind, content=b""):
        return struct.pack("<HH", kind, len(content)) + content

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    book = start(5) + record(0x85, struct.pack("<I2xBB1s", 37, 1, 0, b"S")) + record(0xA)
    cells = b"".join(record(0x203, struct.pack("<HH2xd", *at, n)) for at, n in numbers.items())
    name = title.encode("cp1251") + b"\0"
    summary = struct.pack("<H22xI16xI", 0xFFFE, 1, 48)
    summary += struct.pack("<10I", 40 + len(name), 2, 1, 24, 2, 32, 2, 1251, 30, len(name)) + name
    sheet = start(0x10) + cells + record(0xA)
    return ole({"Workbook": book + sheet, "\x05SummaryInformation": summary})


def test_a_sample_pdf_runs_over_pages():
    paragraphs = [f"Café (number) {number} \\ €." for number in range(60)]
    document = read(files.pdf("Über uns", paragraphs))
    assert document[:4] == (
        "\n".join(["Über uns", *paragraphs]),
        {"title": ["Über uns"]},
        "",
        False,
    )


def test_a_sample_docx_opens_in_another_reader_and_has_no_clock_in_it():
    body = files.docx("R&D", ["a < b"], [["x", "y"]])
    document = docx.Document(BytesIO(body))
    assert document.core_properties.title == "R&D"
    assert document.paragraphs[1].text == "a < b"
    assert document.tables[0].cell(0, 1).text == "y"
    assert {part.date_time[0] for part in ZipFile(BytesIO(body)).infolist()} == {1980}
