"""A page's own requests keep the host's pace, its connections, its quotas and the size limit."""

import threading
import time

import pytest

from tests.crawler import counts, set_quotas
from tests.rendering.apps import application, data, shell
from tests.site import Answer

pytestmark = pytest.mark.slow

# It gives up after a second, as many scripts do, which the pace must not cause.
BURST = shell("""
    setTimeout(() => app.firstChild || app.append("Timed out"), 1000);
    Promise.all([0, 1, 2, 3, 4, 5].map(n => fetch("/part" + n).then(r => r.text())))
      .then(parts => app.firstChild || app.append(parts.join("")))""")


def test_the_pace_holds_and_uses_up_none_of_the_page_s_time(crawled):
    crawler = crawled({"/": BURST, "*": lambda request: Answer(request.path[-1])}, delay=0.3)
    assert crawler.text("/") == "012345"
    assert crawler.site.closest() > 0.29


def test_a_page_opens_no_more_connections_than_the_host_allows(crawled):
    room, crowded = threading.Semaphore(2), []

    def slow(request):
        if not room.acquire(blocking=False):
            crowded.append(request.path)
            return Answer("!")
        time.sleep(0.1)
        room.release()
        return Answer(request.path[-1])

    crawler = crawled({"/": BURST, "*": slow}, connections=2)
    assert (crawler.text("/"), crowded) == ("012345", [])


@pytest.mark.parametrize(("quota", "pages"), [(6, 6), (2, 0)])  # a page takes three requests
def test_scripts_and_data_are_charged_and_wait_for_the_quota(crawler_of, clock, quota, pages):
    crawler = crawler_of(application(**{f"p{n}": f"Page {n}" for n in range(pages)}), start="/home")
    set_quotas(f"{crawler.site.origin}#{quota}")
    crawl, hours = crawler.start(), []
    while not crawl.ended_at and len(hours) < 8:
        crawler.site.requests.clear()
        for _ in range(3):  # retries wait
            crawler.work()
            clock.skip(seconds=5)
        hours.append(len(crawler.site.asked()))
        clock.skip(minutes=62)
        crawl.refresh_from_db()
    assert max(hours) <= quota
    assert counts(crawl) == {"added": 1 + pages}


def test_data_and_the_rendered_page_obey_the_size_limit(crawled, limit):
    limit(body_mb=0.05)
    pages = application(big="x" * 60_000) | {"/grows": shell('app.append("x ".repeat(40000))')}
    crawler = crawled(pages | {"/data/home.json": data("Home", "/big", "/grows")}, start="/home")
    assert crawler.index() == {"/home"}
    assert all("CRAWLADMIN_MAX_BODY_MB" in crawler.reason(path) for path in ("/big", "/grows"))
