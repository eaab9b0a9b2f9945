"""Packed links are links like any other. The state machine for hop counts covers their changes."""

import pytest

from jobs.models import Document, Link, PackedLinks
from jobs.policy.access.rules import REFUSED
from jobs.policy.common.roles import Role
from jobs.store import link_reports, links
from jobs.store.trimming import UNTRIMMED
from tests.crawler import all_links
from tests.site import error, html
from tests.views.members import client_of

PATHS = [f"/{n}" for n in range(1, 9)]
AWAY = "http://elsewhere.invalid/"


@pytest.fixture
def crawler(crawled):
    """Each page links to all the others, to another server, and to one that is missing."""
    pages = {path: html(f"page {path}", "/", *PATHS, AWAY, "/missing") for path in PATHS}
    return crawled({"/": html("home", *PATHS), "/missing": error(404), **pages})


def ends(crawler, path):
    return {child for (child,) in all_links("child__address", parent=crawler.document(path))}


def test_only_the_links_that_give_a_distance_have_a_row(crawler):
    assert len(all_links("id")) == 8 + 8 * 10
    assert list(Link.objects.values_list("supports", flat=True)) == [True] * 10
    assert len(all_links("id", changes_server=True)) == 8


def test_a_page_s_links_are_replaced_in_both_directions(crawler):
    crawler.crawl({"/8": html("page /8", "/1", "/new"), "/new": html("new")})
    assert ends(crawler, "/8") == {crawler.address("/1"), crawler.address("/new")}
    linking = links.parents([crawler.document("/2").pk]).values_list("address", flat=True)
    assert set(linking) == {crawler.address(p) for p in ["/", *PATHS] if p not in ("/2", "/8")}


def test_an_address_stays_known_while_a_packed_link_leads_to_it(crawler):
    for path in PATHS:
        assert Document.objects.filter(address=AWAY).exists()
        crawler.crawl({path: html(f"page {path}", *PATHS)})
    assert not Document.objects.filter(address=AWAY).exists()


def test_a_full_crawl_packs_the_rows_of_an_earlier_version(crawler):
    before = sorted(all_links("parent", "child", "changes_server"))
    links.unpack(list(PackedLinks.objects.values_list("pk", flat=True)))
    assert Link.objects.count() == len(before)
    crawler.crawl(full=True)
    assert sorted(all_links("parent", "child", "changes_server")) == before
    assert Link.objects.count() == 10


def test_lists_of_links_join_rows_and_packed_ones_page_by_page(crawler):
    page = crawler.document("/4")
    for read, end, other in (
        (link_reports.links_into(UNTRIMMED, page), "parent", "child"),
        (link_reports.links_out_of(UNTRIMMED, page), "child", "parent"),
    ):
        found = []
        while some := list(read(found[-1] if found else None, 3)):
            found += [getattr(link, end).pk for link in some]
        assert found == sorted(pk for (pk,) in all_links(end, **{other: page}))


def test_a_hidden_page_is_neither_named_nor_counted_among_those_that_link(crawler):
    missing, hidden = crawler.document("/missing"), crawler.document("/8")
    assert link_reports.holders(UNTRIMMED, crawler.job_id, [missing.pk], 3)[missing.pk].more == 5
    Document.objects.filter(pk=hidden.pk).update(rule_id=REFUSED)
    viewer = client_of(Role.VIEWER)
    report = f"{crawler.source.get_absolute_url()}reports/broken-links/"
    for path in (missing.get_absolute_url(), f"{report}?format=csv"):
        shown = viewer.get(path).getvalue().decode()
        assert (crawler.address("/7") in shown, hidden.address in shown) == (True, False)
    shown = viewer.get(report).text
    named = sum(f">{crawler.address(path)}<" in shown for path in PATHS)
    assert f"and {7 - named} more" in shown
