import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.extract.text_writer import TextWriter
from jobs.policy.content.markdown import markdown
from jobs.policy.content.passages import LONGEST, TextPassage, split
from tests.site import prose


def passages_of(*steps):
    writer = TextWriter()
    for verb, *arguments in steps:
        getattr(writer, verb)(*arguments)
    return writer.text, split("The title", writer.text, writer.structure)


def test_each_section_is_a_passage_with_its_headings_and_anchor():
    text, found = passages_of(
        ("paragraph", "Before."),
        ("heading", "Guide", 1, "top"),
        ("heading", "Fees", 2, "fees & taxes"),
        ("item", "None"),
        ("heading", "Abroad", 3),
        ("paragraph", "Some."),
        ("heading", "Rooms", 2, "rooms"),
    )
    assert [(p.text, p.headings, p.link("https://a.example/")) for p in found] == [
        ("Before.", (), "https://a.example/"),
        ("Guide\nFees\nNone", ("Guide", "Fees"), "https://a.example/#fees%20&%20taxes"),
        ("Abroad\nSome.", ("Guide", "Fees", "Abroad"), "https://a.example/#fees%20&%20taxes"),
        ("Rooms", ("Guide", "Rooms"), "https://a.example/#rooms"),
    ]
    assert markdown(found[1].text, found[1].structure) == "# Guide\n\n## Fees\n\n- None"
    assert all(text.startswith(p.text, p.start) for p in found)
    assert found[3].link("https://a.example/#/route") == "https://a.example/#/route"
    assert found[3].link(r"\\files\team\a.html") == r"\\files\team\a.html"


def test_a_pdfs_passages_stay_on_their_pages():
    steps = [("page", 1), ("heading", "Fees", 1), ("paragraph", "One.")]
    _, found = passages_of(*steps, ("page", 3), ("paragraph", "Three."))
    assert [(p.text, p.headings, p.anchor, p.page) for p in found] == [
        ("Fees\nOne.", ("Fees",), "page=1", 1),
        ("Three.", ("Fees",), "page=3", 3),
    ]


def test_a_document_without_text_has_its_title():
    assert passages_of()[1] == [TextPassage("The title")]


def test_a_long_table_is_cut_between_rows_and_repeats_its_header():
    rows = [["Room", "Seats"], *([f"Room {n}", str(n)] for n in range(400))]
    _, found = passages_of(("table", rows))
    assert len(found) > 3
    assert [p.text.split("\n")[0] for p in found] == ["Room\tSeats"] * len(found)
    assert [row.split("\t") for p in found for row in p.text.split("\n")[1:]] == rows[1:]
    assert markdown(found[-1].text, found[-1].structure).startswith("| Room | Seats |\n| ---")


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        (" ".join(prose(n, 12) for n in range(100)), "."),
        ("".join(f"第{n}条规定了员工的休假时间。" for n in range(400)), "。"),
        ("word " * 3000, "word"),
        ("字" * 5000, "字"),
    ],
    ids=["sentences", "Chinese", "words", "no boundary"],
)
def test_a_giant_line_is_cut_at_the_best_boundary_that_it_has(line, ending):
    _, found = passages_of(("paragraph", line))
    assert all(p.text.endswith(ending) for p in found)
    assert all(100 < len(p.text.encode()) <= LONGEST for p in found)


@pytest.mark.parametrize(("count", "words", "share"), [(200, 15, 0.1), (20, 60, 0.2)])
def test_an_edit_in_a_long_text_without_headings_changes_few_passages(count, words, share):
    lines = [("paragraph", prose(n, words)) for n in range(count)]
    text, before = passages_of(*lines)
    for at in range(0, count, count // 20):
        _, after = passages_of(*lines[:at], ("paragraph", prose(999, words)), *lines[at:])
        new = {p.text for p in after} - {p.text for p in before}
        assert sum(map(len, new)) < len(text) * share


_WORDS = st.builds(
    str.__mul__,
    st.sampled_from(["a", "word ", "End. ", "字。", "😀"]),
    st.sampled_from([1, 90, 700]),
)
_STEPS = st.one_of(
    st.tuples(st.sampled_from(["paragraph", "item", "quote"]), _WORDS),
    st.tuples(st.just("heading"), _WORDS, st.integers(1, 4)),
    st.tuples(st.just("code"), st.lists(_WORDS | st.just(""), max_size=5).map("\n  ".join)),
    st.tuples(st.just("page"), st.integers(1, 9)),
)


@settings(max_examples=60)
@given(st.lists(_STEPS, max_size=8))
def test_the_passages_hold_all_the_text_once_and_none_is_too_long(steps):
    text, found = passages_of(("paragraph", "First."), *steps)
    assert "".join("".join(p.text for p in found).split()) == "".join(text.split())
    for one in found:
        assert text.startswith(one.text, one.start)
        assert 0 < len(one.text.encode()) <= LONGEST
        assert markdown(one.text, one.structure)
