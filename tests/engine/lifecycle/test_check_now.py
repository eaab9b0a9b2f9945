from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.fetch import checkpoint
from jobs.engine.lifecycle import check_now, control
from jobs.policy.common.job_states import Event, NotNow
from jobs.store.documents import DocumentFilter
from tests.site import chain, error, fan, html

pytestmark = pytest.mark.slow


def test_an_idle_job_checks_one_document_and_what_it_newly_links_to(crawled):
    crawler = crawled(fan(3))
    crawler.site.pages |= {"/1": html("edited", "/new"), "/new": html("new"), "/2": error(404)}
    crawler.site.requests.clear()
    check_now.check_document(crawler.document("/1"), timezone.now())
    crawler.work()
    assert crawler.site.asked() == ["/1", "/new"]
    assert crawler.index() == {"/", "/1", "/2", "/3", "/new"}
    assert (crawler.job.state, crawler.job.last_crawl.kind) == ("idle", "partial")


def test_a_check_removes_what_is_gone_but_not_what_only_lost_a_link(crawled):
    crawler = crawled(chain(3))
    crawler.site.pages["/1"] = error(410)
    check_now.check_document(crawler.document("/1"), timezone.now())
    crawler.work()
    assert crawler.index() == {"/", "/2"}
    crawler.crawl()
    assert crawler.index() == {"/"}


def test_a_filtered_list_is_checked(crawled):
    crawler = crawled(fan(3) | {"/2": error(500), "/3": error(500)})
    crawler.site.pages |= fan(3)
    crawler.site.requests.clear()
    check_now.check_list(crawler.job_id, DocumentFilter(state="failed"), timezone.now())
    crawler.work()
    assert sorted(crawler.site.asked()) == ["/2", "/3"]


def test_a_check_leaves_a_stopped_crawls_rest_and_a_due_full_crawl_alone(crawled):
    crawler = crawled(fan(3))
    crawler.start(full=True)
    control.send(crawler.job_id, Event.STOP, timezone.now())
    crawler.site.requests.clear()
    check_now.check_document(crawler.document("/2"), timezone.now())
    crawler.work()
    assert (crawler.site.asked(), crawler.crawl().kind) == (["/2"], "full")


def test_a_continuous_job_checks_it_at_once(continuous):
    crawler = continuous(fan(3), rules=[("exclude", "/3")])
    check_now.check_document(crawler.document("/2"), timezone.now())
    assert crawler.after() == ["/2"]
    with pytest.raises(NotNow, match="out of scope"):
        check_now.check_document(crawler.document("/3"), timezone.now())


def test_a_host_whose_last_probe_failed_is_woken_by_a_check(continuous, limit):
    limit(host_wait_seconds=60)
    day = timedelta(days=1)
    crawler = continuous(fan(12), min_interval=day, reseed_interval=day, connections=1)
    crawler.after({path: error(500) for path in fan(12)}, days=1)
    for _ in range(4):
        crawler.after(seconds=30)
    check_now.check_document(crawler.document("/1"), timezone.now())
    for _ in range(4):
        crawler.after(seconds=10)
    crawler.after(fan(12), hours=1)

    check_now.check_document(crawler.document("/1"), timezone.now())

    assert crawler.after(minutes=10) == ["/1"]


def test_a_stopped_check_of_a_list_does_not_come_back_with_the_next(crawled):
    crawler = crawled(fan(5))
    check_now.check_list(crawler.job_id, DocumentFilter(), timezone.now())
    crawler.settle()
    control.send(crawler.job_id, Event.STOP, timezone.now())
    crawler.site.requests.clear()

    check_now.check_document(crawler.document("/2"), timezone.now())
    crawler.work()

    assert crawler.site.asked() == ["/2"]


def test_a_fetch_from_before_the_request_is_no_answer_to_it(continuous, monkeypatch):
    crawler = continuous({"/": html("old")})
    save = checkpoint.save

    def ask_then_save(*arguments):
        monkeypatch.setattr(checkpoint, "save", save)
        crawler.site.pages["/"] = html("fresh")
        check_now.check_document(crawler.document("/"), timezone.now())
        return save(*arguments)

    monkeypatch.setattr(checkpoint, "save", ask_then_save)
    crawler.after(hours=1)

    assert "fresh" in crawler.text("/")


def test_a_check_fetches_a_known_address_that_it_brings_into_scope(crawled):
    crawler = crawled(chain(3), max_depth=1)
    crawler.site.pages["/"] = html("page 0", "/1", "/2")

    check_now.check_document(crawler.document("/"), timezone.now())
    crawler.work()

    assert "/2" in crawler.index()
