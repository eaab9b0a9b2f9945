"""Whatever a site does, the crawl ends and says what it was."""

import gzip
import itertools
import ssl
import time

import brotli
import pytest
import trustme

from jobs.engine.fetch import checkpoint
from tests.crawler import Crawler, counts
from tests.installation import free_port
from tests.site import Answer, article, error, fan, html, moved, robots

pytestmark = pytest.mark.slow

BOMB = b" " * 20_000_000


def drip():
    for _ in range(100):
        yield b"x"
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("pages", "said"),
    [
        ({"/": error(404)}, "404 Not Found"),
        ({"/": error(401)}, "needs a login"),
        ({"/": moved("/in"), "/in": Answer("<input type=password>")}, "It is a login page."),
        ({"/": moved("https://id.test/oauth2/authorize")}, "looks like a login page"),
        ({"/": moved("https://new.test/")}, "add this start address: https://new.test/"),
        ({"/": Answer("<div id=root></div><script src=app.js></script>")}, "app.js failed"),
        ({"/robots.txt": robots("User-agent: *\nDisallow: /")}, "robots.txt forbids"),
        ({"/robots.txt": error(500)}, "robots.txt answered 500"),
        ({"/": Answer(status=0)}, "closed the connection"),
    ],
)
def test_an_unreadable_start_address_is_explained(crawled, pages, said):
    crawl = crawled(pages).first
    assert (crawl.ending, crawl.added) == ("unreadable", 0)
    assert [said in problem for problem in crawl.all_problems] == [True]


def test_an_unreachable_start_address_ends_even_a_patient_crawl(crawler_of):
    crawler = crawler_of({}, start=f"http://127.0.0.1:{free_port()}/")
    crawler.start()
    crawler.fetch_until(lambda: False)
    crawler.settle()
    assert "is unreachable: it refused the connection" in crawler.job.last_crawl.all_problems[0]


def test_a_bad_certificate_is_named(db, serve_site):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    crawl = Crawler(serve_site({"/": html("home")}, tls=context)).crawl()
    assert "certificate of https://127.0.0.1" in crawl.all_problems[0]
    assert "is not trusted" in crawl.all_problems[0]


def test_one_readable_start_address_is_enough(crawled):
    crawl = crawled({"/": html("home")}, starts=["/", "/typo"]).first
    assert (crawl.ending, len(crawl.all_problems)) == ("finished", 1)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer(lambda: itertools.repeat(b"x" * 65536, 10_000)), "CRAWLADMIN_MAX_BODY_MB"),
        (
            Answer(gzip.compress(BOMB), headers={"Content-Encoding": "gzip"}),
            "CRAWLADMIN_MAX_BODY_MB",
        ),
        (
            Answer(brotli.compress(BOMB, quality=1), headers={"Content-Encoding": "br"}),
            "MAX_BODY_MB",
        ),
        (Answer(drip), "CRAWLADMIN_MAX_FETCH_SECONDS"),
        (Answer(b"not gzip", headers={"Content-Encoding": "gzip"}), "could not be decoded"),
        (Answer(lambda: [b"<p>half"], headers={"Content-Length": "99"}), "broke off"),
        (Answer(b"\x89PNG\r\n"), "binary file"),
        (Answer(status=302), "without a web address"),
        (moved("file:///etc/passwd"), "without a web address"),
        (error(599), "answered 599"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_fails_alone(crawled, limit, answer, reason):
    limit(body_mb=1, fetch_seconds=2)
    crawler = crawled({**fan(2), "/1": answer})
    assert counts(crawler.first) == {"added": 2, "failed": 1}
    assert reason in crawler.reason("/1")


def test_odd_headers_do_no_harm(crawled):
    headers = {"ETag": "\xff\xfe", "Set-Cookie": "a=\xff; b", "X-Long": "x" * 30_000}
    crawler = crawled({"/": Answer("<p>fine", headers=headers)})
    assert counts(crawler.crawl()) == {"unchanged": 1}


def test_a_trap_is_skipped_and_reported(crawled):
    crawler = crawled({"*": lambda request: article(len(request.path), "more/")})
    assert len(crawler.index()) == 4
    assert "Suspected trap" in crawler.reason("/more/more/more/more/")


def test_a_document_that_cannot_be_saved_does_not_stop_its_batch(crawled, monkeypatch):
    save_results = checkpoint.save_results

    def choke(work, results, *more):
        if any(getattr(result, "address", "").endswith("/2") for result in results.values()):
            raise ValueError
        save_results(work, results, *more)

    monkeypatch.setattr(checkpoint, "save_results", choke)
    crawler = crawled(fan(3))
    assert crawler.index() == {"/", "/1", "/3"}
    assert "could not be saved" in crawler.reason("/2")


def test_the_limit_on_documents_is_named_and_can_be_raised(crawled, limit):
    limit(documents=3)
    crawler = crawled(fan(5))
    assert len(crawler.index()) == 3
    assert "CRAWLADMIN_MAX_DOCUMENTS" in crawler.first.all_problems[0]
    limit(documents=10)
    assert crawler.crawl().added == 3


def test_links_past_the_limit_for_a_page_are_not_taken_as_lost(crawled, limit):
    crawler = crawled(fan(5))
    limit(links_per_page=2)
    assert crawler.crawl(full=True).removed == 0
    assert "CRAWLADMIN_MAX_LINKS_PER_PAGE" in crawler.reason("/")
