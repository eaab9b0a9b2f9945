"""Pages whose failure would cut off many others."""

import pytest

from tests.engine.judging.answers import DOWN, TEMPLATE, texts, typed
from tests.site import Answer, article, error, fan, html, library, moved, prose, word

pytestmark = pytest.mark.slow

LINKS = "".join(f"<li><a href=/{n}>{word(n)}</a>" for n in range(1, 13))


def sectioned(below):
    """/ → /hub → /1, /2 …"""
    pages = library(below)
    return pages | {"/": article(98, "/hub"), "/hub": pages["/"]}


BROKEN_HUBS = {"error": Answer("<h1>No connection to the database</h1>"), "redirect": moved("/")}


@pytest.mark.parametrize("kind", BROKEN_HUBS)
def test_a_broken_hub_keeps_its_text_and_links_until_an_hour_confirms_it(source, kind):
    crawler, good = (
        source(sectioned(10) | {"/": article(98, "/hub", "/x"), "/x": article(97)}),
        texts(),
    )
    for _ in range(3):
        crawler.again({"/hub": BROKEN_HUBS[kind]})
        assert (texts(), crawler.groups()) == (good, [("broken_hub", 1)])
    crawler.again(hours=1)
    crawler.again()
    crawler.approve()
    assert (crawler.index() - {"/hub"}, crawler.groups()) == ({"/", "/x"}, [])


def test_another_error_of_a_hub_confirms_nothing(crawled, clock):
    crawler, good = crawled(sectioned(10)), texts()
    crawler.crawl({"/hub": BROKEN_HUBS["error"]})
    clock.skip(hours=2)
    crawler.crawl({"/hub": DOWN})
    assert texts() == good


def test_a_hub_with_nine_documents_below_it_has_changed(crawled):
    crawler = crawled(sectioned(9) | {"/": article(98, "/hub", "/x"), "/x": article(97)})
    assert crawler.crawl({"/hub": BROKEN_HUBS["error"]}).removed == 9


def test_a_hub_whose_links_have_moved_to_another_page_has_changed(crawled):
    crawler = crawled(sectioned(10))
    crawl = crawler.crawl({"/hub": article(96, "/all"), "/all": library(10)["/"]})
    assert (crawl.failed, crawl.removed, crawler.text("/hub")[:50]) == (0, 0, prose(96)[:50])
    assert (crawler.address("/hub"), word(96)) in texts()[1]


def with_hub(body):
    others = {f"/o{n}": article(50 + n) for n in range(10)}
    return library(12) | others | {"/": article(98, "/hub", *others), "/hub": Answer(body)}


HUBS = {
    "error_in_template": (
        f"<title>Handbook | Acme</title><p>{prose(55)}{LINKS}{TEMPLATE}",
        Answer(f"<title>Error | Acme</title>No connection.{TEMPLATE}"),
    ),
    "error_title_holds_the_old_one": (
        f"<title>Acme Intranet</title><p>{prose(55)}{LINKS}",
        Answer("<title>Database Error | Acme Intranet</title>No connection."),
    ),
    "menu_only_answers_json": (
        f"<title>Handbook</title><nav>{LINKS}</nav>",
        typed('{"error": "no upstream"}', "application/json"),
    ),
    "cut_within_a_tag": (
        f"<title>Handbook</title><p>{prose(55)}<ul>{LINKS}</ul>",
        Answer(f"<title>Handbook</title><p>{prose(55)}<ul><li><a href=/1>{word(1)}</a><li><a hr"),
    ),
}


@pytest.mark.parametrize("kind", HUBS)
def test_a_hub_may_break_in_many_ways(crawled, kind):
    crawler, good = crawled(with_hub(HUBS[kind][0])), texts()
    crawler.crawl({"/hub": HUBS[kind][1]})
    assert texts() == good


def test_a_hubs_redirect_is_not_confirmed_once_others_follow_it(source):
    crawler, good = source(pages := sectioned(12) | {"/down": DOWN}), texts()
    crawler.again({"/hub": moved("/down")})
    crawler.again(dict.fromkeys(pages.keys() - {"/down"}, moved("/down")), hours=2)
    assert texts() == good


def test_a_page_with_more_links_than_the_limit_can_lose_one_but_none_by_the_limit(crawled, limit):
    limit(links_per_page=4)
    crawler = crawled(fan(5) | {"/": html("home", "/1", "/2", "/3", "/4", "/5"), "*": error(404)})
    crawler.crawl({"/": html("home", "/a", "/b", "/1", "/2", "/4")})
    assert crawler.index() == {"/", "/1", "/2", "/4"}
