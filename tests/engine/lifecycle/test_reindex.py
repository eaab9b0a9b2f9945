import threading

import pytest
from django.urls import reverse
from django.utils import timezone

from jobs.engine.delivery.dispatcher import deliver
from jobs.engine.documents import freshness
from jobs.engine.lifecycle import check_now, control, reindex
from jobs.engine.run import advance
from jobs.models import Delivery, Output, SearchEntry
from jobs.policy.common.job_states import Event
from jobs.policy.scheduling.check_history import Finding
from tests.crawler import counts, run_turn, within
from tests.site import error, fan, html

pytestmark = pytest.mark.slow

ALL = {"/", "/1", "/2", "/3"}


def findings(crawler, path):
    return [c.finding for c in freshness.recent_checks(crawler.document(path), crawler.job)]


def test_after_a_reindex_all_is_downloaded_and_sent_and_search_is_never_short(crawled):
    crawler = crawled(fan(3))
    crawler.crawl({"/1": html("edited")})
    assert findings(crawler, "/1") == [Finding.FIRST, Finding.CHANGED]
    sent = dict(Delivery.objects.values_list("key", "sent_version"))
    reindex.reindex(crawler.job_id, timezone.now())
    assert findings(crawler, "/1") == []

    crawl = crawler.start()
    crawler.site.requests.clear()
    go_on = within(30)

    def search_is_whole():
        deliver(10)
        assert crawler.index() == ALL
        return go_on()

    while search_is_whole() and crawler.job.crawl:
        advance.step(crawler.job_id, timezone.now()) or run_turn(crawler.job_id, search_is_whole)
    assert (crawl.kind, crawl.cause) == ("full", reindex.REINDEXED)
    assert set(crawler.site.asked(200)) == ALL
    assert all(d.sent_version > sent[d.key] for d in Delivery.objects.all())
    assert (findings(crawler, "/1"), crawler.document("/1").versions) == ([Finding.FIRST], 1)


def test_a_fetch_in_flight_cannot_undo_a_reindex(crawled):
    crawler = crawled(fan(3))
    arrived, answered = threading.Event(), threading.Event()

    def slowly(_):
        arrived.set()
        answered.wait(30)
        return html("leaf 1")

    def reindex_meanwhile():
        if arrived.is_set() and not answered.is_set():
            reindex.reindex(crawler.job_id, timezone.now())
            answered.set()
        return False

    crawler.site.pages["/1"] = slowly
    crawler.start()
    crawler.fetch_until(reindex_meanwhile)
    assert counts(crawler.crawl()) == {"unchanged": 4}
    assert set(crawler.site.asked(200)) == ALL


def test_a_page_that_fails_in_the_full_crawl_is_downloaded_once_it_answers(crawled):
    crawler = crawled(fan(3))
    reindex.reindex(crawler.job_id, timezone.now())
    crawler.crawl({"/1": error(500)})
    assert crawler.crawl(fan(3)).kind == "incremental"
    assert (crawler.site.asked(200), findings(crawler, "/1")[-1]) == (["/1"], Finding.FIRST)


def test_a_continuous_job_goes_back_to_its_minimum_interval(continuous):
    crawler = continuous(fan(3))
    crawler.after(hours=30)
    reindex.reindex(crawler.job_id, timezone.now())
    assert set(crawler.after()) == set(crawler.site.asked(200)) == ALL
    assert set(crawler.after(hours=1)) == ALL


def test_resend_refills_the_output_without_a_request(crawled):
    crawler = crawled(fan(3))
    SearchEntry.objects.filter(address__endswith="/2").update(title="spoilt")
    crawler.site.requests.clear()
    reindex.resend(crawler.job_id, timezone.now())
    crawler.settle()
    assert SearchEntry.objects.get(address__endswith="/2").title == "leaf 2"
    assert (crawler.site.requests, crawler.job.full_crawl_cause) == ([], "")


@pytest.mark.parametrize("way_back", ["crawl", "resend"])
def test_a_reset_index_is_empty_until_it_is_filled_again(crawled, way_back):
    crawler = crawled(fan(3))
    reindex.reset(crawler.job_id, timezone.now(), Output.objects.get().pk)
    crawler.settle()
    assert not SearchEntry.objects.exists()
    if way_back == "crawl":
        assert crawler.crawl({"/1": error(500)}).cause == reindex.RESET
    else:
        reindex.resend(crawler.job_id, timezone.now())
        crawler.settle()
    assert crawler.index() == ALL


def test_a_damaged_search_makes_the_next_crawl_full(crawled):
    crawler = crawled(fan(3))
    SearchEntry.objects.filter(address__endswith="/2").delete()
    assert crawler.crawl().cause == control.DAMAGED
    assert (crawler.index(), crawler.crawl().kind) == (ALL, "incremental")


@pytest.fixture
def stopped(continuous):
    crawler = continuous(fan(3))
    control.send(crawler.job_id, Event.STOP, timezone.now())
    assert (crawler.after(), crawler.job.state) == ([], "idle")
    return crawler


@pytest.mark.parametrize("verb", ["reindex", "reset"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_stopped_continuous_job_is_crawled_once_and_stays_stopped(stopped, verb, is_edited):
    stopped.site.pages |= {"/": html("home", "/1", "/2"), "/1": html("edited")}
    reindex.for_output(verb, Output.objects.get(), timezone.now(), start=True)
    if is_edited:
        stopped.edit(rules=[("exclude", "*/print/*")])
    stopped.after()
    assert (stopped.index(), stopped.text("/1")) == (ALL - {"/3"}, "This is edited.")
    job = stopped.job
    assert (job.state, job.last_crawl.kind, job.full_crawl_cause) == ("idle", "full", "")
    assert stopped.after(days=9) == []
    assert stopped.start().is_continuous
    assert set(stopped.after()) == ALL - {"/3"}


def test_the_dialog_says_so_and_the_jobs_page_shows_that_one_crawl(stopped, visit):
    path = reverse("source_index", args=[stopped.source.pk, "reindex"])
    assert "is crawled once, and then stays stopped" in visit(path).text()
    assert "Stop" in visit(path, start="on").text()
    assert stopped.job.crawl.kind == "full"


def test_nothing_else_that_is_asked_of_a_stopped_continuous_job_restarts_it(stopped):
    reindex.resend(stopped.job_id, timezone.now())
    reindex.reindex(stopped.job_id, timezone.now())
    check_now.check_document(stopped.document("/1"), timezone.now())
    stopped.edit(rules=[("exclude", "*/print/*")])
    assert "/1" in stopped.after()
    assert (stopped.after(days=9), stopped.job.state) == ([], "idle")


def test_a_paused_continuous_job_stays_paused_and_continuous(continuous):
    crawler = continuous(fan(3))
    control.send(crawler.job_id, Event.PAUSE, timezone.now())
    reindex.reindex(crawler.job_id, timezone.now(), start=True)
    assert (crawler.after(), crawler.job.state) == ([], "paused")
    assert crawler.job.crawl.is_continuous


def test_a_crawl_becomes_continuous_with_an_edit_that_also_makes_a_full_one_due(crawler_of):
    crawler = crawler_of(fan(3))
    crawler.start()
    crawler.edit(continuous=True, rules=[("exclude", "*/print/*")])
    assert crawler.job.crawl.is_continuous
