"""Leases, batches and politeness."""

import subprocess
import sys
import threading
from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs.engine.core.unit_of_work import working_on
from jobs.engine.fetch.save import save_results
from jobs.models import Document, Host, HostQueue
from jobs.policy.content.results import Page, Read
from jobs.store import frontier, leases
from tests.crawler import Crawler, counts, run_turn, within
from tests.site import chain, error, fan, html, moved, robots


def spread(requests):
    """Seconds from the first request to the last. One late arrival cannot shorten that much."""
    return requests[-1].at - requests[0].at


def lease(pid):
    until = timezone.now() + leases.LENGTH
    Host.objects.update(
        lease_token="other", lease_machine=leases.machine(), lease_pid=pid, lease_until=until
    )


def test_one_turn_follows_what_it_discovers_on_every_host_for_every_job(crawler_of):
    crawlers = [crawler_of(chain(6)), crawler_of(fan(6))]
    for crawler in crawlers:
        crawler.start()
    run_turn(go_on=within(60))
    assert [crawler.job.indexed for crawler in crawlers] == [6, 7]
    assert not Host.objects.exclude(lease_token="").exists()


def test_a_host_leased_to_a_living_process_is_left_alone_until_the_lease_expires(crawler_of):
    crawler = crawler_of(chain(2))
    crawler.start()
    lease(pid=1)
    assert not crawler.fetch_until(lambda: False)
    Host.objects.update(lease_until=timezone.now())
    assert crawler.fetch_until(lambda: False)


def test_a_dead_processes_lease_is_taken_over_after_one_delay(crawler_of):
    crawler = crawler_of(chain(2), delay=60)
    crawler.start()
    with subprocess.Popen([sys.executable, "-c", ""]) as dead:
        pass
    lease(dead.pid)
    assert crawler.fetch_until(lambda: False)
    assert crawler.site.requests == []
    assert crawler.job.queues.get().due_at > timezone.now() + timedelta(seconds=30)


def test_a_turn_that_lost_its_lease_writes_nothing(crawler_of):
    release = threading.Event()

    def held_back(_):
        arrived.set()
        release.wait(60)
        return html("late")

    def steal():
        if arrived.is_set() and not release.is_set():
            lease(pid=1)
            release.set()

    arrived = threading.Event()
    crawler = crawler_of({"/": held_back})
    crawler.start()
    crawler.fetch_until(steal)
    host = Host.objects.get()
    assert (crawler.job.indexed, crawler.document("/").checked_at) == (0, None)
    assert host.lease_token == "other"


def test_the_statements_of_a_batch_do_not_grow_with_it(crawler_of):
    def statements(size):
        crawler = crawler_of({}, starts=[f"/{n}" for n in range(size)])
        crawler.start()
        results = {
            pk: Read(address, Page(text="x", links=[f"{address}/a", f"{address}/b"]))
            for pk, address in frontier.due_documents(crawler.job_id).values_list("id", "address")
        }
        with (
            CaptureQueriesContext(connection) as queries,
            working_on(crawler.job_id, timezone.now()) as work,
        ):
            save_results(work, results)
        assert Document.objects.filter(job=work.job, in_scope=True).count() == 3 * size
        return len(queries)

    assert statements(10) == statements(200)


def test_no_more_than_the_set_connections_are_open(crawled):
    lock, open_now, most = threading.Lock(), [], []
    together = threading.Barrier(3, timeout=30)

    def page(_):
        with lock:
            open_now.append(1)
            most.append(len(open_now))
        together.wait()
        with lock:
            open_now.pop()
        return html("leaf")

    crawled({**dict.fromkeys(fan(9), page), "/": fan(9)["/"]}, connections=3)
    assert max(most) == 3


@pytest.mark.parametrize(
    ("delay", "rules"),
    [(0.1, ""), (0.01, "User-agent: *\nCrawl-delay: 0.1")],
    ids=["own", "robots"],
)
def test_the_delay_holds_across_turns(crawled, settings, delay, rules):
    settings.TURN_SECONDS = 0.25
    requests = crawled({**fan(8), "/robots.txt": robots(rules)}, delay=delay).site.requests
    assert len(requests) == 10
    assert spread(requests) > 0.8


def test_the_slowest_job_on_a_host_sets_the_pace_for_all(db, serve_site):
    site = serve_site(fan(4))
    quick, slow = Crawler(site), Crawler(site, delay=0.1)
    quick.start()
    slow.start()
    quick.fetch_until(lambda: False)
    assert (quick.job.indexed, slow.job.indexed) == (5, 0)
    assert spread(site.requests) > 0.4


def test_retry_after_is_waited_for(crawled):
    answers = iter([error(429, Retry_After="1"), html("home")])
    crawler = crawled({"/": lambda _: next(answers)})
    assert counts(crawler.first) == {"added": 1}
    (refused, retried), *_ = pairwise(crawler.site.requests[1:])
    assert retried.at - refused.at >= 1


def test_a_retry_after_beyond_all_patience_ends_the_crawl(crawled):
    crawler = crawled({"/": error(503, Retry_After="86400")})
    assert crawler.site.asked() == ["/"]
    assert "asks not to be called before" in crawler.first.all_problems[0]


@pytest.mark.parametrize("answer", [error(404), error(401), moved("/robots.txt")])
def test_a_robots_txt_that_is_not_there_allows_all(crawled, answer):
    assert crawled({"/": html("home"), "/robots.txt": answer}).index() == {"/"}


def test_robots_txt_is_followed_through_a_redirect_unless_ignored(crawled):
    pages = {**chain(2), "/robots.txt": moved("/r"), "/r": robots("User-agent: *\nDisallow: /1")}
    assert crawled(pages).index() == {"/"}
    assert crawled(pages, obey_robots_txt=False).index() == {"/", "/1"}


def test_the_user_agent_and_contact_are_sent(crawled):
    crawler = crawled(chain(1), user_agent="Bot/2", contact="help@a.test")
    assert {r.headers["User-Agent"] for r in crawler.site.requests} == {"Bot/2 (+help@a.test)"}


def test_a_shorter_delay_ends_the_wait_for_the_longer(crawler_of):
    crawler = crawler_of(chain(2), delay=600)
    crawler.start()
    crawler.fetch_until(lambda: False)
    assert crawler.job.queues.get().waits_for == f"the pace of {crawler.site.origin}"
    crawler.edit(delay=0)
    assert crawler.crawl().added == 2


def test_jobs_take_turns_on_a_host_that_is_let_go_between_requests(db, serve_site):
    site = serve_site(chain(9))
    crawlers = [Crawler(site, delay=600, obey_robots_txt=False) for _ in range(2)]
    for crawler in crawlers:
        crawler.start()
    for _ in range(4):
        Host.objects.update(last_request_at=None)
        HostQueue.objects.update(due_at=timezone.now())
        run_turn(go_on=within(60))
    assert [crawler.job.indexed for crawler in crawlers] == [2, 2]


def test_no_request_sits_out_a_long_retry_after_inside_a_turn(crawled):
    refused = threading.Event()

    def refuse(_):
        refused.set()
        return error(503, Retry_After="86400")

    def redirect_later(_):
        refused.wait(30)
        return moved("/1?gclid=1")

    crawl = crawled({**fan(2), "/1": redirect_later, "/1?gclid=1": moved("/1"), "/2": refuse}).first
    assert counts(crawl) == {"added": 1, "failed": 2}


def test_jobs_share_a_host_by_priority_and_none_starves(db, serve_site):
    site, agents = serve_site(fan(60)), {"high": 9, "low": 1}
    for agent, priority in agents.items():
        Crawler(
            site, starts=list(fan(60)), user_agent=agent, priority=priority, connections=1
        ).start()
    run_turn(go_on=within(60))
    first = [request.headers["User-Agent"] for request in site.requests[2:52]]
    assert 4 <= first.count("low") <= 6
