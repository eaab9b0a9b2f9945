"""Visitors, sites that embed the page or call its API, and the rate limit of both."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from django.test import Client

from jobs.engine.manage import sources
from jobs.engine.search.meaning import MeaningUnavailable
from jobs.models import SearchSettings
from jobs.store import db_clock, request_counts
from tests.commands.test_crawl import run
from tests.connectors.folder.conftest import source  # noqa: F401
from tests.connectors.folder.test_folders import write
from tests.connectors.folder.test_permissions import root  # noqa: F401
from tests.search_page.conftest import titles
from tests.site import html

SITE = "https://intranet.test"
ROUTES = ("/search/", "/search/suggestions/", "/api/v1/search", "/api/v1/search/suggestions")


@pytest.fixture(autouse=True)
def own_counters(settings, tmp_path_factory, clock):
    settings.HOME = tmp_path_factory.mktemp("home")
    clock.stop()
    clock.set(datetime.now(UTC).replace(second=15))


def test_by_default_nobody_else_searches_frames_or_calls(db, employee):
    statuses = [Client().get(f"{path}?q=a&embed=1").status_code for path in ROUTES]
    assert statuses == [302, 302, 401, 401]
    page = employee.get("/search/?embed=1")
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]
    assert page["X-Frame-Options"] == "DENY"
    assert "Access-Control-Allow-Origin" not in Client().options(ROUTES[2], HTTP_ORIGIN=SITE)


@pytest.mark.slow
def test_to_a_visitor_no_other_source_exists(crawled, root, source, employee):  # noqa: F811
    crawled({"/": html("tide table")}, name="Harbour")
    write(root, {"tide.txt": "The tide and the xylophone."})
    folder = source(name="Quarantine")
    with sources.editing(folder.source, db_clock.now()):
        folder.source.properties.create(name="quarry", type="text", crawled=["file:name"])
    folder.crawl()
    SearchSettings.objects.create(open_to_visitors=True)

    def everything(client, paths):
        queries = [
            "q=tide&facets=true",
            "q=xylo",
            "q=xylophnoe",
            f"q=tide&source={folder.source.pk}",
        ]
        answers = (client.get(f"{path}?{q}") for path in paths for q in [*queries, "x.has=1"])
        return "".join(answer.text for answer in answers).lower()

    marks = ["quarantine", "quarry", "xylophone", "tide.txt"]
    assert [mark for mark in marks if mark in everything(employee, ROUTES[:2])] == marks
    assert [mark for mark in marks if mark in everything(Client(), ROUTES)] == []
    assert titles(Client(), "q=tide") == ["tide table"]
    assert employee.get("/api/v1/search?q=tide").json()["total"] == 1  # no cookie counts there


def test_a_visitor_searches_as_nobody_else_and_a_bad_token_is_no_visitor(db):
    SearchSettings.objects.create(open_to_visitors=True)
    statuses = [Client().get(f"{path}?q=a&as=unix:root").status_code for path in ROUTES]
    assert statuses == [302, 302, 403, 403]
    assert Client().get(f"{ROUTES[2]}?q=a", HTTP_AUTHORIZATION="Bearer ca_x").status_code == 401
    assert Client().get("/api/v1/search/queries").status_code == 401


def test_only_an_administrator_learns_why_the_model_fails(db, api, monkeypatch):
    def fail(*_):
        raise MeaningUnavailable("gpu7.internal refuses the connection.")

    monkeypatch.setattr("jobs.engine.search.answers.nearest", fail)
    SearchSettings.objects.create(open_to_visitors=True)
    note = Client().get(f"{ROUTES[2]}?q=tide").json()["note"]
    assert note == "The hits are ranked by their words alone for now."
    assert "gpu7" in api("GET", "/search?q=tide")["note"]


def test_a_named_site_frames_only_the_page_and_calls_only_the_search(db, employee):
    SearchSettings.objects.create(sites=[SITE])
    for page in (employee.get("/search/"), Client().get("/search/?embed=1")):
        assert f"frame-ancestors {SITE};" in page["Content-Security-Policy"]
        assert "X-Frame-Options" not in page
    assert "for people who are signed in" in page.text
    assert employee.get("/password/")["X-Frame-Options"] == "DENY"

    preflight = Client().options(ROUTES[3], HTTP_ORIGIN=SITE)
    assert (preflight.status_code, preflight["Access-Control-Allow-Origin"]) == (204, SITE)
    assert "Authorization" in preflight["Access-Control-Allow-Headers"]
    program = Client(headers={"Authorization": f"Bearer {run('token', 'site').strip()}"})
    answer = program.get(f"{ROUTES[2]}?q=a", HTTP_ORIGIN=SITE)
    assert (answer.status_code, answer["Access-Control-Allow-Origin"]) == (200, SITE)
    assert ("Origin" in answer["Vary"], "Access-Control-Allow-Credentials" in answer) == (
        True,
        False,
    )
    assert Client().get(f"{ROUTES[2]}?q=a", HTTP_ORIGIN=SITE).status_code == 401
    for path, origin in ((ROUTES[2], f"{SITE}.evil.test"), ("/api/v1/search/queries", SITE)):
        assert "Access-Control-Allow-Origin" not in program.get(path, HTTP_ORIGIN=origin)


def test_each_client_behind_the_proxy_has_its_own_limit(db, settings, clock):
    def ask(forwarded, path=ROUTES[0]):
        return Client().get(f"{path}?q=a", HTTP_X_FORWARDED_FOR=forwarded)

    settings.PROXIES = 1
    SearchSettings.objects.create(open_to_visitors=True, searches_a_minute=2)
    answers = [ask(f"10.0.0.{n}, 2001:db8::{n}", ROUTES[n % 2 * 2]) for n in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 429, 429]
    assert [answer["Retry-After"] for answer in answers[2:]] == ["45", "45"]
    assert ask("2001:db8:0:1::1").status_code == 200
    assert [ask("2001:db8::1", ROUTES[1]).status_code for _ in range(11)] == [200] * 10 + [429]
    clock.skip(seconds=45)
    assert ask("2001:db8::1").status_code == 200


def test_those_who_sign_in_are_limited_only_on_other_sites(db, employee):
    SearchSettings.objects.create(sites=[SITE], searches_a_minute=1)
    program = Client(headers={"Authorization": f"Bearer {run('token', 'site').strip()}"})
    for second_status, ask in (
        (200, lambda: employee.get("/search/?q=a")),
        (429, lambda: employee.get("/search/?q=a&embed=1")),
        (200, lambda: program.get(f"{ROUTES[2]}?q=a")),
        (429, lambda: program.get(f"{ROUTES[2]}?q=a", HTTP_ORIGIN=SITE)),
    ):
        assert (ask().status_code, (last := ask()).status_code) == (200, second_status)
    assert last["Access-Control-Expose-Headers"] == "Retry-After"


@pytest.mark.slow
def test_processes_share_the_counters_of_sqlite(settings):
    code = (
        "from django.conf import settings; from pathlib import Path; import sys, django\n"
        "django.setup(); settings.HOME = Path(sys.argv[1])\n"
        "from jobs.store import request_counts\n"
        "for _ in range(3000): request_counts._add_in_file(5, 7)"
    )
    command = [sys.executable, "-c", code, str(settings.HOME)]
    assert [child.wait() for child in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert request_counts._add_in_file(5, 7) == 6001
