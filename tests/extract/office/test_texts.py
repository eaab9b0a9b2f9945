"""RTF, OpenDocument text, e-books and Markdown."""

import pytest

from tests.extract.office.reading import as_markdown
from tests.extract.test_documents_files import opendocument, read, zipped


def rtf(source):
    return rb"{\rtf1\ansi " + source.encode("latin-1") + b"}"


def epub(chapters, others=None):
    items = "".join(f'<item id="{name}" href="{name}%20.html"/>' for name in sorted(chapters))
    spine = "".join(f'<itemref idref="{name}"/>' for name in chapters)
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<c><rootfile full-path="book/a.opf"/></c>',
            "book/a.opf": "<package><metadata><title>Tales</title><creator>Zoë</creator></metadata>"
            f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
        }
        | {f"book/{name} .html": page for name, page in chapters.items() if page}
        | (others or {})
    )


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"{\b0\*\cs7\cf0 Minutes}{\*\cs7  of May}{\*\unknown no}", "Minutes of May"),
        (r"\ansicpg1251 \'e4\'e0 \u-10179?\u-8704\'3f{\uc2\u233 ee}!", "да 😀é!"),
        (r"{\fonttbl{\f1\fcharset128 M;}}{\f1 \'93\'fa\'96\{}\'e9", "日本é"),
        (r"a{\pict\bin3 }}}}b\\\}", "ab\\}"),
        (r"a{\deleted no}{\field{\*\fldinst HYPERLINK x}{\fldrslt b}}", "ab"),
        (r"{\upr{no}{\*\ud{yes}}}", "yes"),
        (r"{\header top}{\headerf top}un{\footnote note}broken", "unbroken\ntop\nnote"),
        (r"a{\shp{\*\shpinst{\sp no}{\shptxt box}}{\shprslt box}}b", "ab\nbox"),
        (r"\pard\intbl a\par b\cell c\cell\row\pard d", "a b\tc\nd"),
        (
            r"\intbl a\cell\itap2 b\nestcell c\nestcell{\*\nesttableprops\nestrow}\pard\cell",
            "a\nb\tc",
        ),
    ],
)
def test_rtf(source, text):
    found = read(rtf(source))
    assert (found.text, found.is_damaged) == (text, False)


def test_rtf_properties_are_no_text():
    info = r"\ansicpg1251{\info{\title \'c4\'e0}{\operator Bo}{\creatim\yr2024\mo3\dy9\hr8\min5}}"
    assert read(rtf(f"{info}a"))[:2] == ("a", {"title": ["Да"], "created": ["2024-03-09T08:05:00"]})


def test_rtf_that_is_cut_off_keeps_its_start():
    found = read(rtf(r" one\par{\b two}\par")[:-7])
    assert (found.text, found.is_damaged) == ("one\ntw", True)


def test_odt_lists_go_on_around_a_note():
    style = '<list-style name="N"><list-level-style-number level="1" num-format="1"/></list-style>'
    note = "<note-citation>1</note-citation><note-body><p>note</p></note-body>"
    content = (
        f'{style}<list style-name="N"><list-item><p>un{note}broken</p><p>more</p></list-item>'
        '</list><p>a<s/>b</p><list style-name="N" continue-numbering="true">'
        "<list-item><p>next</p></list-item></list>"
    )
    lines = as_markdown(opendocument("text-template", content))
    assert lines == ["1. unbroken", "   more", "a b", "2. next", "note"]


def test_a_book_has_its_chapters_in_reading_order():
    first = '<html><head><title/><script src="a"/></head><body><h1>Über</h1>a<br/>b</body></html>'
    book = epub({"z": first, "a": "<ul><li>last</li></ul>"})
    assert as_markdown(book) == ["# Über", "a", "b", "- last"]
    assert read(book).metadata == {"title": ["Tales"], "author": ["Zoë"]}


def test_a_book_that_lacks_a_chapter_is_damaged():
    found = read(epub({"a": "<p>one</p>", "b": ""}))
    assert (found.text, found.is_damaged) == ("one", True)


@pytest.mark.parametrize(("part", "text"), [("book/a%20.html", ""), ("book/font.otf", "one")])
def test_a_book_is_read_unless_its_chapters_are_encrypted(part, text):
    encryption = {"META-INF/encryption.xml": f'<e><CipherReference URI="{part}"/></e>'}
    found = read(epub({"a": "<p>one</p>"}, encryption))
    assert (found.text, found.is_damaged) == (text, False)


def test_markdown_keeps_its_structure():
    lines = ["# A", "1. b", "   - c", "```sh", "if d:", "    e", "```", "> f"]
    assert as_markdown("\n".join(lines).encode(), "md") == lines


@pytest.mark.parametrize("file_type", ["md", "csv"])
def test_colour_codes_are_dropped(file_type):
    assert read(b"\x1b[32mgreen\x1b[0m", file_type).text == "green"
