"""What is counted for the reports, and what is not."""

from datetime import timedelta

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from jobs.engine.people import accounts
from jobs.engine.search import query_log
from jobs.engine.search.query_log import QueryOutcome
from jobs.engine.system import retention
from jobs.models import QueryCount, Retention, Token
from jobs.store import db_clock
from tests.search_page.conftest import report
from tests.site import fan


def test_each_search_counts_once_and_writes_nothing_itself(crawled, employee, visit):
    crawled(fan(12))
    with CaptureQueriesContext(connection) as made:
        for query in ("Leaf", "leaf+", "zebra", "leaf+zebra", "leaf&title.has=none"):
            employee.get(f"/search/?q={query}")
    assert all(query["sql"].startswith(("SELECT", "WITH")) for query in made)
    employee.get("/search/?q=leaf&page=2")
    employee.get("/search/?q=leaf&sort=newest", HTTP_REFERER="http://testserver/search/?q=leaf")
    employee.get("/search/suggestions/?q=lea")
    visit("/search/?q=leaf&as=unix:nobody")
    assert report() == {"leaf": (3, 0, 0), "zebra": (1, 1, 0), "leaf zebra": (1, 0, 1)}

    page = visit("/system/search/?report=nothing")
    assert page.text("#queries tbody th") == "zebra"
    again, synonym, promotion = (a.attrs["href"] for a in page.tree.css("#queries a"))
    assert visit(synonym).text("textarea") == "zebra,"
    assert visit(promotion).text("#id_queries") == "zebra"
    assert (visit(again).text("#nothing") != "", report("nothing")) == (True, {"zebra": (1, 1, 0)})


def test_a_front_ends_people_count_and_an_administrators_trials_do_not(api):
    secret = accounts.issue(Token(read_only=True, searches_as_others=True), db_clock.now())
    front_end = Client(headers={"Authorization": f"Bearer {secret}"})
    front_end.get("/api/v1/search?q=asked&as=unix:nobody")
    front_end.get("/api/v1/search?q=aske&as=unix:nobody&count=false")
    api("GET", "/search?q=tried&as=unix:nobody")
    (row,) = api("GET", "/search/queries?report=nothing")["items"]
    assert (row["query"], row["searches"], row["by_visitors"]) == ("asked", 1, 0)


def test_visitors_can_neither_grow_the_log_nor_crowd_employees_out(db, monkeypatch):
    monkeypatch.setitem(query_log.MOST_A_DAY, True, 3)
    now = db_clock.now()
    for start in (0, 2):
        for number in range(start, start + 2500):
            query_log.count(f"junk {number:04}", QueryOutcome.NOTHING, True, now)
        query_log.count("holiday", QueryOutcome.ANSWERED, False, now)
        taken = query_log.take_unsaved()
        assert len(taken) == 2001
        for (_, by_visitor, query), outcomes in [*list(taken.items())[:5], taken.popitem()]:
            query_log.count(query, *outcomes, by_visitor, now)
        query_log.save_counts()
    searches = {query: counts[0] for query, counts in report().items()}
    assert searches == {"holiday": 2, "junk 0000": 1, "junk 0001": 1, "junk 0002": 2}


def test_counts_go_when_their_retention_ends(db):
    Retention.objects.create(search_days=2)
    now = db_clock.now()
    for age in range(3):
        query_log.count(f"age {age}", QueryOutcome.ANSWERED, False, now - timedelta(days=age))
    query_log.save_counts()
    retention.prune(60, now)
    assert set(QueryCount.objects.values_list("query", flat=True)) == {"age 0", "age 1"}
