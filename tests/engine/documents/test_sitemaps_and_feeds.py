from datetime import UTC, datetime, timedelta
from ipaddress import ip_network

import pytest
from django.utils import timezone

from jobs.store import documents
from tests.crawler import counts
from tests.site import Answer, error, feed, html, moved, own_page, robots, sitemap, sitemap_index

pytestmark = pytest.mark.slow

DAY = timedelta(days=1)
PAGES = {"/": html("home"), "*": own_page}


def naming(*sitemaps):
    return robots("".join(f"Sitemap: {address}\n" for address in sitemaps))


def test_sitemaps_in_robots_txt_come_and_go_though_the_start_page_is_unchanged(crawled, clock):
    crawler = crawled({**PAGES, "/map": sitemap("/hidden")})
    clock.skip(hours=25)
    assert counts(crawler.crawl({"/robots.txt": naming("/map")})) == {"added": 1, "unchanged": 1}
    assert crawler.reason("/map") == "It is a sitemap of 1 entry."

    clock.skip(hours=25)
    assert crawler.crawl({"/robots.txt": error(500)}).removed == 0

    crawler.crawl({"/robots.txt": naming()})
    assert crawler.index() == {"/"}


def test_sitemaps_in_robots_txt_are_not_read_under_a_depth_limit(crawled):
    crawler = crawled({**PAGES, "/robots.txt": naming("/map"), "/map": sitemap("/a")}, max_depth=5)
    assert crawler.site.asked() == ["/"]
    crawler.edit(max_depth=None)
    crawler.crawl()
    assert crawler.index() == {"/", "/a"}
    crawler.edit(max_depth=5)
    crawler.crawl()
    assert crawler.index() == {"/"}


def test_a_sitemap_outside_the_folder_is_read_and_its_entries_are_judged(crawled):
    pages = {"/robots.txt": naming("/map"), "/map": moved("/index"), "/docs/": html("docs", "/map")}
    pages |= {"/index": sitemap_index("/part.xml.gz"), "/part.xml.gz": sitemap("/docs/a", "/other")}
    crawler = crawled({**PAGES, **pages}, start="/docs/", crawl_setting="folder")
    assert crawler.index() == {"/docs/", "/docs/a"}


def test_a_sitemap_index_costs_no_hop(crawled):
    pages = {"/index": sitemap_index("/part"), "/part": sitemap("/a"), "/a": html("a", "/b")}
    assert crawled({**PAGES, **pages}, start="/index", max_depth=1).index() == {"/a"}


@pytest.mark.parametrize(
    "broken",
    [
        Answer("<urlset><url><lo", headers={"Content-Type": "text/xml"}),
        html("Down for maintenance"),
        Answer("", headers={"Content-Type": "text/xml"}),
    ],
)
def test_a_sitemap_that_cannot_be_read_removes_nothing_and_a_dropped_entry_goes(crawled, broken):
    crawler = crawled({**PAGES, "/map": sitemap("/a", "/b")}, start="/map")
    assert counts(crawler.crawl({"/map": broken})) == {"unchanged": 2, "failed": 1}
    crawler.crawl({"/map": sitemap("/a")})
    assert crawler.index() == {"/a"}


def test_trusted_dates_spare_requests_until_one_moves_or_is_dropped(crawled):
    old, new = "2024-01-01", "2024-02-01"
    entries = [("/a", old), ("/b", old), ("/c", old)]
    crawler = crawled({**PAGES, "/map": sitemap(*entries)}, start="/map", trust_dates=True)
    assert counts(crawler.crawl()) == {"unchanged": 3}
    assert crawler.site.asked() == ["/map"]

    changes = {"/map": sitemap(("/a", new), "/b", ("/c", old)), "/a": html("edited")}

    assert counts(crawler.crawl(changes)) == {"changed": 1, "unchanged": 2}
    assert sorted(crawler.site.asked()) == ["/a", "/b", "/map"]


def test_a_newer_date_makes_a_document_due_at_once(continuous):
    pages = {**PAGES, "/map": sitemap(("/a", "2024-01-01"), ("/b", "2024-01-01"))}
    crawler = continuous(pages, start="/map", min_interval=5 * DAY)
    changes = {"/map": sitemap(("/a", "2024-01-02"), ("/b", "2023-01-01"))}
    assert crawler.after(changes, hours=1) == ["/a", "/map"]


def test_a_source_that_starts_at_a_feed_indexes_its_items_on_any_host_and_no_more(
    crawled, serve_site, settings
):
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.0/8")]
    other = serve_site({"/story": html("story", "/more"), "*": html("more")})
    pages = {"/feed": feed("/own", "/short"), "/own": html("own", "/archive")}
    crawler = crawled({**PAGES, **pages, "/short": moved(f"{other.origin}/story")}, start="/feed")
    assert crawler.index() == {"/own", f"{other.origin}/story"}
    assert "/archive" not in crawler.site.asked()
    assert crawler.job.source.crawl_setting == "feed"


def test_a_feeds_item_on_a_private_host_is_refused(crawled, serve_site):
    other = serve_site(PAGES)
    crawler = crawled({"/feed": feed(f"{other.origin}/")}, start="/feed")
    assert (other.requests, crawler.index()) == ([], set())


def test_a_site_that_also_starts_at_a_feed_keeps_its_setting(crawled):
    pages = {"/": html("home", "/a"), "/a": html("a", "/b"), "/feed": feed("/item")}
    assert crawled({**PAGES, **pages}, starts=["/feed", "/"]).index() == {"/", "/a", "/b", "/item"}


def test_an_item_that_scrolls_off_stays_until_its_page_is_gone(crawled):
    crawler = crawled({**PAGES, "/feed": feed("/1", "/2")}, start="/feed")
    crawler.crawl({"/feed": feed("/3")}, full=True)
    assert crawler.index() == {"/1", "/2", "/3"}
    crawler.crawl({"/1": error(404)})
    assert crawler.index() == {"/2", "/3"}
    crawler.crawl()
    assert "/1" not in crawler.site.asked()


def test_an_item_expires_by_its_own_date_and_stays_out_though_still_listed(continuous):
    now = timezone.now()
    items = feed(("/old", now - 9 * DAY), ("/recent", now - 2 * DAY), "/undated")
    crawler = continuous({**PAGES, "/feed": items}, start="/feed", expiry=3 * DAY)
    assert crawler.index() == {"/recent", "/undated"}
    assert crawler.reason("/old") == "It expired 3 d after its date in the feed."

    crawler.after(hours=30)
    assert crawler.index() == {"/undated"}
    crawler.start(full=True)
    assert crawler.after() == ["/feed", "/undated"]

    crawler.edit(expiry=5 * DAY)
    crawler.after()
    assert crawler.index() == {"/recent", "/undated"}


@pytest.mark.parametrize(("ttl", "minutes"), [("1", 15), ("600", 600)])
def test_a_feeds_ttl_is_both_bounds_of_its_next_check(continuous, ttl, minutes):
    crawler = continuous({"/": html("home", "/feed"), "/feed": feed(ttl=ttl)})
    document = crawler.document("/feed")
    assert document.next_check_at - document.checked_at == timedelta(minutes=minutes)


def test_a_sitemap_that_redirects_to_a_maintenance_page_removes_nothing(crawled):
    crawler = crawled({**PAGES, "/map": sitemap("/a", "/b")}, start="/map")
    crawler.crawl({"/map": moved("/maintenance")})
    assert crawler.index() == {"/a", "/b"}


def test_a_start_page_that_fails_at_first_does_not_make_a_feed_source(crawled):
    crawler = crawled(
        {**PAGES, "/": error(404), "/x": error(500), "/f": feed("/1")}, starts=["/x", "/f"]
    )
    assert crawler.job.source.crawl_setting == "server"


def test_a_feed_source_leaves_its_sites_sitemaps_alone_even_if_robots_txt_names_it(crawled):
    pages = {"/robots.txt": naming("/map", "/feed"), "/map": sitemap("/a"), "/feed": feed("/1")}
    assert crawled({**PAGES, **pages, "/1": html("1", "/2")}, start="/feed").index() == {"/1"}


def test_an_item_that_redirects_expires_and_one_with_a_corrected_date_returns(continuous):
    now = timezone.now()
    pages = {
        **PAGES,
        "/feed": feed(("/short", now), ("/typo", now - 400 * DAY)),
        "/short": moved("/long"),
    }
    crawler = continuous(pages, start="/feed", expiry=3 * DAY)
    assert crawler.index() == {"/long"}
    crawler.after({"/feed": feed(("/short", now), ("/typo", now + 3 * DAY))}, days=4)
    assert crawler.index() == {"/typo"}


def dates(crawler, *paths):
    texts = documents.read_texts([crawler.document(path).pk for path in paths])
    return [texts[crawler.document(path).pk].properties.get("date") for path in paths]


MARCH = datetime(2024, 3, 19, 10, tzinfo=UTC)


def test_an_item_s_date_dates_a_page_that_has_none_and_a_recheck_is_no_change(crawled):
    own = Answer("<meta name=date content=2020-01-02><p>own")
    items = feed(("/a", MARCH), ("/own", MARCH), "/undated", ("/short", MARCH))
    pages = {"/feed": items, "/own": own, "/short": moved("/long")}
    pages |= {path: html(path) for path in ("/a", "/undated", "/long")}
    crawler = crawled(pages, start="/feed")
    given = "2024-03-19T10:00:00Z"
    assert dates(crawler, "/a", "/own", "/undated", "/long") == [given, "2020-01-02", None, given]
    assert counts(crawler.crawl(full=True)) == {"unchanged": 4}


def test_a_date_that_is_new_or_corrected_reaches_a_page_that_has_not_changed(crawled):
    crawler = crawled({**PAGES, "/feed": feed("/a")}, start="/feed")
    for moment in (MARCH, MARCH + DAY, MARCH - DAY):
        crawler.crawl({"/feed": feed(("/a", moment))})
        assert dates(crawler, "/a") == [f"{moment.date()}T10:00:00Z"]


def test_a_date_that_keeps_moving_changes_nothing(crawled):
    now = timezone.now()
    pages = {"/a": html("a"), "/b": html("b"), "/other": feed(("/b", MARCH + DAY))}
    pages["/feed"] = feed(("/a", now - timedelta(minutes=5)), ("/b", MARCH))
    crawler = crawled(pages, starts=["/feed", "/other"])
    crawl = crawler.crawl({"/feed": feed(("/a", now), ("/b", MARCH))}, full=True)
    assert counts(crawl) == {"unchanged": 2}
    assert dates(crawler, "/b") == ["2024-03-19T10:00:00Z"]
