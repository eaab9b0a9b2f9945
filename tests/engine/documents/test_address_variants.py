import threading

import pytest

from jobs.engine.documents import address_variants
from tests.site import error, html, own_page


@pytest.mark.parametrize(
    ("old", "new"), [("/a?phpsessid=1", "/a"), ("/a?phpsessid=1", "/a?phpsessid=2"), ("/A", "/a")]
)
def test_a_page_outlives_the_spelling_that_it_was_found_by(crawled, old, new):
    crawler = crawled({"/": html("home", old), old: html("a")}, ignore_path_case=True)
    assert crawler.crawl({"/": html("home", new), old: error(404), new: html("a")}).removed == 0
    assert crawler.index() == {"/", new}


@pytest.mark.parametrize("late", [error(404), error(500), html("old")])
def test_a_late_answer_for_the_old_spelling_is_not_the_new_ones(crawled, monkeypatch, late):
    crawler = crawled({"/": html("home", "/a?phpsessid=1"), "/a?phpsessid=1": html("old")})
    notice, is_respelled = address_variants.notice, threading.Event()
    monkeypatch.setattr(address_variants, "notice", lambda *a: (notice(*a), is_respelled.set()))
    pages = {"/": html("home", "/a"), "/a": html("new")}
    crawl = crawler.crawl(pages | {"/a?phpsessid=1": lambda _: is_respelled.wait(20) and late})
    assert (crawler.index(), crawler.text("/a")) == ({"/", "/a"}, "This is new.")
    assert crawl.checked == 2


def test_a_shorter_spelling_that_is_missing_loses_nothing_and_the_crawl_ends(crawled):
    pages = {"/": html("home", "/a?gclid=1", "/b?gclid=1")}
    crawler = crawled(pages | {"/a?gclid=1": html("a", "/b"), "/b?gclid=1": html("b", "/a")})
    assert crawler.index() == {"/", "/a?gclid=1", "/b?gclid=1"}


def test_a_rule_does_not_depend_on_which_spelling_came_first(crawled):
    pages = {"/": html("home", "/a?utm_id=1", "/b"), "/b": html("b", "/a"), "*": html("a")}
    assert crawled(pages, rules=[("exclude", "*utm_*")]).index() == {"/", "/a", "/b"}


@pytest.mark.parametrize(
    ("links", "before", "after"),
    [
        (["/p?id=1", "/p"], {"dropped_parameters": "id"}, {"dropped_parameters": ""}),
        (["/P", "/p"], {"ignore_path_case": True}, {"ignore_path_case": False}),
    ],
)
def test_spellings_that_are_told_apart_again_become_two_documents(crawled, links, before, after):
    crawler = crawled({"/": html("home", links[0]), "*": own_page}, **before)
    crawler.edit(**after)
    crawler.crawl({"/": html("home", *links)})
    assert crawler.index() == {"/", *links}
    assert [crawler.text(link) for link in links] == [f"This is {link}." for link in links]
