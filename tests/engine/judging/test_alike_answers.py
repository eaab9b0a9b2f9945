"""Error pages that many documents give, and true changes that look like them."""

import threading
import uuid

import pytest

from jobs.models import ReplacedVersion
from jobs.policy.judging import text_comparison
from tests.crawler import counts
from tests.engine.judging.answers import (
    DOWN,
    NOINDEX,
    SORRY,
    TEMPLATE,
    accept,
    denied,
    each,
    texts,
    typed,
)
from tests.site import Answer, article, chain, html, library, prose, word

pytestmark = pytest.mark.slow


def under_its_own_title(request):
    title = word(int(request.path[1:]))
    return Answer(f"<title>{title}</title><h1>{title}</h1>The database did not answer in time.")


def with_random_links(_):
    links = "".join(f"<a href=/>{word(uuid.uuid4().int)}</a> " for _ in range(9))
    return Answer(f"<title>Sorry</title>Something went wrong. Try one of these. {links}")


SHARED_ERRORS = {
    "one page": DOWN,
    "path and reference": denied,
    "own title": under_its_own_title,
    "links": with_random_links,
    "long": lambda _: Answer(f"<title>Error</title>{prose(500, 600)} {uuid.uuid4()}"),
    "canonical": html("down", head="<link rel=canonical href=/>"),
    "japanese": lambda request: Answer(
        f"<p>現在メンテナンス中です。{request.path}は表示できません。"
    ),
    "plain": typed("Service temporarily unavailable", "text/plain"),
}


@pytest.mark.parametrize("kind", SHARED_ERRORS)
def test_three_unlike_pages_that_become_alike_have_failed(crawled, kind):
    crawler, good = crawled(library(4)), texts()
    crawl = crawler.crawl(dict.fromkeys(["/1", "/2", "/3"], SHARED_ERRORS[kind]))
    assert counts(crawl) == {"unchanged": 2, "failed": 3}
    assert (texts(), crawler.groups()) == (good, [("alike", 3)])
    assert not ReplacedVersion.objects.exists()


def test_an_outage_lasts_and_ends_without_a_trace(source):
    crawler, good = source(library(6)), texts()
    for hours in (0, 30):
        crawler.again(dict.fromkeys(library(6), denied), hours)
        assert (texts(), crawler.groups()) == (good, [("alike", 7)])
    crawler.again(library(6))
    assert (texts(), crawler.groups(), crawler.document("/1").state) == (good, [], "indexed")


def test_an_error_within_the_sites_long_template_is_a_failure(crawled):
    pages = {f"/{n}": Answer(article(n).body + TEMPLATE) for n in range(1, 5)}
    crawler, good = crawled(library(4) | pages), texts()
    crawler.crawl(dict.fromkeys(pages, Answer(f"<title>Oops</title>No connection.{TEMPLATE}")))
    assert texts() == good


def test_the_three_may_be_met_in_separate_batches(crawled):
    def held_back(_):
        release.wait(60)
        return DOWN

    release = threading.Event()
    pages = {path: article(n, f"/{n + 1}") for n, path in enumerate(chain(4))} | {"/4": article(4)}
    crawler, good = crawled(pages), texts()
    crawler.site.pages |= {**dict.fromkeys(pages, held_back), "/": DOWN}
    crawler.start()
    crawler.fetch_until(lambda: "maintenance" in crawler.text("/"))
    release.set()
    assert (counts(crawler.crawl()), texts()) == ({"failed": 5}, good)


def test_a_new_page_that_gives_a_known_error_is_not_indexed_by_it(crawled):
    crawler = crawled(library(4))
    crawler.crawl(dict.fromkeys(["/1", "/2", "/3"], denied))
    crawler.crawl({"/4": article(4, "/new"), "/new": denied})
    assert crawler.index() == set(library(4))


def test_a_page_that_has_always_said_what_the_error_says_is_unchanged(crawled):
    crawler = crawled(library(10) | {"/10": DOWN})
    crawler.crawl(each(3, lambda n: DOWN))
    assert (crawler.crawl(full=True).failed, crawler.document("/10").state) == (3, "indexed")


def test_a_stub_that_is_renamed_during_an_outage_has_changed(crawled):
    crawler = crawled(library(4) | {"/4": html("draft")})
    crawl = crawler.crawl(each(3, lambda _: DOWN) | {"/4": html("agenda")})
    assert (crawl.failed, crawler.text("/4")) == (3, "This is agenda.")


def test_duplicates_that_turn_into_an_error_page_are_not_indexed_by_it(crawled):
    copies = {f"/{n}": article(n) for n in range(1, 5)}
    copies = {f"{path}/print": page for path, page in copies.items()}
    crawler = crawled(library(4) | copies | {"/": article(0, *library(4), *copies)})
    assert counts(crawler.crawl(dict.fromkeys(copies, DOWN))) == {"unchanged": 5, "failed": 4}
    assert crawler.index() == set(library(4))


def test_a_small_group_that_answers_so_for_a_day_is_real(source):
    crawler = source(library(15))
    crawler.again(dict.fromkeys(["/1", "/2", "/3"], html("retired")))
    crawler.again(hours=23)
    assert crawler.text("/1") == prose(1)
    crawler.again(hours=2)
    assert ([crawler.text(f"/{n}") for n in "123"], crawler.groups()) == (
        ["This is retired."] * 3,
        [],
    )


def test_an_operator_can_accept_the_answer_and_others_may_then_give_it(source):
    crawler = source(library(7))
    crawler.again(dict.fromkeys(["/1", "/2", "/3"], html("retired")))
    accept(crawler)
    assert crawler.text("/3") == "This is retired."
    crawler.again(dict.fromkeys(["/4", "/5", "/6"], html("retired")))
    assert (crawler.text("/6"), crawler.groups()) == ("This is retired.", [])


def test_mere_lists_of_links_that_give_the_error_keep_their_links(source):
    others = {f"/o{n}": article(60 + n) for n in range(6)}
    pages = {"/": article(0, *(f"/s{s}" for s in range(4)), *others), **others}
    for s in range(4):
        below = {f"/s{s}/{n}": article(10 * s + n + 1) for n in range(5)}
        links = "".join(f"<li><a href={p}>{word(77 * s + n)}</a>" for n, p in enumerate(below))
        pages |= below | {f"/s{s}": Answer(f"<title>{word(500 + s)}</title>{links}")}
    crawler, good = source(pages), texts()
    crawler.again({path: DOWN for path in pages if path.startswith("/s")})
    crawler.again()
    assert texts() == good


@pytest.mark.parametrize("title", ["Error", "{}"])
def test_errors_are_found_far_apart_among_true_changes(crawled, monkeypatch, title):
    def pages(day):
        return each(30, lambda n: Answer(f"<title>{word(n)}</title>{prose(n)} Updated {day}"))

    monkeypatch.setattr(text_comparison, "NEIGHBOURS", 2)
    crawler = crawled(library(30) | pages("Monday"))
    bad = {f"/{n}": Answer(f"<title>{title.format(word(n))}</title>{SORRY}") for n in (5, 15, 25)}
    assert crawler.crawl(pages("Tuesday") | bad).failed == 3


def test_an_error_within_the_template_may_have_a_varying_word(crawled):
    def page(n, body, server):
        return Answer(f"<title>{word(n)}</title><p>{body}{TEMPLATE} Served by {server}")

    crawler, good = crawled(library(8) | each(8, lambda n: page(n, prose(n, 60), "web"))), texts()
    crawler.crawl(each(8, lambda n: page(n, "Database error.", word(400 + n))))
    assert texts() == good


def test_an_error_in_template_with_a_sidebar_for_each_section(crawled):
    def page(n, body):
        return Answer(
            f"<title>{word(n)}</title>{prose(700 + n % 4, 25)}<p>{body}<p>{prose(900, 80)}"
        )

    crawler, good = crawled(library(8) | each(8, lambda n: page(n, prose(n, 60)))), texts()
    crawler.crawl(each(8, lambda n: page(n, SORRY)))
    assert texts() == good


@pytest.mark.parametrize(("first", "bad", "hours"), [(3, denied, 25), (1, Answer(""), 2)])
def test_an_outage_that_spreads_confirms_nothing(source, first, bad, hours):
    crawler, good = source(library(30)), texts()
    crawler.again(each(first, lambda n: bad))
    crawler.again(each(30, lambda n: bad), hours)
    assert texts() == good


def gauges(base):
    return {f"/{n}": Answer(f"<title>Gauge {n}</title>It reads {base + n}") for n in range(1, 5)}


def stamped(*ids):
    pages = (Answer(f"<title>Photo {n}</title>Request {one}") for n, one in enumerate(ids))
    return {f"/{n}": page for n, page in enumerate(pages, 1)}


def within(template, seed):
    return {f"/{n}": Answer(article(seed + n).body + template) for n in range(1, 5)}


TRUE_CHANGES = {
    "each in its own way": (within("", 0), within("", 10)),
    "each within a long template": (within(TEMPLATE, 0), within(TEMPLATE, 10)),
    "a new template": (within(TEMPLATE, 0), within(f"<p>{prose(901, 200)}", 0)),
    "only figures": (gauges(100_000), gauges(200_000)),
    "ids that looked like words": (
        stamped("gahebacedage", "hadegefabaha", "cagehedabega"),
        stamped("bcdghaebfaca", "aebfcadebcaf", "gah7bac2dage"),
    ),
    "such ids beside figures": (
        stamped("gahebacedage 9", "hadegefabaha 9", "cagehedabega 9"),
        stamped("bcdghaebfaca 10", "aebfcadebcaf 10", "gah7bac2dage 10"),
    ),
    "two become notices": ({}, dict.fromkeys(["/1", "/2"], html("retired"))),
    "alike before": (dict.fromkeys(gauges(0), html("same")), dict.fromkeys(gauges(0), DOWN)),
    "a last sentence goes": ({"/1": Answer(f"{prose(1)} {prose(2)}")}, {"/1": Answer(prose(1))}),
}


@pytest.mark.parametrize("kind", TRUE_CHANGES)
def test_a_true_change_applies_at_once(crawled, kind):
    before, after = TRUE_CHANGES[kind]
    crawler = crawled(library(4) | before)
    assert crawler.crawl(after).failed == 0
    assert all(crawler.document(path).versions == 2 for path in after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (("red", "tan", "sky"), "503"),
        (("Amsterdam", "Barcelona", "Stockholm"), "0x80004005"),
        (("第1章は東京の話", "第2章は料理の本", "第3章は音楽の歴史"), "現在メンテナンス中です"),
    ],
)
def test_an_error_may_stand_in_place_of_the_only_word(crawled, before, after):
    crawler = crawled(library(4) | stamped(*before))
    assert crawler.crawl(stamped(*[after] * 3)).failed == 3


def test_an_error_code_may_stand_in_place_of_a_title_and_a_figure(crawled):
    crawler = crawled(library(4) | each(3, lambda n: Answer(f"<title>{word(n)}</title>{n}0.5")))
    assert crawler.crawl(each(3, lambda _: Answer("<title>Error</title>503"))).failed == 3


def test_pages_that_are_withdrawn_with_one_notice_go(source):
    crawler = source(library(8))
    crawler.again(dict.fromkeys(["/1", "/2", "/3", "/4"], html("deleted", head=NOINDEX)))
    assert crawler.index() == {"/", "/5", "/6", "/7", "/8"}


def test_a_translation_is_a_true_change(crawled):
    def page(n, tongue):
        text = f"{prose(n + tongue, 20)}<div>{prose(900 + tongue, 150)}</div>"
        return Answer(f"<title>{word(n + tongue)}</title>{text}")

    crawler = crawled(library(8) | each(8, lambda n: page(n, 0)))
    assert crawler.crawl(each(8, lambda n: page(n, 50))).failed == 0


def test_short_pages_may_each_change_under_a_new_footer(crawled):
    roles = ["Accountant", "Driver", "Lawyer", "Cook", "Nurse", "Editor"]

    def page(n, shift):
        footer = prose(900 + shift, 40)
        return Answer(f"<title>{word(n)}</title>Role: {roles[(n + shift) % 6]}<div>{footer}</div>")

    crawler = crawled(library(6) | each(6, lambda n: page(n, 0)))
    assert crawler.crawl(each(6, lambda n: page(n, 1))).failed == 0


def test_a_paginated_list_may_shift_under_a_new_footer(crawled):
    def page(n, shift):
        items = (5 * (n - shift) + i for i in range(5))
        rows = "".join(f"<li><a href=/>{prose(100 + i, 6)}</a> by {word(1000 + i)}" for i in items)
        return Answer(f"<title>News page {n}</title>{rows}<div>{prose(900 + shift, 60)}</div>")

    crawler = crawled(library(8) | each(8, lambda n: page(n, 0)))
    assert crawler.crawl(each(8, lambda n: page(n, 1))).failed == 0


def test_pages_told_apart_by_numbers_may_get_one_title(crawled):
    def page(n, title, how):
        return Answer(f"<title>{title}</title><h1>Room {n}01</h1>Seats {n * 7}. Book {how}.")

    crawler = crawled(library(8) | each(8, lambda n: page(n, f"Room {n}01", "by phone")))
    assert crawler.crawl(each(8, lambda n: page(n, "Acme rooms", "online"))).failed == 0
