from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from jobs.models import Document
from jobs.templatetags.console import duration, when
from tests.site import Answer, chain, error, fan, html, library, moved

HOSTILE = "<script>alert(1)</script><img src=x>"


def screens(crawler):
    base = f"/sources/{crawler.source.pk}/"
    tabs = ["", "documents/", "reports/broken-links/", "held/", "edit/", "delete/"]
    paths = ["/", "/search/?q=this", *(base + tab for tab in tabs)]
    if crawl := crawler.job.last_crawl:
        paths += [crawl.get_absolute_url(), crawler.document("/").get_absolute_url()]
    return paths


def test_empty_screens_say_what_to_do_next(visit, crawler_of):
    assert "Add a content source" in visit("/sources/").text(".empty")
    assert "Nothing is indexed yet" in visit("/search/").text()
    crawler = crawler_of({})
    texts = " ".join(visit(path).text() for path in screens(crawler))
    assert "Start a crawl to fill the index" in texts
    assert "No address is known yet" in texts


def test_the_buttons_follow_the_jobs_state(visit, crawled):
    crawler = crawled(chain(2))
    path = f"/sources/{crawler.source.pk}/action/"
    buttons = [
        visit(path, action=action).text("#now .controls button:not([disabled])")
        for action in ("full", "pause", "resume", "stop")
    ]
    assert buttons == ["Pause Stop", "Stop Resume", "Pause Stop", "Start full crawl"]
    assert "Cannot resume a crawl while the job is idle" in visit(path, action="resume").text()


def test_a_page_polls_only_while_something_happens(admin_client, crawled):
    crawler = crawled(chain(2))
    path, poll = crawler.source.get_absolute_url(), {"HX-Request": "true"}
    assert b"hx-trigger" not in admin_client.get(path).content
    assert admin_client.get(path, headers=poll).status_code == 286
    crawler.start()
    assert b"hx-trigger" in admin_client.get(path).content
    fragment = admin_client.get(path, headers=poll)
    assert (fragment.status_code, b"<html" in fragment.content) == (200, False)


def test_a_waiting_job_says_for_what(visit, crawler_of):
    crawler = crawler_of({"/robots.txt": error(503, Retry_After="600")})
    crawler.start()
    crawler.fetch_until(lambda: False)
    assert f"Waiting for {crawler.site.origin}, which" in visit("/sources/").text(".status")
    assert "answered 503" in visit(crawler.source.get_absolute_url()).text("#notices")


def test_documents_are_filtered_and_paged(visit, crawled):
    crawler = crawled({**fan(60), "/7": error(500), "/8": error(404)})
    path = f"/sources/{crawler.source.pk}/documents/"
    assert "500 Internal Server Error" in visit(f"{path}?state=failed").text("tbody")
    assert len(visit(f"{path}?state=gone&depth=1&q=/8").tree.css("tbody tr")) == 1
    first = visit(f"{path}?state=indexed")
    second = visit(path + first.tree.css_first(".pager a").attrs["href"])
    assert [len(screen.tree.css("tbody tr")) for screen in (first, second)] == [50, 9]


@pytest.mark.parametrize(
    "query",
    [
        "after=x",
        f"after={'9' * 5000}",
        f"depth={'9' * 30}",
        "state=%00",
        "q=%00%25",
        "source=²&page=-1",
    ],
)
def test_odd_parameters_do_no_harm(visit, crawled, query):
    crawler = crawled(chain(1))
    for path in screens(crawler):
        assert visit(f"{path}{'&' if '?' in path else '?'}{query}").text("h1")


def test_a_documents_page_shows_its_way_and_its_links(visit, crawled):
    crawler = crawled({**chain(5), "/": html("home", "/1", "/go"), "/go": moved("/3")})
    screen = visit(crawler.document("/4").get_absolute_url())
    assert screen.text(".path a").replace(crawler.site.origin, "") == "/ /go /3 /4"
    assert "Page depth2 Redirect hops0 Server hops0" in screen.text()
    screen = visit(crawler.document("/3").get_absolute_url())
    assert screen.text("#into a").replace(crawler.site.origin, "") == "/go /2"
    assert screen.text("#out a") == crawler.address("/4")


def test_broken_links_are_listed_with_the_pages_that_hold_them(visit, crawled):
    crawler = crawled({**fan(7), **{f"/{n}": html(f"leaf {n}", "/dead") for n in range(1, 8)}})
    row = visit(f"/sources/{crawler.source.pk}/reports/broken-links/").text("tbody tr")
    assert (
        row.replace(crawler.site.origin, "")
        == "/dead The server answered 404 Not Found. /1 /2 /3 /4 /5 and 2 more"
    )


def test_held_removals_are_announced_grouped_and_approved(visit, crawled):
    crawler = crawled(fan(40))
    crawler.crawl({"/": fan(10)["/"], "/1": error(404)})
    path = f"/sources/{crawler.source.pk}/held/"
    assert "31 removals held" in visit("/sources/").text()
    assert "removal of 31 documents is held" in visit(crawler.source.get_absolute_url()).text()
    assert (
        visit(path).text("section h2")
        == "No page in scope links to them The server answers 404 or 410"
    )
    assert len(visit(f"{path}?cause=unreachable").tree.css("section li")) == 30
    visit(path, remove="unreachable", shown=visit(path).value("[name=shown]"))
    crawler.settle()
    assert len(crawler.index()) == 11
    visit(path, check=1)
    assert crawler.job.state == "running"


def test_a_group_of_failures_is_named_with_a_sample_listed_and_accepted(visit, crawled):
    crawler = crawled(library(4))
    crawler.crawl(dict.fromkeys(["/1", "/2", "/3"], html("retired")))
    assert "look like errors" in visit("/sources/").text()
    page = visit(path := crawler.source.get_absolute_url())
    assert page.text("[data-cause=alike] blockquote") == "This is retired."
    members = visit(page.tree.css_first("[data-cause=alike] a").attributes["href"])
    assert len(members.tree.css("tbody tr")) == 3

    accept = {"action": "accept", "group": page.value("[name=group]")}
    visit(page.tree.css_first("[data-cause=alike]").attributes["action"], **accept)
    crawler.work()
    assert crawler.text("/1") == "This is retired."
    assert not visit(path).tree.css("[data-cause]")


def test_crawled_and_typed_text_stays_text(visit, crawled):
    escaped = HOSTILE.replace("<", "&lt;")
    head = f'<title>{escaped}</title><meta name=description content="{escaped}">'
    pages = {"/": Answer(f"{head}<p>this {escaped}<a href='/x?{escaped}'></a>")}
    crawler = crawled({**pages, "*": Answer(headers={"Content-Type": HOSTILE})}, name=HOSTILE)
    for path in screens(crawler):
        assert visit(path).tree.css("main script, main img") == []
    assert HOSTILE in visit("/search/?q=alert").text(".hit h2")


def test_the_number_of_queries_does_not_grow_with_a_list(visit, crawled):
    def queries(crawler):
        counts = []
        for path in screens(crawler):
            with CaptureQueriesContext(connection) as captured:
                visit(path)
            counts.append(len(captured))
        return counts

    few = queries(crawled({**fan(2), "/1": error(404)}))
    assert queries(crawled({**fan(40), **{f"/{n}": error(404) for n in range(1, 20)}})) == few


def test_search_pages_and_marks_its_hits(visit, crawled):
    crawled(fan(12))
    assert visit("/search/?q=LEAF").text("#count") == "12 documents"
    assert visit("/search/?q=LEAF&page=2").text(".hit h2 mark") == "leaf leaf"
    assert "Punctuation is not searched" in visit("/search/?q=(((").text()


def test_a_removed_document_has_a_plain_page(admin_client):
    assert not Document.objects.exists()
    assert b"no such page" in admin_client.get("/documents/1/").content


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.2, "under 1 s"), (65, "1 min 5 s"), (3600, "1 h"), (3601, "1 h"), (750, "12 min")],
)
def test_durations(seconds, text):
    assert duration(seconds) == text


def test_a_time_is_shown_both_ways_in_the_browsers_zone():
    moment = timezone.now() + timedelta(minutes=12, seconds=30)
    with timezone.override("Asia/Kolkata"):
        assert "in 12 min" in when(moment)
        assert f"{timezone.localtime(moment):%H:%M})" in when(moment)
