import pytest

from jobs.models import Delivery, Document, DocumentText, LogEntry
from tests.crawler import all_links, counts
from tests.site import Answer, chain, error, html, robots


def versions():
    return dict(Delivery.objects.values_list("document__address", "version"))


def test_the_first_crawl_is_full_and_the_next_downloads_and_sends_nothing(crawled):
    crawler = crawled(chain(3))
    assert (crawler.first.kind, counts(crawler.first)) == ("full", {"added": 3})
    sent = versions()
    crawl = crawler.crawl()
    assert (crawl.kind, counts(crawl)) == ("incremental", {"unchanged": 3})
    assert (crawler.site.asked(200), versions()) == ([], sent)
    assert "/robots.txt" not in [request.path for request in crawler.site.requests]


def test_a_full_crawl_downloads_and_sends_everything(crawled):
    crawler = crawled(chain(3))
    sent = versions()
    crawl = crawler.crawl(full=True)
    assert counts(crawl) == {"unchanged": 3}
    assert len(crawler.site.asked(200)) == 3
    assert [version > sent[key] for key, version in versions().items()] == [True] * 3
    assert crawler.site.requests[0].path == "/robots.txt"


def test_changes_below_unchanged_pages_are_found_and_logged(crawled):
    crawler = crawled(chain(4))
    crawl = crawler.crawl(
        {"/2": html("revised", "/3", "/new"), "/new": html("new"), "/3": error(410)}
    )
    assert counts(crawl) == {"added": 1, "changed": 1, "unchanged": 2, "removed": 1}
    assert crawler.index() == {"/", "/1", "/2", "/new"}
    assert crawler.text("/2") == "This is revised."
    removal = LogEntry.objects.get(crawl=crawl, outcome="removed")
    assert (removal.address, removal.reason) == (
        crawler.address("/3"),
        "The server answered 410 Gone.",
    )


def test_new_links_are_followed_though_the_text_is_unchanged(crawled):
    crawler = crawled({"/": html("home"), "/a": html("a")})
    assert counts(crawler.crawl({"/": html("home", "/a")})) == {"added": 1, "unchanged": 1}


def test_last_modified_serves_as_a_validator(crawled):
    date = "Thu, 01 Jan 2026 00:00:00 GMT"

    def page(request):
        unchanged = request.headers["If-Modified-Since"] == date
        return Answer(status=304) if unchanged else html("home", ETag="", Last_Modified=date)

    crawler = crawled({"/": page})
    assert counts(crawler.crawl()) == {"unchanged": 1}
    assert crawler.site.asked(304) == ["/"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"/1": error(404)}, "404 Not Found"),
        ({"/1": html("page 1", head="<meta name=robots content=noindex>")}, "noindex"),
        ({"/1": html("page 1", X_Robots_Tag="noindex")}, "noindex"),
        ({"/robots.txt": robots("User-agent: crawladmin\nDisallow: /1")}, "robots.txt"),
    ],
)
def test_evidence_removes_a_document_with_its_text_until_it_returns(crawled, change, reason):
    crawler = crawled(chain(2))
    assert counts(crawler.crawl(change, full=True)) == {"unchanged": 1, "removed": 1}
    assert crawler.index() == {"/"}
    assert reason in crawler.reason("/1")
    assert DocumentText.objects.count() == 1
    assert crawler.crawl({**chain(2), "/robots.txt": error(404)}, full=True).added == 1
    assert crawler.text("/1") == "This is page 1."


def test_what_nothing_links_to_is_removed_and_forgotten(crawled):
    crawler = crawled({**chain(4), "/3": html("page 3", "/2", "http://elsewhere.test/")})
    assert counts(crawler.crawl({"/1": html("page 1")})) == {"unchanged": 2, "removed": 2}
    assert (Document.objects.count(), crawler.job.known, len(all_links("id"))) == (2, 2, 1)


def test_a_link_that_moves_to_another_page_removes_nothing(crawled):
    crawler = crawled({"/": html("home", "/a", "/b"), "/a": html("a"), "/b": html("b")})
    assert counts(crawler.crawl({"/": html("home", "/a"), "/a": html("a", "/b")})) == {
        "unchanged": 3
    }


def test_spellings_of_one_address_are_one_document(crawled):
    links = ["/a?utm_source=mail", "/%61", "/a#top", "/a"]
    crawler = crawled({"/": html("home", *links), "*": html("a")})
    assert crawler.site.asked() == ["/", "/a"]


def test_a_page_that_fails_during_a_full_crawl_is_downloaded_by_the_next(crawled):
    marked = Answer("<p>old <span class=ad>buy</span>")
    crawler = crawled({"/": html("home", "/a"), "/a": marked})
    crawler.edit(ignore_selector=".ad")
    assert crawler.crawl({"/a": error(500)}).cause == "selectors changed"
    assert crawler.crawl({"/a": marked}).kind == "incremental"
    assert (crawler.site.asked(200), crawler.text("/a")) == (["/a"], "old")


def test_the_sites_dates_are_trusted_only_when_asked(crawled):
    crawler = crawled({"/": html("home", "/a"), "/a": html("a", Cache_Control="max-age=999")})
    crawler.crawl()
    assert "/a" in crawler.site.asked()
    crawler.edit(trust_dates=True)
    assert counts(crawler.crawl()) == {"unchanged": 2}
    assert crawler.site.asked() == ["/"]
    crawler.crawl(full=True)
    assert "/a" in crawler.site.asked()
