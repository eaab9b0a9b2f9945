from email.message import EmailMessage

import docx
import pytest

from jobs.sample import files
from tests.extract.office.reading import as_markdown
from tests.extract.test_documents_files import read, relationships, saved, unzipped, zipped

TABLE = "<h2>Grüße</h2><table><tr><td>a<td>b</table>"
AS_TABLE = ["## Grüße", "| a | b |", "| --- | --- |"]


def word(body, *related, **parts):
    return zipped(
        unzipped(files.docx("", []))
        | {"word/document.xml": f"<body>{body}</body>"}
        | {"word/_rels/document.xml.rels": relationships(*related)}
        | {f"word/{name.replace('_', '.')}": content for name, content in parts.items()}
    )


def paragraph(text, properties=""):
    return f"<p><pPr>{properties}</pPr><r><t>{text}</t></r></p>"


def web_archive(page):
    message = EmailMessage()
    message.set_content(page, "html", charset="latin-1", cte="quoted-printable")
    message.add_related(b"\x89PNG", "image", "png")
    return bytes(message)


def test_styles_give_headings_and_lists():
    source = docx.Document()
    source.styles.add_style("Kapitel", 1).base_style = source.styles["Heading 2"]
    for style in ("Title", "Subtitle", "Kapitel", "List Number", "List Bullet 2", "List Number"):
        source.add_paragraph(style, style)
    source.add_paragraph("word " * 100, "Heading 1")
    assert as_markdown(saved(source)) == [
        "# Title",
        "Subtitle",
        "## Kapitel",
        "1. List Number",
        "   - List Bullet 2",
        "2. List Number",
        ("word " * 100).strip(),
    ]


def test_a_list_goes_on_unless_it_restarts():
    numbering = (
        '<n><abstractNum abstractNumId="0"><lvl ilvl="0"><numFmt val="decimal"/></lvl>'
        '</abstractNum><num numId="1"><abstractNumId val="0"/></num>'
        '<num numId="2"><abstractNumId val="0"/>'
        '<lvlOverride ilvl="0"><startOverride val="7"/></lvlOverride></num></n>'
    )
    body = "".join(paragraph("a", f'<numPr><numId val="{key}"/></numPr>') for key in "10102")
    lines = as_markdown(word(body, ("numbering", "n.xml"), n_xml=numbering))
    assert lines == ["1. a", "a", "2. a", "a", "7. a"]


def test_a_table_that_lays_out_the_page_keeps_its_paragraphs():
    source = docx.Document()
    left, right = source.add_table(1, 2).rows[0].cells
    left.text = "outer"
    for cell in right.add_table(1, 2).rows[0].cells:
        cell.text = "inner"
    assert as_markdown(saved(source)) == ["outer", "| inner | inner |", "| --- | --- |"]


def test_text_boxes_and_headers_come_once_and_deleted_text_never():
    box = "<txbxContent><p><t>box</t></p></txbxContent>"
    body = (
        '<p><pPrChange><pStyle val="Heading1"/></pPrChange><t>e</t><noBreakHyphen/>'
        f"<Choice>{box}</Choice><Fallback>{box}</Fallback><t>mail</t>"
        "<moveFrom><t>moved</t></moveFrom><delText>gone</delText><instrText>PAGE</instrText></p>"
    )
    related = [("header", "a.xml"), ("header", "b.xml"), ("diagramData", "c.xml")]
    file = word(body, *related, a_xml=paragraph("top"), b_xml=paragraph("top"), c_xml=box)
    assert as_markdown(file) == ["e-mail", "box", "box", "top"]


@pytest.mark.parametrize(
    ("name", "chunk", "lines"),
    [
        ("a_html", TABLE, AS_TABLE),
        ("a_html", TABLE.encode("utf-16"), AS_TABLE),
        ("a_mht", web_archive(TABLE), AS_TABLE),
        ("a_rtf", r"{\rtf1\outlinelevel0 Head\par}", ["# Head"]),
        ("a_docx", word(paragraph("Head", '<pStyle val="Heading1"/>')), ["# Head"]),
        ("a_txt", "one\ntwo", ["one", "two"]),
    ],
    ids=["html", "utf-16", "mht", "rtf", "docx", "txt"],
)
def test_a_merged_file_stands_in_its_place(name, chunk, lines):
    body = paragraph("before") + '<altChunk id="r0"/>' + paragraph("after")
    file = word(body, ("aFChunk", name.replace("_", ".")), **{name: chunk})
    assert as_markdown(file) == ["before", *lines, "after"]


def test_merged_files_do_not_nest_without_end():
    file = word(paragraph("deep"))
    for _ in range(5):
        file = word('<altChunk id="r0"/>', ("aFChunk", "a.docx"), a_docx=file)
    assert read(file).is_damaged


def test_damaged_styles_do_not_lose_the_text():
    assert as_markdown(word(paragraph("one"), ("styles", "s.xml"), s_xml="<")) == ["one"]


def test_a_part_that_is_cut_off_is_damaged():
    assert read(word(paragraph("one") + "<p><t>tw")).is_damaged
