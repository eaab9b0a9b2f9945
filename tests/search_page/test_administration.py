"""Setting synonyms, promoted results and who may search: on screens, in YAML and in the API."""

import re

import pytest

from jobs.config import installation
from jobs.config.yaml_file import written
from jobs.models import HistoryEntry, PromotedResult, SearchSettings, SynonymList
from jobs.policy.common.roles import Role
from jobs.policy.imports.quota_list import ListError
from jobs.policy.search.curation import query_key, synonym_groups
from tests.search_page.conftest import person

EVERYTHING = """
search:
  open_to_visitors: true
  sites: [Intranet.Example.com, "http://wiki:8080/"]
  synonyms:
    - holiday, annual leave
    - [HR, human resources, "$${price}"]
promoted_results:
  - {queries: [holiday, 401], title: Leave, address: "hr.example.com/leave#how to"}
"""


def test_a_pasted_list_of_synonyms_is_read_whatever_separates_them():
    pasted = ' car\tauto\t\t\n\nHR; "human  resources",hr\nAuto, CAR\n休暇、休み'
    groups = [["car", "auto"], ["HR", "human resources"], ["休暇", "休み"]]
    assert synonym_groups(pasted.splitlines()) == groups


def test_a_query_is_a_trigger_whatever_its_case_accents_and_order():
    assert query_key("Zürich office?") == query_key('"office,  zurich"')
    assert len({query_key(q) for q in ("c", "C++", "C#", "c -sharp", "c sharp")}) == 5


def test_yaml_is_dumped_as_it_was_applied_and_again_changes_nothing(apply):
    assert not {"search", "promoted_results"} & installation.dump().keys()
    apply(EVERYTHING)
    dumped = installation.dump()
    assert dumped["search"]["sites"] == ["https://intranet.example.com", "http://wiki:8080"]
    assert SynonymList.current().groups[1] == ["HR", "human resources", "${price}"]
    assert dumped["promoted_results"][0]["address"] == "https://hr.example.com/leave#how%20to"
    entries = HistoryEntry.objects.count()
    apply(written(dumped))
    assert (entries, HistoryEntry.objects.count(), installation.dump()) == (3, 3, dumped)
    apply("search: {open_to_visitors: false}\npromoted_results: []")
    assert installation.dump()["search"] == dumped["search"] | {"open_to_visitors": False}
    assert PromotedResult.objects.count() == 1


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("search: {synonyms: [holiday, leave]}", "Group 1: “holiday” stands alone"),
        ("search: {synonyms: ['a, b', 'tv => telly']}", "Group 2: synonyms work in both"),
        ("search: {synonyms: ['a, ???']}", "holds no word"),
        ("search: {sites: ['*']}", "Name each site by itself"),
        ("search: {sites: ['https://a.test/home']}", "Give https://a.test with no path"),
        ("search: {sites: ['https://a.test; script-src']}", "is not an address"),
        ("search: {searches_a_minute: 0}", "greater than or equal to 1"),
        ("search: {open: true}", "The key is not known"),
        ("promoted_results: [{title: a, queries: [a]}]", "address: It is needed"),
        ("promoted_results: [{title: a, address: a.test}]", "queries: This field is required"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(apply, text, told):
    with pytest.raises(ListError, match=re.escape(told)):
        apply(text)
    assert not HistoryEntry.objects.exists()


def test_only_safe_addresses_are_promoted(api):
    unsafe = ["javascript:alert(1)", " JaVa\tScript://a.test/%0Aalert(1)", "data:text/html,x"]
    for address in (*unsafe, "vbscript:1", "https://ada:secret@a.test/", "mailto:a@b.test"):
        body = {"queries": ["a"], "title": "A", "address": address}
        problems = api("POST", "/search/promoted-results", body, 422)["problems"]
        assert [problem["key"] for problem in problems] == ["address"], address


def test_the_api_edits_what_the_screens_show(api, visit):
    api("PUT", "/search/synonyms", {"synonyms": [["car", "auto"]]})
    api("POST", "/search/synonyms", {"synonyms": ["tv, telly"]})
    page = visit("/system/search/synonyms/?add=lift")
    assert page.tree.css_first("textarea").text().strip() == "lift, \ntv, telly\ncar, auto"
    refused = visit("/system/search/synonyms/", groups="a, b\nlift, ")
    assert "Line 2: “lift” stands alone" in refused.text(".errorlist")
    assert api("GET", "/search/synonyms") == {"synonyms": [["tv", "telly"], ["car", "auto"]]}

    assert api("PATCH", "/search/settings", {"sites": ["a.test"]})["open_to_visitors"] is False
    assert SearchSettings.current().sites == ["https://a.test"]

    told = visit("/system/search/promoted/new/", queries="a\nb", title="A", address="a.test")
    assert "It is shown to everyone who signs in." in told.text()
    (stored,) = api("GET", "/search/promoted-results")["items"]
    path = f"/search/promoted-results/{stored['id']}"
    assert api("PATCH", path, {"title": "B"}) == stored | {"title": "B"}
    api("DELETE", path, status=204)
    edits = HistoryEntry.objects.filter(kind="promoted result").order_by("id")
    assert [entry.edit for entry in edits] == ["added", "changed", "deleted"]


def test_only_administrators_find_synonyms_and_promoted_results_in_the_history(apply, visit):
    apply(EVERYTHING)
    for word in ("annual leave", "hr.example.com"):
        assert word in visit("/system/history/").text()
    page = person(Role.OPERATOR).get("/system/history/").text
    assert ("Search settings" in page, "leave" in page.lower()) == (True, False)
