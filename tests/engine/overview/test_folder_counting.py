from collections import Counter

import pytest
from django.db import connection
from django.db.models import Value
from django.db.models.functions import Replace
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs.engine.manage import exclusion, sources
from jobs.engine.overview import folder_counting, summaries
from jobs.engine.run import advance, tick
from jobs.engine.system import retention
from jobs.models import CountedStretch, CrawlSummary, Document, FolderCount, FolderMap
from jobs.store import folder_counts
from jobs.store.documents import DocumentFilter
from jobs.store.trimming import UNTRIMMED
from tests.site import error, html

LINKS = ["/docs/a", "/docs/b", "/docs/old/c", "/news/1", "/news/same", "/news/x.png", "/bad/1"]
PAGES = {
    **{path: html(path) for path in LINKS},
    "/": html("home", *LINKS, "http://elsewhere.test/x/y"),
    "/news/same": html("/news/1"),
    "/bad/1": error(403),
}
LISTS = {
    "known": DocumentFilter(),
    "indexed": DocumentFilter("indexed"),
    "failed": DocumentFilter("failed"),
    "excluded": DocumentFilter("out_of_scope"),
    "copies": DocumentFilter(only="copies"),
}


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(folder_counts, "STRETCH", 2)


def counted(crawler):
    """The counts by folder, which must be those of the lists that they link to."""
    found = Document.objects.filter(job=crawler.job_id)
    expected, stored = Counter(), Counter()
    for name, chosen in LISTS.items():
        for address in found.filter(chosen.condition).values_list("address", flat=True):
            slashes = [n for n, sign in enumerate(address.partition("?")[0]) if sign == "/"]
            expected.update((address[: n + 1], name) for n in slashes[2:])
        for address, count in folder_counts.of_job(crawler.job_id).values_list("address", name):
            stored[address, name] += count
    assert stored == expected
    return {(a.removeprefix(crawler.site.origin), name): n for (a, name), n in expected.items()}


def growth(crawler, crawl):
    changes = summaries.compare(crawl, UNTRIMMED).folders
    return [(c.address.removeprefix(crawler.site.origin), c.before, c.after) for c in changes]


def test_a_crawl_leaves_each_folder_counted(crawled):
    counts = counted(crawled(PAGES))
    assert [counts["/", name] for name in LISTS] == [8, 5, 1, 1, 1]
    assert (counts["/docs/", "indexed"], counts["http://elsewhere.test/x/", "excluded"]) == (3, 1)


def test_the_counts_follow_crawls_rules_and_removals(crawled):
    crawler = crawled(PAGES)
    crawler.crawl({"/docs/a": error(403), "/bad/1": html("mended"), "/news/same": html("own")})
    assert counted(crawler)["/docs/", "failed"] == 1
    crawler.edit(rules=[("exclude", "/docs/")], staying=0)
    crawler.settle()
    assert counted(crawler)["/docs/", "excluded"] == 3
    exclusion.exclude(crawler.source, [crawler.document("/news/1").pk], timezone.now())
    crawler.settle()
    assert counted(crawler)["/news/", "indexed"] == 1
    crawler.crawl({"/": html("home", "/news/same")})
    assert ("/bad/", "known") not in counted(crawler)
    assert not FolderCount.objects.filter(known=0).exists()


def test_a_swap_that_leaves_every_total_alone_is_noticed(crawled):
    crawler = crawled(PAGES)
    crawler.crawl({"/docs/a": error(403)})
    crawler.crawl({"/docs/a": html("/docs/a"), "/docs/old/c": error(403)})
    assert counted(crawler)["/docs/old/", "failed"] == 1


def test_an_unchanged_crawl_reads_no_stretch_and_a_small_change_few(crawled, monkeypatch):
    crawler, read = crawled(PAGES), []
    tallies = folder_counts._tallies
    monkeypatch.setattr(folder_counts, "_tallies", lambda *a: read.append(a) or tallies(*a))
    with CaptureQueriesContext(connection) as made:
        crawler.crawl({"/docs/b": html("edited")})
    assert not [query for query in made if "jobs_countedstretch" in query["sql"]]
    crawler.crawl({"/docs/b": error(403)})
    assert len(read) == 1


def test_a_crawl_under_way_is_counted_only_after_a_rest(crawler_of, clock):
    crawler = crawler_of(PAGES)
    crawler.settle()
    crawler.start()
    crawler.fetch_until(lambda: crawler.job.indexed)
    clock.skip(seconds=10)
    advance.take_census(crawler.job_id, timezone.now())
    folder_counting.count(crawler.job_id, 60)
    assert folder_counting.standing_of(crawler.job).is_behind
    assert not folder_counting.due(timezone.now()).exists()
    clock.skip(seconds=30)
    folder_counting.count(crawler.job_id, 60)
    assert counted(crawler)["/", "indexed"] >= 1


def test_rewritten_addresses_are_counted_again_and_are_no_growth(crawled):
    crawler = crawled(PAGES)
    Document.objects.update(address=Replace("address", Value("/docs/"), Value("/help/")))
    folder_counts.unmark_all(crawler.job_id, timezone.now())
    assert tick.jobs_to_advance(timezone.now()) == [crawler.job_id]
    while folder_counting.count(crawler.job_id, 0):  # one step at a time
        pass
    assert counted(crawler)["/help/", "indexed"] == 3
    assert folder_counts.changes_in(crawler.job_id, FolderMap.objects.get().period) == []
    assert not tick.wake_ups(timezone.now()).advance


def test_sources_whose_ids_alternate_are_counted_apart_and_deleted_with_their_counts(crawled):
    one, other = crawled(PAGES), crawled(PAGES)
    one.crawl({"/docs/a": html("/docs/a", "/docs/new"), "/docs/new": html("new")})
    assert [counted(crawler)["/docs/", "indexed"] for crawler in (one, other)] == [4, 3]
    sources.delete(one.source, timezone.now())
    assert not advance.advance(one.job_id, 60)
    for model in (FolderCount, CountedStretch, FolderMap, CrawlSummary):
        assert set(model.objects.values_list("job", flat=True)) == {other.job_id}


def test_a_crawl_names_the_folders_that_grew_and_shrank(crawled):
    crawler = crawled(PAGES)
    new = {f"/news/2027/{n}": html(f"item {n}") for n in range(3)}
    changes = {"/news/1": html("/news/1", *new), "/docs/old/c": error(404), "/docs/a": error(403)}
    second = crawler.crawl(changes | new)
    assert growth(crawler, second) == [("/news/2027/", 0, 3), ("/", 5, 7), ("/docs/old/", 1, 0)]
    figures = {f.name: (f.before, f.after) for f in summaries.compare(second, UNTRIMMED).figures}
    assert (figures["documents"], figures["errors"]) == ((5, 7), (1, 2))
    assert growth(crawler, crawler.crawl()) == []
    assert growth(crawler, crawler.first)[0] == ("/", 0, 5)


def test_a_continuous_crawl_is_summed_up_hourly_and_daily_later(continuous, clock):
    clock.set(timezone.now().replace(hour=3))
    crawler = continuous(
        PAGES, max_interval=summaries.INTERVAL / 4, min_interval=summaries.INTERVAL / 6
    )
    crawler.after({"/docs/a": html("/docs/a", "/docs/new"), "/docs/new": html("new")}, minutes=30)
    assert CrawlSummary.objects.count() == 1
    crawler.after(minutes=40)
    assert list(summaries.of_job(crawler.job_id).values_list("documents", "errors")) == [
        (6, 1),
        (5, 1),
    ]
    assert growth(crawler, crawler.job.crawl) == [("/docs/", 3, 4)]
    crawler.after(days=2)
    retention.prune(60, timezone.now())
    assert [summary.documents for summary in summaries.of_job(crawler.job_id)] == [6, 6]
    clock.skip(days=400)
    retention.prune(60, timezone.now())
    assert CrawlSummary.objects.count() == 1
