"""Finding sources on their list and in the API, and what each row shows."""

import pytest
from django.utils import timezone

from jobs.engine.lifecycle import control
from jobs.engine.manage import sources
from jobs.models import ContentSource
from jobs.policy.common.roles import Role
from jobs.store import trends
from tests.screen import Screen
from tests.site import error, fan, html
from tests.views.members import client_of, team, visitor


def names(screen):
    return [node.text() for node in screen.tree.css("#sources th.name > a")]


def add(name, address, **fields):
    return sources.create(ContentSource(name=name, **fields), [address], timezone.now())


def test_the_list_and_the_api_filter_alike(visit, api, crawled, tmp_path):
    crawled({"/": error(403)}, name="Broken", tags=["a_b"])
    add("Übersicht", "https://one.test/docs/", tags=["büro", "news"], team=team("Web"))
    add("files", f"file://{tmp_path}/", tags=["newsletter"])
    control.start(add("Wiki", "https://one.test.example/", tags=["news"]).pk, timezone.now())
    for query, found in {
        "": "Broken files Wiki Übersicht",
        "q=üBERS": "Übersicht",
        "q=one.test+DOCS": "Übersicht",
        "q=news": "Wiki Übersicht",
        "q=.*": "",
        "q=%00'": "",
        "tag=news": "Wiki Übersicht",
        "tag=Büro": "Übersicht",
        "tag=a%25": "",
        "state=running": "Wiki",
        "state=idle&tag=news": "Übersicht",
        "kind=folder": "files",
        "team=Web": "Übersicht",
        "team=-": "Broken files Wiki",
        "team=Nobody": "",
        "host=https://one.test": "Übersicht",
        "attention=1": "Broken",
        "attention=false&kind=web": "Broken Wiki Übersicht",
    }.items():
        listed = [source["name"] for source in api("GET", f"/sources?{query}")["items"]]
        assert set(names(visit(f"/sources/?{query}"))) == set(listed) == set(found.split()), query
    assert "The crawl has failed" in visit("/sources/?attention=1").text("#sources")
    assert "No source matches" in visit("/sources/?state=asleep").text()
    api("GET", "/sources?state=asleep", status=422)


def test_each_column_sorts_both_ways(visit, crawled, crawler_of):
    crawled(fan(4) | {"/1": error(403)}, name="b").schedule("full")
    crawled(fan(1), name="C")
    crawler_of({}, name="a").start()
    for sort, order in {
        "": "abC",
        "-name": "Cba",
        "-indexed": "bCa",
        "failed": "aCb",
        "-last": "Cba",
        "last": "bCa",
        "next": "baC",
        "-state": "bCa",
        "nonsense": "abC",
    }.items():
        assert "".join(names(visit(f"/sources/?sort={sort}"))) == order, sort
    head = visit("/sources/?sort=-indexed&q=b").tree.css_first("[aria-sort=descending] a")
    assert head.attrs["href"] == "?sort=indexed&q=b"


def test_a_poll_and_a_rows_button_keep_the_filter_and_the_page(visit, admin_client):
    jobs = [add(f"site {n:02}", f"https://{n}.test/", tags=["x"] * (n < 22)) for n in range(24)]
    query = "tag=x&sort=-name&page=2"
    screen = visit(f"/sources/?{query}")
    poll = screen.tree.css_first("#live").attrs["hx-get"]
    polled = Screen(admin_client.get(poll, headers={"HX-Request": "true"}))
    assert names(screen) == names(polled) == ["site 01", "site 00"]
    fields = {"action": "full", "from_list": screen.value("[name=from_list]")}
    response = admin_client.post(f"/sources/{jobs[0].source_id}/action/", fields)
    assert response["Location"] == f"/sources/?{query}"
    assert len(names(visit("/sources/?size=50"))) == 24


@pytest.mark.parametrize(
    ("role", "ticks", "duplicates", "operations"),
    [(Role.VIEWER, 0, 0, 0), ("operator", 1, 0, 6), ("editor", 1, 1, 9), (Role.OPERATOR, 3, 0, 6)],
)
def test_a_row_has_controls_only_for_those_who_may_use_them(
    db, role, ticks, duplicates, operations
):
    for number, owner in enumerate((team("Web"), team("Sales"), None)):
        add(f"site {number}", f"https://{number}.test/", team=owner)
    tree = visitor(client_of(role))("/sources/").tree
    found = [len(tree.css(s)) for s in (".tick", "form.controls", ".duplicate", "#ticked button")]
    assert found == [ticks, ticks, duplicates, operations]


def test_the_trend_follows_the_crawls(visit, crawled):
    crawler = crawled(fan(2))
    assert not visit("/sources/").tree.css(".trend")
    crawler.crawl(fan(5))
    crawler.crawl({"/1": error(403), "/2": error(404)})
    screen = visit("/sources/")
    told = "documents went from 3 to 5 with a peak of 6, failures went from 0 to 1."
    assert screen.text(".trend title").endswith(told)
    lines = [line.attrs["points"] for line in screen.tree.css(".trend polyline")]
    assert lines == ["0,12.0 50,2.0 100,5.3", "0,22.0 50,22.0 100,12.0"]


def test_a_continuous_crawl_has_a_point_for_each_day(continuous, clock):
    clock.set(timezone.now().replace(hour=1))
    crawler = continuous(fan(1))
    crawler.after(fan(2), hours=5)
    crawler.after(fan(3) | {"/1": html("edited")}, days=1)
    assert [point.indexed for point in trends.of_job(crawler.job)] == [3, 4]


def test_the_dashboard_leads_to_the_sources_that_it_has_no_room_for(visit):
    for number in range(12):
        job = add(f"site {number}", f"https://{number}.test/")
        type(job).objects.filter(pk=job.pk).update(paused_because="The login was refused.")
    screen = visit("/")
    assert screen.text(".concerns").count("has failed") == 10
    assert len(names(visit(screen.tree.css_first(".concerns .muted a").attrs["href"]))) == 12
