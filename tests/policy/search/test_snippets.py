import pytest

from jobs.policy.search.query import parse_query
from jobs.policy.search.snippets import WIDTH, best_place, snippet


def shown(text, query):
    parts = parse_query(query).parts
    pieces = snippet(text, parts, best_place(text, parts, []))
    return "".join(f"[{piece.text}]" if piece.marked else piece.text for piece in pieces)


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("Die STRAßE am Café.", "strasse cafe", "Die [STRAßE] am [Café]."),
        ("leave, annual leave", '"annual leave"', "leave, [annual leave]"),
        ("train training strain", "train*", "[train] [training] strain"),
        ("東京都の会議室", "会議", "東京都の[会議]室"),
        ("C, C++ and C#.", "c++ c#", "C, [C++] and [C#]."),
        ("请申请年假。", "如何申请年假", "请[申请年假]。"),
        ("one\n\n  two", "two", "one · [two]"),
    ],
)
def test_matches_are_marked_in_the_original_text(text, query, expected):
    assert shown(text, query) == expected


def test_a_snippet_shows_where_the_most_terms_meet():
    text = "apple " + "filler " * 2000 + "apple and pear " + "filler " * 2000
    result = shown(text, "apple pear")
    assert "[apple] and [pear]" in result
    assert len(result) < WIDTH + 20
