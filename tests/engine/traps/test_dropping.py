"""Parts of addresses that change nothing are dropped, and those that matter are not."""

import uuid

import pytest
from django.utils import timezone

from jobs.engine.fetch import result_buffer
from jobs.engine.manage import traps
from jobs.models import ContentSource, Document
from tests.crawler import counts
from tests.engine.traps import sites
from tests.engine.traps.sites import page
from tests.site import html, moved, prose, word


def dropped(crawler):
    return [
        part.name for part in ContentSource.objects.get(job=crawler.job).identity.needless_parts
    ]


@pytest.mark.parametrize(
    ("forum", "name"),
    [
        (sites.forum("/app?t={topic}&visit={id}"), "visit"),
        (sites.forum("/s/{id}/topic{topic}"), "s"),
        pytest.param(sites.forum("/app/{topic};v={id}"), "v", marks=pytest.mark.slow),
        pytest.param(sites.forum("/{id}/topic{topic}"), "", marks=pytest.mark.slow),
        pytest.param(
            sites.forum("/app?t={topic}&v={id}", sites.counting()), "v", marks=pytest.mark.slow
        ),
    ],
)
def test_a_visits_id_is_dropped(app, forum, name):
    crawler = app(forum)
    assert (dropped(crawler), counts(crawler.first)) == ([name], {"added": 7})
    assert counts(crawler.crawl()) == {"unchanged": 7}
    assert len(crawler.index()) == crawler.job.known == Document.objects.count() == 7


def test_an_id_that_lasts_for_a_crawl_is_dropped_in_the_next_and_nothing_is_removed(app):
    crawler = app(sites.forum("/app?t={topic}&v={id}", keeps_id=True))
    assert counts(crawler.crawl()) == {"unchanged": 7}
    assert (dropped(crawler), len(crawler.index())) == (["v"], 7)


@pytest.mark.slow
def test_a_site_that_redirects_to_a_new_id_keeps_its_pages(app):
    def answer(request):
        path, _, visit = request.path.partition("?v=")
        if not visit:
            return moved(f"{path}?v={uuid.uuid4().hex}")
        return page(path, links=[f"/{word(n)}?v={uuid.uuid4().hex}" for n in range(4)] + ["/app"])

    crawler = app(answer)
    assert (dropped(crawler), len(crawler.index()), crawler.first.failed) == (["v"], 6, 0)
    assert counts(crawler.crawl()) == {"unchanged": 6}


@pytest.mark.parametrize("translated", [0, -1], ids=["read first", "read last"])
def test_a_parameter_that_matters_on_one_page_is_not_dropped(app, monkeypatch, translated):
    monkeypatch.setattr(result_buffer, "MOST_RESULTS", 4)
    pages = {f"/{n}?lang={word(k)[:4]}": page(prose(n)) for n in range(5) for k in range(9)}
    path = list(pages)[translated]
    crawler = app({"/app": page("List", links=pages), **pages, path: page("Translated")})
    assert (dropped(crawler), path in crawler.index()) == ([], True)


@pytest.mark.slow
def test_equal_texts_with_different_links_prove_nothing(app):
    ids = [uuid.uuid4().hex for _ in range(2)]
    frames = {f"/{n}?id={i}": html(word(n), f"/{n}{i[:6]}") for n in range(4) for i in ids}
    assert dropped(app({"/app": page("List", links=frames), **frames})) == []


@pytest.mark.slow
def test_a_dropped_parameter_is_kept_where_a_page_comes_to_choose_by_it(app):
    crawler = app(sites.forum("/app?t={topic}&v={id}"))
    films = {f"/film?v={uuid.uuid4().hex}": page(prose(n)) for n in range(3)}
    crawler.crawl({"/": html("home", "/app", *films), **films})
    assert (len(crawler.index()), {*films} <= crawler.index()) == (10, True)


@pytest.mark.slow
def test_a_lifted_part_is_not_dropped_again(app):
    crawler = app(sites.forum("/app?t={topic}&v={id}", keeps_id=True))
    crawler.crawl()
    traps.lift(crawler.source, traps.in_force(crawler.job).get(), timezone.now())
    assert crawler.job.full_crawl_cause
    for _ in range(2):
        crawler.crawl(allow_removals=True)
    assert (dropped(crawler), crawler.job.known) == ([], 7)


def test_an_id_is_kept_where_a_page_chose_by_it_before_it_was_dropped(app, monkeypatch):
    monkeypatch.setattr(result_buffer, "MOST_RESULTS", 4)
    films = {f"/film{n % 4}?v={uuid.uuid4().hex}": page(prose(n)) for n in range(12)}
    equal = {f"/{n}?v={uuid.uuid4().hex}": page(prose(20 + n)) for n in range(12) for _ in "ab"}
    crawler = app({"/app": page("List", links=[*equal, *films]), **equal, **films})
    assert (dropped(crawler), {*films} <= crawler.index()) == (["v"], True)
