"""Markdown is checked against a parser of it: what that reads must be what was written."""

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from jobs.extract.html_text import write_html
from jobs.extract.text_writer import TextWriter
from jobs.policy.content.markdown import markdown
from jobs.policy.content.structure import blocks, sections

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_~<>&#[]()|!-+=:.1aé ", "```", "&amp;", "<b>", "<!--", "](x)", "1. ", "---", " "]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join).filter(str.strip)
calls = st.one_of(
    st.tuples(st.just("paragraph"), texts),
    st.tuples(st.just("quote"), texts),
    st.tuples(st.just("heading"), texts, st.integers(1, 6)),
    st.tuples(st.just("item"), texts),
    st.tuples(st.just("code"), st.lists(texts | st.just(""), max_size=3).map("\n".join)),
    st.tuples(st.just("table"), st.lists(st.lists(texts, min_size=2, max_size=3), max_size=3)),
)


def written(*steps):
    writer = TextWriter()
    for name, *arguments in steps:
        getattr(writer, name)(*arguments)
    return writer.text, writer.structure


def read_back(source):
    writer = TextWriter()
    write_html(writer, LexborHTMLParser(PARSER.render(source)).body)
    return writer.text, writer.structure


@given(st.lists(calls, max_size=4))
def test_text_stays_text_whatever_signs_it_holds(steps):
    assert read_back(markdown(*written(*steps))) == written(*steps)


def test_what_no_parser_takes_for_markup_is_not_escaped():
    line = r"pg_dump [1] (a * b) < 3 & C:\Users ~5 #1 3.5"
    assert markdown(*written(("paragraph", line))) == line


def test_lists_nest_and_hold_other_blocks():
    stored = written(
        ("item", "Stop it", 1, 9),
        ("item", "Save", 1, 10),
        ("code", "a\n\n  b", "sh", 1),
        ("item", "inner", 2),
        ("item", "third", 3, 5),
        ("paragraph", "back in Save", 1),
        ("paragraph", "After"),
    )
    assert read_back(markdown(*stored)) == stored
    assert markdown(*stored).startswith("9. Stop it\n10. Save\n\n    ```sh\n    a\n\n      b\n")


def test_an_inner_item_with_no_outer_one_is_no_code():
    assert markdown(*written(("item", "deep", 4), ("paragraph", "more", 4))) == "- deep\n\n  more"


def test_sections_start_at_headings_and_pages():
    text, structure = written(("paragraph", "Intro"), ("heading", "Fees", 2, "fees"))
    (section,) = sections(text, structure)
    assert section == {"heading": "Fees", "level": 2, "anchor": "fees", "page": None, "start": 6}

    pages = [("page", 1), ("heading", "One", 1), ("page", 2), ("page", 3), ("paragraph", "Three")]
    text, structure = written(*pages)
    assert [
        (s["heading"], s["anchor"], s["page"], text[s["start"] :])
        for s in sections(text, structure)
    ] == [
        ("One", "page=1", 1, "One\nThree"),
        ("", "page=3", 3, "Three"),
    ]
    assert markdown(text, structure) == "<!-- page 1 -->\n\n# One\n\n<!-- page 3 -->\n\nThree"


def test_a_text_of_the_first_release_is_paragraphs():
    assert (markdown("One\n# two", ""), sections("One", ""), markdown("", "")) == (
        "One\n\n\\# two",
        [],
        "",
    )


def test_an_included_file_keeps_its_blocks_below_a_heading():
    inner = written(("page", 4), ("heading", "In", 1, "in"), ("item", "a"), ("item", "b"))
    stored = written(("heading", "a.pdf", 1), ("include", *inner))
    assert markdown(*stored) == "# a.pdf\n\n## In\n\n- a\n- b"
    assert [section["anchor"] for section in sections(*stored)] == ["", ""]


def test_the_start_of_a_text_has_the_blocks_of_that_start():
    text, structure = written(("code", "a\nb\nc"), ("heading", "Later", 1))
    assert [block.lines for block in blocks(text[:3], structure)] == [["a", "b"]]
