"""The order of hits, and the section that each points to."""

import pytest

from jobs.engine.search import answers
from jobs.engine.search.answers import Order
from jobs.policy.content.results import Page
from jobs.policy.content.structure import packed
from jobs.store.search import ranking
from tests.engine.search.library import found, index
from tests.readers import searched
from tests.site import Answer

FILLER = " sand" * 30


def with_heading(heading, text):
    return Page(title="Page", text=f"{heading}\n{text}", structure=packed([("h", 0, 1, 2, "")]))


@pytest.mark.parametrize(
    ("query", "worse", "better"),
    [
        ("running", ("Page", "runs runs and run"), ("Page", "running and some sand")),
        ("tide", ("Page", "tide tide tide"), ("Tide", f"table{FILLER}")),
        ("tide", ("Tide and weather of the coast", "sand"), ("Tide", "shells")),
        ("tide", with_heading("Sand", "tide"), with_heading("Tide", "sand")),
        ("high tide", ("Page", f"high{FILLER} tide"), ("Page", f"tide is high{FILLER}")),
        ("high tide", ("Page", "tide so high"), ("Page", "so high tide")),
        ("os.path.join", ("Page", "os path join"), ("Page", "see os.path.join")),
        ("it policy", ("Page", "policy on it"), ("Page", "on it policy")),
        ("tide neap zzz", ("Page", "a tide"), ("Page", "a neap")),
    ],
)
def test_what_puts_a_hit_first(crawler_of, query, worse, better):
    index(crawler_of, {"a": worse, "b": better, "c": ("Other", f"{FILLER * 9} tide")})
    assert found(query)[:2] == ["b", "a"]


def test_the_path_counts(crawler_of):
    index(crawler_of, {"a": ("Page", "expenses"), "expenses.html": ("Page", "the expenses")})
    assert found("expenses") == ["expenses.html", "a"]
    assert found("html") == []


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("tide", ("Page", "tide tide tide")),
        ("tide", ("Tide", FILLER * 99)),
        ("tides", ("Page", f"tides{FILLER}")),
        ("high tide", ("Page", f"high tide{FILLER}")),
    ],
)
def test_the_best_hit_is_found_among_more_than_are_scored(crawler_of, monkeypatch, query, best):
    monkeypatch.setattr(answers, "SCORED", 2)
    monkeypatch.setattr(ranking, "MOST_HITS", 4)
    others = [("Page", f"tide {n}{FILLER[:50]} high") for n in range(16)]
    index(crawler_of, [*others[:8], best, *others[8:]])
    assert found(query, most=4)[0] == "8"


def test_by_date_the_undated_come_last(crawler_of):
    days = {"mid": "2021-05-01", "none": None, "new": "2024-01-02T10:00:00Z", "old": "2019-01-01"}
    index(crawler_of, {n: (n, f"tide {n}", {"date": d} if d else {}) for n, d in days.items()})
    assert found("tide", order=Order.NEWEST) == ["new", "mid", "old", "none"]
    assert found("", order=Order.OLDEST) == ["old", "mid", "new", "none"]


def test_a_hit_links_to_the_section_that_matched(crawler_of):
    sections = (
        "<h1 id=top>Handbook</h1><p>All about work. Parking is below."
        "<h2 id=pay>Salary</h2><p>It is paid monthly.<h3>Bonus</h3><p>Given in December."
        "<h2 id='car park'>Parking</h2><p>Behind the building."
    )
    crawler_of({"/": Answer(f"<title>Handbook</title>{sections}")}).crawl()
    for query, anchor, section in [
        ("monthly", "pay", "Salary"),
        ("december", "pay", "Bonus"),
        ("parking", "car%20park", "Parking"),
        ("handbook", "", ""),
    ]:
        (hit,) = searched(query).hits
        assert (hit.link.partition("#")[2], hit.section) == (anchor, section)
