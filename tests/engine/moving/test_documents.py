"""After a move, a job knows what a fresh crawl of the new place would."""

import shutil
from types import SimpleNamespace

import pytest
from django.utils import timezone

from jobs.engine.fetch.fetch_worker import open_turn
from jobs.engine.lifecycle import check_now
from jobs.engine.run import advance
from jobs.models import Delivery, Document, LogEntry
from jobs.policy.access.identities import Reader
from jobs.policy.access.rules import REFUSED
from jobs.store.trimming import Trimming
from tests.crawler import Crawler, counts
from tests.engine.moving.conftest import (
    assert_nothing_comes_or_goes,
    begin_move,
    fresh,
    handbook,
    ids,
    move,
    page,
    picture,
    redirects,
)
from tests.site import error, robots, sitemap

pytestmark = pytest.mark.slow

HISTORY = ("pk", "first_checked_at", "versions", "recent_checks", "depth", "content__text")


def test_to_another_server(crawled, serve_site):
    crawler, there = crawled(handbook()), serve_site(handbook())
    crawler.edit(rules=[("exclude", crawler.address("/private/"))])
    crawler.crawl({"/d": page(60)})
    there.pages["/d"] = page(60)
    rows = Document.objects.filter(job=crawler.job_id).order_by("pk")
    before, keys = list(rows.values_list(*HISTORY)), ids(crawler)
    crawler.site.requests.clear()
    move(crawler, "/", there.origin)
    assert (list(rows.values_list(*HISTORY)), ids(crawler)) == (before, keys)
    assert not (there.requests or crawler.site.requests or crawler.job.full_crawl_cause)
    expected = fresh(there, rules=[("exclude", f"{there.origin}/private/")])
    assert picture(crawler) == expected
    assert [count.host.origin for count in crawler.job.host_counts.all()] == [there.origin]

    sent = set(Delivery.objects.values_list("key", "version"))
    assert_nothing_comes_or_goes(crawler)
    assert (picture(crawler), crawler.site.requests) == (expected, [])
    assert set(Delivery.objects.values_list("key", "version")) == sent


@pytest.mark.parametrize(
    ("old", "new", "was_followed"), [("", "/v2", False), ("", "/v2", True), ("/docs", "", True)]
)
def test_to_another_folder(crawled, old, new, was_followed):
    crawler = crawled(pages := handbook(old), start=f"{old}/")
    crawler.site.pages = redirects(pages, old, new) | handbook(new)
    if was_followed:
        crawler.crawl()
    first_checked_at = crawler.document(f"{old}/d").first_checked_at
    move(crawler, f"{old}/", f"{new}/")
    assert len(crawler.index()) == len(ids(crawler)) == 9
    assert crawler.document(f"{new}/d").first_checked_at == first_checked_at
    assert crawler.document(f"{new}/a/1/2").distances == (3, 0, 0)
    assert not Document.objects.filter(held=True)
    assert_nothing_comes_or_goes(crawler)
    assert picture(crawler) == fresh(crawler.site, f"{new}/")


@pytest.mark.parametrize("status", [301, 404])
def test_after_a_crawl_has_met_the_empty_old_place(crawled, serve_site, status):
    crawler, there = crawled(pages := handbook()), serve_site(handbook())
    keys = ids(crawler)
    crawler.crawl(redirects(pages, "", there.origin, status))
    assert crawler.job.held or crawler.job.last_crawl.failed
    move(crawler, "/", there.origin)
    assert ids(crawler) == keys
    # Only a redirect led to one page, and that link is found again by the next crawl.
    assert crawler.job.held == (9 if status == 404 else 1)
    assert_nothing_comes_or_goes(crawler)
    assert picture(crawler) == fresh(there)


def test_both_places_were_crawled_and_the_removals_approved(crawled, serve_site):
    crawler, there = crawled(pages := handbook()), serve_site(handbook())
    crawler.edit(starts=["/", f"{there.origin}/"])
    crawler.crawl(redirects(pages, "", there.origin), allow_removals=True)
    keys = ids(crawler)
    move(crawler, "/", there.origin)
    assert (ids(crawler), crawler.source.start_addresses.count()) == (keys, 1)
    assert_nothing_comes_or_goes(crawler)
    assert picture(crawler) == fresh(there)


@pytest.mark.parametrize("linked", ["old", "new"])
def test_absolute_links_to_either_place(crawled, serve_site, linked):
    crawler, there = crawled(handbook()), serve_site()
    origin = (crawler.site if linked == "old" else there).origin
    there.pages = handbook(linked=origin)
    move(crawler, "/", there.origin)
    assert_nothing_comes_or_goes(crawler)
    assert crawler.site.requests == []
    assert crawler.job.known == 13


def test_the_old_folder_still_answers_and_is_still_linked(crawled):
    crawler = crawled(handbook("/d"), start="/d/")
    crawler.site.pages |= handbook("/manual", linked="/d")
    move(crawler, "/d", "/manual")
    assert_nothing_comes_or_goes(crawler)
    assert [path for path in crawler.site.asked() if path.startswith("/d/")] == []


def test_a_sitemap_that_names_the_old_place(crawled, serve_site):
    crawler, there = crawled({"/": page(0)}), serve_site()
    listed = {"/map.xml": sitemap(crawler.address("/lone")), "/lone": page(1)}
    listed["/robots.txt"] = robots(f"Sitemap: {crawler.address('/map.xml')}")
    crawler.crawl(listed, full=True)
    there.pages = crawler.site.pages
    move(crawler, "/", there.origin)
    assert_nothing_comes_or_goes(crawler)
    assert len(crawler.index()) == 2


def test_a_move_that_came_too_early_loses_nothing(crawled, serve_site):
    crawler = crawled(pages := handbook())
    there, keys = serve_site(redirects(pages, "", crawler.site.origin)), ids(crawler)
    move(crawler, "/", there.origin)
    assert (counts(crawler.crawl()).keys(), ids(crawler)) == ({"failed"}, keys)
    there.pages = pages
    assert_nothing_comes_or_goes(crawler)


def test_a_prefix_ends_at_a_slash_and_other_sources_stay(crawled):
    pages = {"/": page(0, "/docs", "/docs/a", "/docs-old/a", "/docs?x")}
    pages |= {"/docs": page(1), "/docs/a": page(2), "/docs-old/a": page(3), "/docs?x": page(4)}
    crawler = crawled(pages)
    (other := Crawler(crawler.site)).crawl()
    before = picture(other)
    found = move(crawler, "/docs", "/manual")
    assert crawler.index() == {"/", "/manual", "/manual/a", "/docs-old/a", "/manual?x"}
    assert (found.counts.indexed, found.counts.staying, picture(other)) == (3, 2, before)


def test_a_page_takes_the_place_of_one_that_moves_too(crawled):
    def nested(top):
        paths = [f"{top}{'/d' * depth}/{name}" for name in "abc" for depth in (2, 0, 1)]
        return {f"{top}/": page(0, *paths)} | {p: page(n) for n, p in enumerate(paths, 1)}

    crawler = crawled(nested("/d"), start="/d/")
    crawler.site.pages, keys = nested(""), ids(crawler)
    move(crawler, "/d/", "/")
    assert (picture(crawler), ids(crawler)) == (fresh(crawler.site), keys)
    assert_nothing_comes_or_goes(crawler)


def test_twice_and_back(crawled, serve_site):
    crawler = crawled(handbook())
    home, keys, before = crawler.site.origin, ids(crawler), picture(crawler)
    second, third = serve_site(handbook()), serve_site(handbook(linked=home))
    move(crawler, home, second.origin)
    move(crawler, second.origin, third.origin)
    assert_nothing_comes_or_goes(crawler)
    move(crawler, third.origin, home)
    assert_nothing_comes_or_goes(crawler)
    assert (ids(crawler), picture(crawler)) == (keys, before)


def test_a_new_page_at_an_old_address_gets_an_id_of_its_own(crawled):
    crawler = crawled({"/docs/": page(0, "a"), "/docs/a": page(1)}, start="/docs/")
    move(crawler, "/docs", "/manual")
    crawler.edit(starts=["/manual/", "/docs/"])
    pages = {"/manual/": page(0, "a"), "/manual/a": page(1)}
    crawler.crawl(pages | {"/docs/": page(2, "a"), "/docs/a": page(3)})
    assert crawler.index() == {"/docs/", "/docs/a", *pages}


def test_server_hops_are_counted_anew(crawled, serve_site):
    other = serve_site({"/x": page(1, "/y"), "/y": page(2)})
    settings = {"crawl_setting": "custom", "max_server_hops": 1}
    named = [("include", f"{other.origin}/")]
    crawler = crawled({"/": page(0, f"{other.origin}/x")}, rules=named, **settings)
    assert crawler.document(f"{other.origin}/y").server_hops == 1
    crawler.site.pages |= {"/": page(0, "/x")} | other.pages
    move(crawler, other.origin, "/")
    assert picture(crawler) == fresh(crawler.site, **settings)


@pytest.mark.parametrize(("is_partial", "steps"), [(False, 3), (True, 0), (True, 100)])
def test_a_turn_that_is_fetching_meanwhile(crawled, serve_site, is_partial, steps):
    crawler, there = crawled(handbook()), serve_site(handbook())
    crawler.site.pages |= {"/": page(50, "/only-at-the-old-place"), "/d": error(404)}
    if is_partial:
        check_now.check_document(crawler.document("/"), timezone.now())
    else:
        crawler.start()
    with open_turn(crawler.job_id) as turn:
        assert turn.plan()
        begin_move(crawler, "/", there.origin)
        for _ in range(steps):
            advance.step(crawler.job_id, timezone.now())
        turn.fetch()
    crawler.work()
    assert crawler.job.state == "idle"
    assert not {"added", "removed", "changed"} & counts(crawler.job.last_crawl).keys()
    assert picture(crawler) == fresh(there)


def test_a_continuous_crawl_goes_on_at_the_new_place(continuous, serve_site):
    crawler, there = continuous(handbook()), serve_site(handbook())
    keys = ids(crawler)
    move(crawler, "/", there.origin)
    assert crawler.after(days=40) == []
    assert ("/a/1/2" in there.asked(), ids(crawler)) == (True, keys)
    assert not crawler.job.crawl.cause


def test_a_refused_page_stays_hidden_in_the_log_at_every_step(crawled, serve_site):
    crawler, there = crawled(handbook()), serve_site()
    crawler.crawl({"/d": error(401)})
    address = crawler.address("/d")
    assert crawler.document("/d").rule_id == REFUSED
    begin_move(crawler, "/", there.origin)
    while True:
        more, visible = advance.step(crawler.job_id, timezone.now()), Trimming(Reader())
        shown = set(visible.rows(LogEntry.objects.all()).values_list("address", flat=True))
        assert (address in shown, crawler.address("/c") in shown) == (False, True)
        assert visible.names_hidden(crawler.job_id, f"It links to {address}")
        if not more:
            break
    assert LogEntry.objects.filter(key=crawler.document(f"{there.origin}/d").key)


@pytest.fixture
def files(db, tmp_path):
    for name in ("a.txt", "sub/b.txt", "sub/deep/c d.txt"):
        (file := tmp_path / "old" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"The words of {name}.")
    crawler = Crawler(SimpleNamespace(origin=tmp_path.as_uri(), pages={}, requests=[]), "/old/")
    crawler.crawl()
    return crawler


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
def test_a_folder(files, tmp_path, how):
    how(tmp_path / "old", tmp_path / "new place")
    checked_at = files.document("/old/a.txt").checked_at
    move(files, "/old", "/new%20place")
    assert files.source.root == files.address("/new%20place/")
    assert_nothing_comes_or_goes(files)
    was_opened = files.document("/new%20place/a.txt").checked_at != checked_at
    assert was_opened == (how is shutil.copytree)
    assert picture(files) == fresh(files.site, "/new%20place/")


def test_a_subfolder_with_a_new_name(files, tmp_path):
    (tmp_path / "old/sub").rename(tmp_path / "old/part")
    move(files, "/old/sub", "/old/part")
    assert_nothing_comes_or_goes(files)
    assert picture(files) == fresh(files.site, "/old/")
