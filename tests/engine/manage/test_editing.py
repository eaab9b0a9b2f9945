import pytest
from django.apps import apps
from django.utils import timezone

from jobs.engine.delivery.dispatcher import deliver
from jobs.engine.manage import sources
from jobs.engine.run import advance
from jobs.models import Output
from jobs.store import bulk
from tests.readers import count_of
from tests.site import Answer, chain, fan, html, own_page, robots


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"starts": ["/1"]}, "start addresses were removed"),
        ({"rules": [("exclude", "/9")]}, "crawl rules changed"),
        ({"file_types": ["html"]}, "file types changed"),
        ({"content_selector": "p"}, "selectors changed"),
        ({"obey_robots_tags": False}, "the handling of robots tags changed"),
        ({"ignore_path_case": True}, "the rules for telling addresses apart changed"),
        ({"starts": ["/", "/1"], "max_depth": 5, "delay": 0.001, "name": "other"}, ""),
    ],
)
def test_which_edits_make_a_full_crawl_due(crawled, change, cause):
    crawler = crawled(chain(2))
    crawler.edit(**change)
    crawl = crawler.crawl()
    assert (crawl.kind, crawl.cause) == ("full" if cause else "incremental", cause)
    assert crawler.crawl().kind == "incremental"


def test_rules_exclude_or_only_follow(crawled):
    crawler = crawled(chain(5))
    crawler.edit(rules=[("follow", "/1"), ("exclude", "/3")])
    crawler.crawl()
    assert crawler.index() == {"/", "/2"}
    assert "/3" not in crawler.site.asked()
    assert crawler.reason("/3") == "Crawl rule 2 (/3) excludes it."
    crawler.edit(rules=[])
    assert crawler.crawl().added == 3


@pytest.mark.parametrize(
    ("setting", "index"),
    [("server", {"/d/", "/d/a", "/"}), ("folder", {"/d/", "/d/a"}), ("page", {"/d/"})],
)
def test_crawl_settings(crawled, setting, index):
    crawler = crawled(
        {"/d/": html("d", "a", "/"), "*": own_page}, start="/d/", crawl_setting=setting
    )
    assert crawler.index() == set(crawler.site.asked()) == index


def test_a_removed_start_address_takes_only_what_depended_on_it(crawled):
    pages = {"/": html("home", "/both"), "/b": html("b", "/both", "/only"), "*": own_page}
    crawler = crawled(pages, starts=["/", "/b"])
    crawler.edit(starts=["/"])
    crawler.crawl()
    assert crawler.index() == {"/", "/both"}


def test_dropping_a_parameter_merges_its_documents(crawled):
    crawler = crawled({"/": html("home", "/a?v=1", "/a?v=2"), "*": own_page})
    crawler.edit(dropped_parameters="v")
    crawler.crawl()
    assert crawler.index() == {"/", "/a?v=1"}


def test_file_types(crawled):
    crawler = crawled({"/": html("home", "/a"), "/a": robots("notes")}, file_types=["html"])
    assert crawler.index() == {"/"}
    crawler.edit(file_types=["html", "txt"])
    assert crawler.crawl().added == 1


def test_an_edit_that_needs_a_full_crawl_replaces_the_one_under_way(crawler_of):
    page = Answer("<a href=/a></a><p>text <i>ad</i>")
    crawler = crawler_of({"/": page, "/a": page})
    first = crawler.start()
    crawler.fetch_until(lambda: crawler.job.indexed)
    crawler.edit(ignore_selector="i")
    assert crawler.crawl().cause == "selectors changed"
    first.refresh_from_db()
    assert (first.ending, crawler.text("/"), crawler.text("/a")) == ("replaced", "text", "text")


def test_outputs_are_filled_and_emptied_without_a_crawl(crawled):
    crawler = crawled(fan(3))
    crawler.site.requests.clear()
    for outputs, hits in (([], 0), (Output.objects.all(), 3)):
        with sources.editing(crawler.source, timezone.now()) as work:
            work.job.outputs.set(outputs)
        crawler.settle()
        assert count_of("leaf") == hits
    assert crawler.site.requests == []


def test_deleting_a_source_leaves_nothing_of_it(crawled):
    crawler = crawled(fan(3))
    crawler.start()
    sources.delete(crawler.source, timezone.now())
    assert count_of("leaf") == 0
    advance.advance(crawler.job_id, 60)
    deliver(60)
    left = {m.__name__ for m in apps.get_app_config("jobs").get_models() if m.objects.exists()}
    assert left == {"Output", "Host", "ClockReading"}
    assert bulk.query("SELECT count(*) FROM jobs_searchwords") == [(0,)]
