"""What the form says of a change is what then happens."""

import random
import re

import pytest

from jobs.engine.manage import scope_preview
from jobs.models import ContentSource, Document, Forecast
from tests.installation import source_form
from tests.site import chain, fan, html, moved


def web(seed):
    dice, paths = random.Random(seed), [f"/{folder}/{n}" for folder in "abc" for n in range(6)]
    pages = {path: html(path, *dice.sample(paths, 2)) for path in paths}
    return pages | {"/": html("home", "/a/0", "/b/0", "/c/0"), "/b/5": moved("/c/5")}


def rule(action, pattern):
    return {"rules-TOTAL_FORMS": 1, "rules-0-action": action, "rules-0-pattern": pattern}


@pytest.mark.parametrize(
    ("seed", "before", "start", "after"),
    [
        (1, {}, "/", {"max_depth": 2}),
        (2, {}, "/", rule("exclude", "/a/")),
        (3, {"max_depth": 2}, "/", {"max_depth": 3, **rule("exclude", "/b/0")}),
        (4, {"max_depth": 1}, "/", {"max_depth": 2}),
        (5, {}, "/", rule("follow", "/c/")),
        (6, {}, "/a/0", {"crawl_setting": "folder"}),
    ],
)
def test_the_counts_are_what_happens(crawled, visit, seed, before, start, after):
    crawler = crawled(web(seed), **before)
    in_scope = Document.objects.filter(in_scope=True).values_list("id", flat=True)
    indexed, admitted = crawler.index(), set(in_scope.all())
    path = f"/sources/{crawler.source.pk}/edit/"
    form = source_form(crawler.address(start), **after)
    screen = visit(path, **form)
    counts = [
        int(re.match(r"\d+", screen.text(f"#{n} strong"))[0]) for n in ("leaving", "entering")
    ]
    assert (any(counts), crawler.index()) == (True, indexed)
    assert bool(screen.tree.css("#field-rules[open]")) == ("rules-0-pattern" in after)
    visit(path, **form, confirmed=screen.value("#forecast button"))
    crawler.settle()
    assert [len(indexed - crawler.index()), len(set(in_scope.all()) - admitted)] == counts


def test_a_large_source_is_counted_by_a_worker(crawled, visit, monkeypatch):
    monkeypatch.setattr(scope_preview, "MOST_AT_ONCE", 2)
    crawler = crawled(chain(5))
    form = source_form(crawler.address("/"), max_depth=1)
    assert "A worker is counting" in visit(f"/sources/{crawler.source.pk}/edit/", **form).text()
    scope_preview.work_out_next()
    screen = visit(f"/sources/forecasts/{Forecast.objects.get().pk}/")
    assert screen.text("#leaving strong") == "3 of the 5 indexed documents would leave"


def test_a_trial_reads_the_first_pages_and_saves_no_source(visit, serve_site):
    site = serve_site(fan(9))
    screen = visit("/sources/new/", **source_form(site.origin, trial=1, **rule("exclude", "/2")))
    assert screen.text("#trial h3") == "home leaf 1 leaf 3 leaf 4 leaf 5"
    assert not ContentSource.objects.exists()
