import pytest

from jobs.extract.documents import RawFile, read_document
from jobs.policy.common.limits import Limits
from jobs.policy.content.structure import sections
from tests.pdfs import encoded, pdf, picture, scanned, sheet, shown, stream


def read(body, file_type="pdf"):
    return read_document(file_type, RawFile(body, Limits()))


def outline(document):
    found = sections(document.text, document.structure)
    return [(section["page"], section["level"], section["heading"]) for section in found]


def test_pages_keep_their_numbers_past_an_empty_one():
    document = read(pdf(sheet(shown("One")), sheet(), sheet(shown("Three"))))
    assert outline(document) == [(1, 0, ""), (3, 0, "")]


def _spelt(letters, content):
    """A page whose font gives `letters` for a, b, c and so on."""
    pairs = "".join(f"<{97 + n:x}><{ord(letter):04x}>" for n, letter in enumerate(letters))
    mapping = stream(f"begincmap {len(letters)} beginbfchar {pairs} endbfchar endcmap")
    body = pdf(sheet(content), objects=[mapping])
    return body.replace(b"/Subtype/Type1", b"/ToUnicode 4 0 R/Subtype/Type1")


@pytest.mark.parametrize("span", ["(%c) Tj", "/Span<</ActualText<FEFF%04X>>> BDC (%c) Tj EMC"])
def test_a_word_that_runs_from_right_to_left_keeps_its_spelling(span):
    word = "تقرير"
    drawn = [(ord(letter), 97 + n) for n, letter in enumerate(word)][::-1]
    letters = " ".join(span % pair[-span.count("%") :] for pair in drawn)
    assert read(_spelt(word, f"BT /F 9 Tf 40 50 Td {letters} ET")).text == word


def test_a_bullet_of_the_font_symbol_is_a_bullet():
    assert read(_spelt("\uf0b7", shown("a Tiles"))).text == "• Tiles"


def test_the_outline_marks_headings_where_they_stand():
    objects = [
        "<</First 5 0 R>>",
        "<</Title(Rules)/Dest[7 0 R/Fit]/First 6 0 R>>",
        "<</Title(A title of two lines)/A<</S/GoTo/D[10 0 R/Fit]>>>>",
    ]
    one = shown("Rules", "Chapter 1 Rules", "are kept here.")
    two = shown("Before", "1.1 A title of", "two lines", "After")
    document = read(pdf(sheet(one), sheet(two), catalog="/Outlines 4 0 R", objects=objects))
    assert [found for found in outline(document) if found[1]] == [
        (1, 1, "Chapter 1 Rules"),
        (2, 2, "1.1 A title of two lines"),
    ]
    assert document.text.split("\n")[2:4] == ["are kept here.", "Before"]


def test_tags_mark_headings():
    objects = [
        "<</Type/StructTreeRoot/K[5 0 R 6 0 R]/ParentTree<</Nums[0[5 0 R 6 0 R]]>>>>",
        "<</Type/StructElem/S/P/P 4 0 R/Pg 7 0 R/K 0>>",
        "<</Type/StructElem/S/H2/P 4 0 R/Pg 7 0 R/K 1>>",
    ]
    marked = (
        f"/P<</MCID 0>>BDC {shown('Plain')}EMC /H2<</MCID 1>>BDC {shown('Fees', at=(40, 50))}EMC"
    )
    catalog = "/MarkInfo<</Marked true>>/StructTreeRoot 4 0 R"
    document = read(pdf(sheet(marked, keys="/StructParents 0"), catalog=catalog, objects=objects))
    assert outline(document) == [(1, 0, ""), (1, 2, "Fees")]


@pytest.mark.parametrize(
    ("annotation", "added"),
    [
        ("/Widget/FT/Tx/V(Ada Quill)", ["Ada Quill"]),
        ("/Widget/FT/Tx/TU(Town:)/V<feff004b00f6006c006e>", ["Town: Köln"]),
        ("/Widget/FT/Ch/Ff 131072/Opt[[(s)(Spain)][(p)(Peru)]]/V(p)", ["Peru"]),
        ("/Widget/FT/Ch/Ff 2097152/Opt[(Oak)(Elm)(Ash)]/V[(Oak)(Ash)]", ["Oak, Ash"]),
        ("/Widget/FT/Btn/TU(Vegan)/V/Yes/AS/Yes/AP<</N<</Yes 2 0 R>>>>", ["Vegan"]),
        ("/Widget/FT/Btn/TU(Vegan)/V/Off/AS/Off/AP<</N<</Yes 2 0 R>>>>", []),
        ("/Widget/FT/Tx/Ff 8192/V(secret)", []),
        ("/Widget/FT/Tx/F 2/V(hidden)", []),
        ("/Text/Contents(Check this\\rby May)", ["Check this", "by May"]),
        ("/Popup/Contents(again)", []),
    ],
)
def test_what_people_have_added_is_read(annotation, added):
    objects = [f"<</Type/Annot/Subtype{annotation}/T(a)/Rect[0 0 99 20]>>"]
    page = sheet(shown("Form"), keys="/Annots[4 0 R]")
    document = read(pdf(page, catalog="/AcroForm<</Fields[4 0 R]>>", objects=objects))
    assert document.text.split("\n") == ["Form", *added]


def test_a_field_is_read_though_its_form_was_dropped():
    objects = ["<</Type/Annot/Subtype/Widget/FT/Tx/T(a)/V(Ada)/Rect[0 0 99 20]>>"]
    assert read(pdf(sheet(keys="/Annots[4 0 R]"), objects=objects)).text == "Ada"


def test_only_pages_that_are_pictures_need_ocr():
    prose = shown(*["Many words of the page itself"] * 5)
    document = read(
        pdf(
            sheet(scan="bare"),
            sheet(shown("Received 4 May by the registry, page 2", at=(40, 3)), "stamped"),
            sheet(shown("COPY", at=(99, 50)), "marked"),
            sheet(prose, "background"),
            sheet(shown("Thank you", at=(99, 50)), "logo", share=0.1),
            sheet(shown("read before", mode=3), "read before"),
            sheet(),
            sheet("9 9 1 1 re f " * 300),
        )
    )
    assert [scan.pages for scan in document.scans] == [(1, 2, 3, 8)]


def test_a_scan_is_known_by_its_bytes():
    first, same, other = (read(scanned(words)).scans[0].key for words in ("a", "a", "b"))
    assert first == same != other


def test_each_page_of_a_tiff_is_a_scan_and_an_icon_is_none():
    tiff = encoded(picture("a"), "TIFF", save_all=True, append_images=[picture("b")])
    assert read(tiff, "image").scans[0].pages == (1, 2)
    assert not read(encoded(picture("", (32, 32)), "PNG"), "image").scans
    assert read(b"no picture", "image").is_damaged


def test_a_pdf_named_after_its_source_file_has_no_title():
    assert "title" not in read(pdf(sheet(shown("A")), title="Final draft v3.docx")).metadata
