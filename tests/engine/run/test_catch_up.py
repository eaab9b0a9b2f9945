"""A crawl that runs long applies its removals, and checks again what it knew."""

import pytest

from jobs.models import Crawl
from tests.site import article, error, library


def endless(request):
    number = int(request.path.removeprefix("/more/"))
    return article(number, f"/more/{number + 1}")


@pytest.fixture
def long_crawl(crawled, clock):
    """Changes a library, which also gains an endless chain, and crawls it for a while."""

    def run(changes):
        pages = library(8) | {"/robots.txt": error(404)}
        crawler = crawled(pages)
        home = article(0, *(f"/{n}" for n in range(1, 9)), "/more/100")
        crawler.site.pages.update({"/": home, "*": endless} | changes)

        def go_on(seconds=0):
            Crawl.objects.filter(ending="").update(busy_seconds=seconds)
            wanted = len(crawler.site.requests) + 12
            crawler.fetch_until(lambda: len(crawler.site.requests) >= wanted)
            crawler.settle()
            assert crawler.job.crawl

        crawler.go_on = go_on
        crawler.start()
        go_on()
        go_on(seconds=60)
        return crawler

    return run


def test_what_is_gone_leaves_before_the_end(long_crawl):
    crawler = long_crawl({"/1": error(404), "/2": error(500)})
    assert ("/1" in crawler.index(), "/2" in crawler.index()) == (False, True)
    assert crawler.job.crawl.removed == 1


@pytest.mark.slow
def test_the_brake_holds_meanwhile_too(long_crawl):
    crawler = long_crawl({f"/{n}": error(404) for n in range(1, 9)})
    assert (crawler.job.crawl.held, crawler.job.crawl.removed) == (8, 0)


@pytest.mark.slow
def test_after_minutes_it_notices_what_has_gone_since_it_began(long_crawl, clock):
    crawler = long_crawl({})
    crawler.site.pages["/2"] = error(404)
    clock.skip(minutes=3)
    for seconds in (180, 240, 320):
        crawler.go_on(seconds)
    assert "/2" not in crawler.index()


@pytest.mark.slow
def test_a_crawl_whose_end_is_in_sight_checks_nothing_again(crawler_of, clock):
    crawler = crawler_of(library(150))
    crawler.start()
    crawler.fetch_until(lambda: crawler.job.known > 1)
    clock.skip(minutes=3)
    Crawl.objects.update(busy_seconds=180)
    crawler.fetch_until(lambda: crawler.job.crawl.caught_up_after)
    crawler.work()
    assert (crawler.site.asked().count("/"), len(crawler.index())) == (1, 151)


@pytest.mark.slow
def test_after_a_day_it_checks_again_what_it_read_at_first(long_crawl, clock):
    crawler = long_crawl({})
    crawler.site.pages["/3"] = article(33)
    before = crawler.text("/3")
    clock.skip(days=2)
    for _ in range(3):
        crawler.go_on(seconds=2 * 86_400)
    assert crawler.text("/3") != before
