"""The search page without JavaScript, the API beside it, and the command."""

import json

import pytest
from django.core.management import load_command_class

from tests.screen import Screen
from tests.search_page.conftest import report, titles
from tests.site import Answer, html


def dated(title, day, author):
    return html(title, head=f'<meta name=date content={day}><meta name=author content="{author}">')


@pytest.fixture
def library(crawled):
    guide = "<title>Guide</title><h2 id=a>Ropes</h2><p>Coil them.<h2 id=b>Anchors</h2><p>A kedge."
    pages = {
        "/": html("index", "/a", "/b", "/c", "/guide"),
        "/a": dated("harbour fees", "2024-05-01", "Ada"),
        "/b": dated("harbour rules", "2026-01-02", "Bob"),
        "/c": dated("harbour map", "2025-03-04", "Ada"),
        "/guide": Answer(guide),
    }
    return crawled(pages, name="Library")


def follow(client, screen, selector, text):
    (link,) = (node for node in screen.tree.css(selector) if text in node.text())
    return Screen(client.get(f"/search/{link.attrs['href']}"))


def test_facets_are_chosen_and_removed_by_links_which_keep_the_order(library, employee):
    page = Screen(employee.get("/search/?q=harbour"))
    assert page.text(".facet") == (
        "Source Library 3 Type Web pages (HTML) 3 Date 2026 1 2025 1 2024 1 Author Ada 2 Bob 1"
    )
    page = follow(employee, page, ".toolbar a", "Oldest")
    page = follow(employee, page, ".facet a", "Ada")
    assert (page.text(".hit h2"), page.text("#chosen")) == (
        "harbour fees harbour map",
        "Author: Ada ✕",
    )
    page = follow(employee, page, ".facet a", "Bob")
    page = follow(employee, page, ".facet a", "Library")
    assert page.text(".hit h2") == "harbour fees harbour map harbour rules"
    page = follow(employee, follow(employee, page, ".facet a", "Ada"), "#chosen a", "Library")
    kept = [(node.attrs["name"], node.attrs["value"]) for node in page.tree.css("#query input")]
    assert kept == [("q", "harbour"), ("author.is", "Bob"), ("sort", "oldest")]
    assert titles(employee, "date.is=2025&date.is=2026&sort=newest") == [
        "harbour rules",
        "harbour map",
    ]


def test_other_sources_are_still_counted_when_one_is_chosen(library, crawled, employee):
    crawled({"/": html("harbour news")}, name="News")
    crawled({"/": html("harbour plans")}, name="Plans", audience="administrators")
    page = Screen(employee.get(f"/search/?q=harbour&source={library.source.pk}"))
    assert page.text(".facet:first-child") == "Source Remove the filter Library 3 News 1"
    assert follow(employee, page, ".facet a", "News").text("#count") == "4 documents"


def test_the_page_tells_of_a_correction_and_of_lacking_words(library, employee):
    page = Screen(employee.get("/search/?q=harbuor+fees"))
    told = "Showing results for harbour fees Search instead for harbuor fees"
    assert page.text("#corrected") == told
    assert page.text(".hit:has(+ #lesser) h2") == "harbour fees"
    assert page.text("#lesser ~ .hit .missing") == "Lacks: fees Lacks: fees"
    page = follow(employee, page, "#corrected a", "harbuor")
    assert (page.text("#corrected"), page.text(".missing")) == ("", "Lacks: harbuor")


def test_a_hit_links_to_its_section_and_its_url_stays_plain(library, employee, api):
    link = Screen(employee.get("/search/?q=kedge")).tree.css_first(".hit h2 a").attrs["href"]
    (hit,) = api("GET", "/search?q=kedge")["items"]
    assert link == hit["link"] == f"{hit['url']}#b" == library.address("/guide#b")


def test_the_api_has_the_same_filters_and_can_be_strict(library, api):
    def found(query):
        answer = api("GET", f"/search?{query}")
        return answer["corrected"], {hit["title"]: hit["missing"] for hit in answer["items"]}

    lesser = {"harbour rules": ["fees"], "harbour map": ["fees"]}
    assert found("q=harbuor+fees") == ("harbour fees", {"harbour fees": [], **lesser})
    assert found("q=harbour+fees&strict=true") == ("", {"harbour fees": []})
    assert found("q=harbuor&strict=true") == found("q=harbuor&correct=false") == ("", {})
    narrowed = f"q=harbour&author.is=Ada&source={library.source.pk}&source=999&sort=newest"
    assert list(found(narrowed)[1]) == ["harbour map", "harbour fees"]
    facets = api("GET", "/search?q=harbour&facets=true")["facets"]
    assert facets["source"] == [{"value": str(library.source.pk), "label": "Library", "count": 3}]
    assert api("GET", "/search/suggestions?q=harb")["items"][0] == "harbour"
    for bad in ("q=", "q=a&sort=best", "date.is=soon", "&".join(f"type.is={n}" for n in range(51))):
        api("GET", f"/search?{bad}", status=422)


def test_synonyms_apply_on_the_page_and_in_the_api(library, employee, api, apply):
    assert titles(employee, "q=tariff") == []
    apply("search: {synonyms: ['tariff, fees']}")
    assert titles(employee, "q=tariff") == ["harbour fees"]
    assert api("GET", "/search?q=tariff")["total"] == 1


def test_the_command_takes_a_minus_word_and_options_anywhere(library, capsys, monkeypatch):
    def run(*arguments):
        load_command_class("jobs", "search").run_from_argv(["crawladmin", "search", *arguments])
        return capsys.readouterr().out

    monkeypatch.setattr("django.db.connections.close_all", lambda: None)
    printed = run("-very", "harbour", "--source", "library", "-map", "-history", "--sort=newest")
    assert printed.startswith(f"1. harbour rules\n   {library.address('/b')}\n   Library\n")
    assert printed.endswith("\n2 documents.\n")
    answer = json.loads(run("--json", "harbour", "--limit", "1", "--as", "unix:nobody"))
    assert (len(answer["items"]), answer["total"], report()) == (1, 3, {})
    for wrong in (["-map"], ["a", "--as", "eve"], ["a", "--limit", "0"], ["a", "--limit"]):
        with pytest.raises(SystemExit) as ended:
            run(*wrong)
        assert ended.value.code == 2
