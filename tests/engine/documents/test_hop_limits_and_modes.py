from ipaddress import ip_network

import pytest

from jobs.config.source_validation import validate
from jobs.config.values import Invalid
from jobs.models import Link
from tests.crawler import all_links
from tests.site import chain, error, html, moved


@pytest.fixture
def loopback_is_public(settings):
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.0/8")]


def test_a_new_shortcut_admits_descendants_without_downloading_their_parents(crawled):
    crawler = crawled(chain(6), max_depth=3)
    assert crawler.reason("/4") == "Its page depth is 4, and the limit is 3."
    crawler.crawl({"/": html("page 0", "/1", "/3")})
    assert crawler.site.asked(200) == ["/", "/4", "/5"]
    assert crawler.document("/5").depth == 3


def test_a_limit_takes_effect_on_a_running_crawl(crawler_of):
    crawler = crawler_of(chain(8), max_depth=2)
    crawl = crawler.start()
    crawler.fetch_until(lambda: crawler.job.indexed >= 2)
    crawler.edit(max_depth=4)
    assert crawler.crawl().pk == crawl.pk
    assert crawler.index() == set(chain(5))


def test_redirect_hops_count_over_the_whole_path(crawled):
    pages = {"/": moved("/a"), "/a": html("a", "/b"), "/b": moved("/c"), "/c": html("c")}
    crawler = crawled(pages, max_redirects=1)
    assert crawler.index() == {"/a"}
    assert crawler.reason("/c") == "Its redirect hops are 2, and the limit is 1."


def test_server_hops(crawled, serve_site, loopback_is_public):
    far = serve_site({"/": html("far")})
    near = serve_site({"/": html("near", "/a"), "/a": html("a", far.origin)})
    crawler = crawled({"/": html("home", near.origin)}, crawl_setting="custom", max_server_hops=1)
    assert crawler.index() == {"/", f"{near.origin}/", f"{near.origin}/a"}
    assert far.requests == []


def test_an_include_rule_adds_a_server_but_lifts_no_limit(crawled, serve_site):
    other = serve_site(chain(3))
    crawler = crawled(
        {"/": html("home", other.origin)}, max_depth=2, rules=[("include", other.origin)]
    )
    assert crawler.index() == {"/", f"{other.origin}/", f"{other.origin}/1"}


def test_documents_do_not_hold_each_other_in_scope(crawled):
    """/x meets the depth limit by way of /y, which meets the redirect limit by way of /x."""
    pages = {"/": html("home", "/a", "/r"), "/a": html("a", "/x"), "/x": html("x", "/y")}
    pages |= {"/r": moved("/y"), "/y": moved("/x")}
    crawler = crawled(pages, max_depth=2, max_redirects=0)
    assert crawler.document("/x").distances == (1, 0, 0)
    crawler.crawl({"/a": html("a")})
    assert crawler.index() == {"/", "/a"}


def test_keep_for_now_remembers_what_accurate_will_remove(crawled):
    crawler = crawled(chain(3), hop_mode="keep_for_now")
    assert crawler.crawl({"/": html("page 0")}).removed == 0
    crawler.edit(hop_mode="accurate")
    crawl = crawler.crawl()
    assert (crawl.kind, crawler.site.asked(200), crawler.index()) == ("incremental", [], {"/"})


def test_leaving_keep_forever_needs_a_full_crawl(crawled):
    crawler = crawled(chain(3), hop_mode="keep_forever")
    crawler.crawl({"/": html("page 0")})
    assert not Link.objects.exclude(lost_at=None).exists()
    crawler.edit(hop_mode="accurate")
    crawler.settle()
    assert len(crawler.index()) == 3
    assert crawler.crawl().cause == "lost links are no longer kept forever"
    assert crawler.index() == {"/"}


def test_a_crawl_without_stored_links_finds_everything_and_removes_what_is_gone(crawled):
    crawler = crawled(chain(3))
    crawler.edit(hop_mode="keep_forever", store_links=False)
    crawler.crawl({**chain(5), "/1": error(404)})
    assert (crawler.index(), all_links("id")) == ({"/", "/2", "/3", "/4"}, [])


def test_storing_links_again_removes_nothing_while_a_pages_links_are_unknown(crawled):
    crawler = crawled(chain(4), hop_mode="keep_forever", store_links=False)
    crawler.edit(hop_mode="accurate", store_links=True)
    crawl = crawler.crawl({"/1": error(500), "/2": html("page 2")})
    assert crawl.removed == 0
    assert f"until {crawler.address('/1')} has been read" in crawl.all_problems[0]
    crawler.crawl({"/1": chain(4)["/1"]})
    assert crawler.index() == {"/", "/1", "/2"}


@pytest.mark.parametrize(
    "fields", [{"hop_mode": "accurate"}, {"hop_mode": "keep_forever", "max_depth": 2}]
)
def test_links_must_be_stored_for_limits_and_for_removal(crawler_of, fields):
    with pytest.raises(Invalid, match="only with “keep forever”"):
        validate(crawler_of({}).source, {"store_links": False, **fields})
