import pytest

from jobs.extract.content import extract
from jobs.policy.common.limits import Limits
from jobs.policy.content.results import Absent, Content, ExtractOptions
from jobs.policy.content.structure import BlockKind, blocks
from tests.extract.containers.builders import archive, read

SITEMAP = "<urlset><url><loc>http://a.test/page</loc></url></urlset>"
CODE = "def mend(roof):\n    roof.lift()\n\n    return roof"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("\x1b[1;31mFailed\x1b(B\x1b[m \x1b]8;;http://a.test\x1b\\here\x1b]8;;\x07", "Failed here"),
        ("one\rtwo\r\nthree", "one\ntwo\nthree"),
        ("N\x08NA\x08AM\x08ME\x08E", "NAME"),
        ('Müller: <meta charset="koi8-r">', 'Müller: <meta charset="koi8-r">'),
        ("   A paragraph begins,\nand goes on.  So.", "A paragraph begins,\nand goes on. So."),
    ],
)
def test_plain_text(source, text):
    assert read("a.txt", source).text == text


def test_indented_lines_are_code_and_the_prose_around_them_is_not():
    page = read("a.log", f"Before\n\n{CODE}\n\nAfter")
    found = [(block.kind, "\n".join(block.lines)) for block in blocks(page.text, page.structure)]
    prose = BlockKind.PARAGRAPH
    assert found == [(prose, "Before"), (BlockKind.CODE, CODE), (prose, "After")]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<a><b>one</b><c>two</c><c><![CDATA[x < y]]></c><!-- no --></a>", "one\ntwo\nx < y"),
        ("<d><p>H<sub>2</sub>O is <term>wet</term> too</p><p>next</p></d>", "H2O is wet too\nnext"),
        ('<l xmlns:x="u" x:y="no"><row name="Ada" room="12"/><row name="Bo"/></l>', "Ada 12\nBo"),
        ("<d>&lt;p>caf&eacute;&lt;/p> &amp; tea</d>", "café & tea"),
        (f"<d>picture <data>{'QUJD' * 19}\n" + f"{'QUJD' * 19}\n" * 5 + "</data></d>", "picture"),
        ('<?xml version="1.0" encoding="koi8-r"?><d>Да</d>'.encode("koi8-r"), "Да"),
        ('<?xml version="1.0" encoding="utf-16"?><d>Да</d>'.encode("utf-16"), "Да"),
        ("<d>R & D</d><d>second root", "R & D\nsecond root"),
        (SITEMAP, "http://a.test/page"),
    ],
)
def test_xml(source, text):
    assert read("a.xml", source).text == text


def test_xml_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    declared = f'<!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY laugh "haha">'
    page = read("a.xml", f"<!DOCTYPE d [{declared}]><d>a &file; &laugh;</d>")
    assert (page.text, page.is_damaged) == ("a &file; &laugh;", False)


def test_on_the_web_a_sitemap_stays_a_listing_and_xhtml_a_page():
    def fetched(body, **options):
        content = Content("http://a.test/a.xml", "xml", body.encode(), "text/xml")
        return extract(content, ExtractOptions(**options), Limits())

    assert fetched(SITEMAP).listing and fetched(SITEMAP, file_types=frozenset(["html"])).listing
    assert fetched('<?xml version="1.0"?><html><a href="/b">b</a></html>').links
    assert isinstance(fetched("<d>words</d>", file_types=frozenset(["html"])), Absent)


@pytest.mark.parametrize(("body", "text"), [("a\tb\n1\t2", "a\tb\n1\t2"), ("Query failed", "")])
def test_on_the_web_rows_may_be_served_as_a_workbook_but_an_error_is_none(body, text):
    content = Content("http://a.test/export", "xls", body.encode(), "application/vnd.ms-excel")
    page = extract(content, ExtractOptions(), Limits())
    assert (page.text, page.is_damaged) == (text, not text)


@pytest.mark.parametrize(
    ("name", "body", "file_type"),
    [
        ("README", "Words", "txt"),
        ("graph.dot", "digraph {}", "txt"),
        ("1700000000.M1P2.host:2,S", "Received: by a\n\nWords", "eml"),
        ("Backup 3.4.2024", archive({"a.txt": "Words"}), "zip"),
        ("Notes for Dr. Smith", "Words", "txt"),
        ("export.xls", "<meta charset=utf-8><table><tr><td>Words", "html"),
        ("export.xls", "Name\tRoom\nAda\t12", "csv"),
        ("export.xls", '<a xmlns="urn:schemas-microsoft-com:office:spreadsheet">Words</a>', "xml"),
        ("readme.doc", "Words", "txt"),
        ("program", bytes(range(256)), "other"),
    ],
)
def test_a_file_whose_name_does_not_tell_its_type(name, body, file_type):
    page = read(name, body)
    assert (page.properties["type"], bool(page.text)) == (file_type, file_type != "other")
