"""A facet's count is the number of hits that choosing it gives."""

import pytest

from jobs.policy.search.filters import filter_for
from jobs.store.search import facets
from tests.engine.search.library import index
from tests.readers import searched

KINDS = {"author": "text", "tags": "list", "date": "date", "floor": "number"}
AUTHORS = ["Zoë Ann", "ZOE ANN", "Ann", "C++", "C", "Brandt, Bo"]


@pytest.fixture
def library(crawler_of):
    def page(n):
        values = {"author": AUTHORS[n % 6], "tags": ["HR", "Pay & tax"][: n % 3], "floor": n % 2}
        text = f"tide {'ebb' * (n % 2)} {'neap' * (n < 3)}"
        return f"Page {n}", text, values | ({"date": f"202{n % 4}-03-01"} if n else {})

    index(crawler_of, map(page, range(24)))
    return index(crawler_of, [("Other", "tide")])


def counts(text, filters=()):
    answer = searched(text, facets=list(KINDS.items()), filters=filters)
    return {name: {one.value: one.hits for one in row} for name, row in answer.facets.items()}


@pytest.mark.parametrize("text", ["tide", "tide ebb", "neap ebb", ""])
def test_choosing_a_value_gives_its_count(library, text):
    counted = counts(text)
    for source, count in counted.pop("source").items():
        assert searched(text, source_ids=[int(source)]).total == count
    for name, values in counted.items():
        assert values
        for value, count in values.items():
            chosen = filter_for(name, KINDS[name], "is", value)
            assert searched(text, filters=[chosen]).total == count


def test_values_are_spelt_as_in_a_document_and_several_can_be_chosen(library):
    authors = {"Zoë Ann": 8, "Ann": 4, "C++": 4, "C": 4, "Brandt, Bo": 4}
    chosen = [filter_for("author", "text", "is", name) for name in ("ann", "c++")]
    assert searched("tide", filters=chosen).total == 8
    assert counts("tide", chosen)["author"] == authors
    assert counts("tide", chosen)["tags"] == {"HR": 4, "Pay & tax": 4}


def test_a_count_holds_beside_a_chosen_value_whose_hits_all_lack_a_word(crawler_of):
    floors = [("tide", 0)] * 2 + [("tide ebb", 1)] * 10 + [("tide", 1)] * 3
    index(crawler_of, [(f"Page {n}", text, {"floor": f}) for n, (text, f) in enumerate(floors)])
    chosen = [filter_for("floor", "number", "is", floor) for floor in "01"]
    assert searched("tide ebb", filters=chosen[:1]).total == 2
    assert counts("tide ebb", chosen[:1])["floor"]["1"] == 10
    assert searched("tide ebb", filters=chosen).total == 10


def test_very_many_hits_are_estimated(library, monkeypatch):
    monkeypatch.setattr(facets, "MOST_COUNTED", 13)
    answer = searched("tide", facets=())
    assert answer.facets_are_estimates
    assert 18 <= answer.facets["source"][0].hits <= 30
