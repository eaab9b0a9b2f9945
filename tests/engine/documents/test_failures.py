"""A failure is not an absence."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import Document
from tests.crawler import counts
from tests.site import Answer, chain, error, fan, html


@pytest.mark.parametrize(
    "answer", [error(500), error(403), Answer(status=0), Answer("<input type=password>")]
)
def test_a_failing_page_keeps_its_text_and_its_children(crawled, answer):
    crawler = crawled(chain(3))
    assert counts(crawler.crawl({"/1": answer}, full=True)) == {"unchanged": 2, "failed": 1}
    assert (len(crawler.index()), crawler.text("/1")) == (3, "This is page 1.")
    assert crawler.document("/1").state == "failed"
    crawler.crawl(chain(3))
    assert crawler.document("/1").state == "indexed"


@pytest.mark.parametrize(("failures", "failed"), [(2, 0), (3, 1)])
def test_a_document_is_tried_three_times(crawled, failures, failed):
    answers = iter([*[error(500)] * failures, html("at last")])
    crawler = crawled({**chain(2), "/1": lambda _: next(answers)})
    assert (crawler.site.asked().count("/1"), crawler.first.failed) == (3, failed)


def test_a_document_goes_only_when_both_allowances_are_used_up(crawled):
    crawler = crawled(chain(3), failure_crawls=2, failure_days=5)
    assert [crawler.crawl({"/1": error(500)}).removed for _ in range(3)] == [0, 0, 0]
    Document.objects.filter(failed_crawls=3).update(
        failing_since=timezone.now() - timedelta(days=5)
    )
    assert crawler.crawl().removed == 2
    assert "failed 4 crawls in a row" in crawler.reason("/1")
    assert crawler.crawl(chain(3)).added == 2


def test_a_host_that_is_down_is_given_up_without_asking_for_every_document(crawled):
    crawler = crawled(fan(60))
    crawl = crawler.crawl(dict.fromkeys(fan(60), error(502)))
    assert counts(crawl) == {"failed": 61}
    assert len(crawler.site.asked()) < 25
    assert len(crawler.index()) == 61
    assert counts(crawler.crawl(fan(60))) == {"unchanged": 61}


def test_a_run_of_broken_pages_does_not_hide_the_rest_of_the_host(crawled):
    broken = {f"/{n}": error(500) for n in range(1, 21)}
    assert counts(crawled({**fan(40), **broken}).first) == {"added": 21, "failed": 20}


def test_a_patient_crawl_waits_for_a_suspended_host_and_holds_no_worker(crawled):
    crawler = crawled(fan(2))
    crawler.site.pages["/robots.txt"] = error(500)
    crawler.start(full=True)
    crawler.fetch_until(lambda: False)
    queue = crawler.job.queues.get()
    assert (queue.host.lease_token, queue.given_up) == ("", False)
    assert "500" in queue.problem

    del crawler.site.pages["/robots.txt"]
    crawler.job.queues.update(due_at=timezone.now())
    crawler.fetch_until(lambda: False)
    crawler.settle()
    assert counts(crawler.job.last_crawl) == {"unchanged": 3}
