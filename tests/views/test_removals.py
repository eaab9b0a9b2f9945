"""What an edit or an approval removes is booked on it, and a finished crawl never changes."""

import csv
import io

import pytest
from django.utils import timezone

from jobs.engine.documents import removals
from jobs.engine.lifecycle import control, reindex
from jobs.engine.run import chores
from jobs.engine.system import retention
from jobs.models import Crawl, LogEntry, Output, Removal
from jobs.policy.common.job_states import Event
from tests.commands.test_crawl import crawl, run
from tests.crawler import counts, set_quotas
from tests.installation import source_form
from tests.site import error, fan, html, library


def gone(numbers):
    return {f"/{n}": error(404) for n in numbers}


def ended():
    crawls = Crawl.objects.exclude(ended_at=None)
    return {
        row["id"]: (row, list(LogEntry.objects.filter(crawl=row["id"]).order_by("id").values()))
        for row in crawls.values()
    }


def approve(crawler, visit, cause="gone"):
    visit(f"/sources/{crawler.source.pk}/held/", remove=cause, shown=crawler.job.held_stamp)


@pytest.fixture
def held(crawled):
    """Of 40 leaves, 20 answer 404 and 10 more have lost their link."""
    crawler = crawled(fan(40), name="Wiki")
    crawler.crawl({**gone(range(1, 21)), "/": fan(30)["/"]})
    return crawler


@pytest.mark.slow
def test_nothing_changes_a_finished_crawl(held, visit, limit):
    now, leaf, before = timezone.now, held.document("/21").pk, ended()

    def add_a_start_address_beyond_the_limit():
        limit(documents=1)
        held.edit(starts=["/", "/new"])

    for follow in (
        lambda: approve(held, visit),
        lambda: visit("/documents/exclude/", document=leaf, confirmed=1),
        lambda: held.edit(rules=[("exclude", "/22")], staying=0),
        lambda: (set_quotas(f"{held.site.origin}/23"), held.crawl()),
        lambda: visit(held.document("/24").get_absolute_url(), check=1),
        lambda: held.edit(max_depth=0, staying=0),
        add_a_start_address_beyond_the_limit,
        lambda: reindex.reindex(held.job_id, now()),
        lambda: reindex.reset(held.job_id, now(), Output.objects.get().pk),
    ):
        follow()
        held.work()
        assert {pk: ended()[pk] for pk in before} == before
        before = ended()
    assert "new ones were left out" in held.crawl().problems[0]


def test_an_edit_is_shown_with_its_maker_its_change_and_its_documents(crawled, visit, admin_client):
    crawler = crawled(fan(9), name="Wiki")
    crawler.crawl()
    path = f"/sources/{crawler.source.pk}/edit/"
    form = source_form(crawler.address("/"), name="Wiki", max_depth=0)
    visit(path, **form, confirmed=visit(path, **form).value("#forecast button"))
    crawler.settle()

    job = visit(crawler.source.get_absolute_url())
    assert "10 unchanged 0 removed" in job.text("#now")
    assert "edits and approvals have removed 9 documents" in job.text("#now")
    assert job.text("#removals td") == "Edit by admin max_depth 0 9 removed"
    own = visit(job.tree.css_first("#removals a").attrs["href"])
    assert set(own.text("#log tbody th").split()) == {
        crawler.address(f"/{n}") for n in range(1, 10)
    }
    assert visit("/log/?outcome=removed").text("#log").count("Wiki: Edit by admin") == 9
    table = b"".join(admin_client.get("/log/?outcome=removed&format=csv").streaming_content)
    rows = list(csv.DictReader(io.StringIO(table.decode())))
    assert [(row["crawl"], row["removal"]) for row in rows] == [("", "Edit by admin")] * 9
    assert "19 added, changed or removed" in visit("/").text()


def test_an_exclusion_is_signed_even_if_its_rule_was_there(crawled, visit):
    crawler = crawled(fan(2))
    leaf = crawler.document("/1")
    crawler.edit(rules=[("exclude", f"{leaf.address}$")])
    crawler.source.rules.update(match_case=True)
    visit("/documents/exclude/", document=leaf.pk, confirmed=1)
    assert visit(crawler.source.get_absolute_url()).text("#removals td") == (
        "Exclusion by admin 1 removed"
    )


def test_approvals_that_wait_together_each_get_their_own(held, visit, api, monkeypatch):
    monkeypatch.setattr(chores, "CHUNK", 7)
    approve(held, visit, "unreachable")
    for _ in range(2):
        api("POST", f"/jobs/{held.source.pk}/approve-removals")
    held.settle()

    found = api("GET", f"/removals?source={held.source.pk}")["items"]
    assert [(r["kind"], r["who"], r["removed"]) for r in found] == [
        ("approval", "the token “tests”", 20),
        ("approval", "admin", 10),
    ]
    log = api("GET", f"/removals/{found[1]['id']}/log")["items"]
    assert {entry["address"] for entry in log} == {held.address(f"/{n}") for n in range(31, 41)}
    job = api("GET", f"/jobs/{held.source.pk}")
    assert (job["held"], job["last_crawl"]["held"], job["last_crawl"]["removed"]) == (0, 30, 0)


def test_the_metrics_and_the_command_keep_an_approval_apart(held, visit, client, capsys):
    def metrics():
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text

    token = run("token", "Prometheus").strip()
    approve(held, visit)
    result = crawl("Wiki")
    assert (result["removed"], result["held"]) == (0, 10)
    assert "Approval by admin, apart from the crawl: 20 removed." in capsys.readouterr().err
    assert 'crawl_documents{outcome="removed",source="Wiki"} 0.0' in metrics()
    assert 'removed_documents{kind="approval",source="Wiki"} 20.0' in metrics()
    crawl("Wiki")
    assert "removed_documents{" not in metrics()


def test_an_edit_in_mid_crawl_neither_counts_for_it_nor_tightens_its_brake(crawled):
    crawler = crawled(library(10) | {"/": html("home", "/more", *library(10)), "/more": html("no")})
    new = {f"/new/{n}": html(f"new {n}") for n in range(20)}
    crawler.site.pages |= new | {"/more": html("no", *new)} | gone(range(1, 6))
    running = crawler.start()
    crawler.fetch_until(lambda: False)
    control.send(crawler.job_id, Event.PAUSE, timezone.now())
    crawler.edit(max_depth=1, staying=0)
    crawler.settle()
    control.send(crawler.job_id, Event.RESUME, timezone.now())
    crawler.work()
    running.refresh_from_db()
    assert (counts(running)["added"], running.removed, running.held) == (20, 5, 0)
    assert Removal.objects.get().removed == 20


def test_a_removal_is_kept_as_long_as_the_history_or_its_log(held, clock):
    removals.approve(held.job_id, ["gone"], held.job.held_stamp, clock.now())
    clock.skip(days=4000)
    retention.prune(60, clock.now())
    held.settle()
    retention.prune(60, clock.now())
    assert Removal.objects.get().removed == LogEntry.objects.count() == 20
    clock.skip(days=4000)
    retention.prune(60, clock.now())
    assert not Removal.objects.exists()
