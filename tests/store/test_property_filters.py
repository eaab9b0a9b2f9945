"""Filters by property tell values apart by their signs."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from jobs.models import ManagedProperty, SearchEntry
from jobs.policy.search.filters import comparable, filter_for
from tests.site import html

DISTINCT = [
    *("C", "C++", "C#", "A", "A+", "A++", "A-", "AAA", "AAA-", "5", "-5", "1.5", "1-5", "+", "-"),
    *("NET", ".NET", "<5", ">5", "€5", "$5", "5%", "★★", "★★★", "**", "***", "Senior", "Senior-"),
]


def passes(value, typed):
    key, _, wanted = filter_for("p", "list" if isinstance(value, list) else "text", "has", typed)
    return wanted in comparable({"p": value}).get(key, "")


def test_each_item_of_a_list_is_found_by_itself_alone():
    for typed in DISTINCT:
        assert [item for item in DISTINCT if passes([item, "other"], typed)] == [typed]


@pytest.mark.parametrize(
    ("text", "found", "not_found"),
    [
        ("C++ and Java", ["c++", "C++ and", "java", "c*", "C+*"], ["C", "C#"]),
        ("C/C++, F♯.", ["C", "C++", "F#", "c c++"], ["F", "C#"]),
        ("C++11 für C#-Entwickler", ["C++", "c#", "fur", "entwickler"], ["C"]),
        ("Rated A−.", ["A-", "rated a–"], ["A", "A+"]),
        ("Grade A*", ['"A*"', "A*"], ["A"]),
        ("en-US", ["en", "us", "en_us", "en-*"], ["en+"]),
        ("Brandt, Zoë | Acme®", ["brandt zoe", "zoe acme", '"Zoe"'], ["zoe brandt"]),
        ("Ctrl+C costs €12.50", ["ctrl", "ctrl+c", "costs 12", "€ 12.50"], ["$12", "12-50"]),
        ("Finanz- und Rechnungswesen", ["finanz", "Finanz- und"], ["finanz+"]),
        ("C++开发 हिन्दी", ["c++", "开发", "हिन्दी"], ["c", "ह"]),
    ],
)
def test_a_text_holds_words_and_the_signs_that_are_typed(text, found, not_found):
    assert [typed for typed in found + not_found if passes(text, typed)] == found


@pytest.fixture
def skills(crawler_of):
    pages = {
        f"/{n}": html(f"page {n}", head=f'<meta name=author content="{skill}">')
        for n, skill in enumerate(["C", "C++", "C#", "A+", "A-"])
    }
    crawler = crawler_of({"/": html("home", *pages), **pages})
    ManagedProperty.objects.create(
        source=crawler.source, name="skills", type="list", crawled=["meta:author"]
    )
    crawler.crawl()
    return {"C": "page 0", "C%2B%2B": "page 1", "c%23": "page 2", "A%2B": "page 3", "A-": "page 4"}


def test_on_the_screen_and_in_the_api(skills, visit, api):
    for typed, title in skills.items():
        for name in ("author", "skills"):
            assert visit(f"/search/?{name}.has={typed}").text(".hit h2") == title
            hits = api("GET", f"/search?{name}.has={typed}")["items"]
            assert [hit["title"] for hit in hits] == [title]
    assert "skills.has" in str(api("GET", "/search?q=page&skill.has=C", status=422))


def test_the_upgrade_works_the_stored_filters_out_anew(skills, visit, monkeypatch):
    migration = import_module("jobs.migrations.0009_signs_in_filters")
    monkeypatch.setattr(migration, "CHUNK", 2)
    SearchEntry.objects.update(filters={"skills__list": "| c |"})
    migration.work_out_anew(apps, SimpleNamespace(connection=connection))
    for typed, title in skills.items():
        assert visit(f"/search/?skills.has={typed}&title.has=page").text(".hit h2") == title
