"""Corrections and suggestions, which know only the documents that the reader may open."""

import pytest

from jobs.engine.search.suggestions import suggest
from jobs.models import SearchEntry
from jobs.policy.access.rules import REFUSED
from jobs.store.trimming import UNTRIMMED
from jobs.store.visibility import Visibility
from tests.engine.search.library import found, index
from tests.readers import STRANGER, searched

PAGES = {
    "leave": ("Annual leave", "Holiday rules for Zürich, and accommodation."),
    "code": ("Tools", "Set autovacuum_naptime, or call os.path.join for a batch job."),
    "match": ("Football", "The match report."),
    "more": ("Chess", "Another match."),
    "chinese": ("报销申请", "请提交。"),
    "secret": ("Merger", "Holidax Zanzibar"),
}


@pytest.fixture
def visible(crawler_of):
    index(crawler_of, PAGES)
    SearchEntry.objects.filter(title="Merger").update(rule_id=REFUSED)
    return Visibility(STRANGER)


def test_a_word_that_finds_nothing_is_corrected(visible):
    corrections = {
        "Holdiay": "Holiday",
        "anual leave -holdiay": "annual leave -holdiay",
        "goliday": "holiday",
        "acomodation?": "accommodation?",
        "zurih": "zürich",
        "autovacuum_natpime": "autovacuum_naptime",
        "natch job": "batch job",
        "rules/holiday": "rules holiday",
        "natch": "match",
        "annualleave": "Annual leave",
        "holdiay OR chess": "holiday OR chess",
        "natch OR match": "",
        "ospath": "os.path",
        "foot ball": "football",
        "“holdiay” holdiay": "“holdiay” holiday",
        "holidaxzanzibar": "",
        "zanz ibar": "",
        "holidax": "holiday",
        **dict.fromkeys(["holidays", '"holdiay"', "holdiay*", "jab", "batch2", "zanzibra"], ""),
    }
    assert {typed: searched(typed, visible).corrected for typed in corrections} == corrections
    assert searched("zanzibra").corrected == "zanzibar"
    assert (found("holdiay"), found("holdiay", corrects=False)) == (["leave"], [])


def test_choosing_a_source_keeps_the_words_that_its_count_was_made_with(crawler_of):
    index(crawler_of, [("Canteen", "The food menu")])
    other = [index(crawler_of, [("Desks", "A foot rest"), ("Chairs", "A menu")]).source.pk]
    counts = {one.value: one.hits for one in searched("food menu", facets=()).facets["source"]}
    chosen = searched("food menu", source_ids=other)
    assert (chosen.corrected, chosen.total) == ("", counts[str(other[0])])
    assert searched("food", source_ids=other).corrected == "foot"


def test_suggestions_complete_the_last_word(visible):
    suggestions = {
        "hol": ["holiday"],
        "an": ["annual", "Annual leave"],
        "annual le": ["annual leave"],
        "rules zur": ["rules zürich"],
        "football hol": [],
        "autov": ["autovacuum_naptime"],
        "os.pa": ["os.path.join"],
        "报销": ["报销申请"],
        "zanz": [],
        "merg": [],
    }
    found = {typed: list(map(str.lower, suggest(visible, typed))) for typed in suggestions}
    assert found == {typed: list(map(str.lower, some)) for typed, some in suggestions.items()}
    assert suggest(UNTRIMMED, "zanz") == ["zanzibar"]
