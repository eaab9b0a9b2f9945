"""Acting on many sources at once, and spreading their load."""

from datetime import UTC, datetime, time, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from jobs.engine.manage import overlaps
from jobs.models import ContentSource, Delivery, HistoryEntry, Job, Output, Schedule
from jobs.policy.common.roles import Role
from jobs.views.source_list.source_operations import Tagging
from tests.crawler import Crawler
from tests.site import fan
from tests.views.members import client_of, team, visitor
from tests.views.test_admin import as_shown


def path(name, *crawlers, more=""):
    ticks = "".join(f"&source={crawler.source.pk}" for crawler in crawlers)
    return f"/sources/all/{name}/?ticked=1{ticks}{more}"


def previewed(visit, address, **values):
    fields = as_shown(visit(address), "#bulk") | values
    del fields["csrfmiddlewaretoken"]
    screen = visit(address, **fields, preview=1)
    return screen, lambda **changes: visit(
        address, **fields | {"shown": screen.value("[name=shown]")} | changes
    )


def tags():
    return list(ContentSource.objects.order_by("pk").values_list("tags", flat=True))


def test_only_the_ticked_are_acted_on_and_the_skipped_are_named(visit, crawler_of):
    idle, running, other = (crawler_of({}, name=name) for name in ("Idle", "Busy", "Other"))
    running.start()
    address = path("full", idle, running, more="&q=e&sort=-name")
    assert visit(address).text("#skipped") == "The job is running. 1 source: Busy"
    screen = visit(address, shown=visit(address).value("[name=shown]"))
    assert "done for 1 source. Skipped 1 (Busy): The job is running." in screen.text()
    assert (idle.job.state, other.job.state, screen.value("[name=q]")) == ("running", "idle", "e")
    assert "No source is ticked" in visit(path("stop")).text()
    visit(path("stop"), go=1)
    assert idle.job.state == "running"


def test_all_that_match_reaches_other_pages_and_no_source_that_came_later(visit, serve_site):
    site = serve_site({})
    crawlers = [Crawler(site, tags=["x"] * (n < 22)) for n in range(23)]
    address = path("full", crawlers[22], more="&all=1&tag=x")
    shown = visit(address).value("[name=shown]")
    crawlers[22].edit(tags=["x"])
    assert "1 source was left alone" in visit(address, shown=shown).text()
    assert (Job.objects.filter(state="running").count(), crawlers[22].job.state) == (22, "idle")


def test_a_team_acts_on_its_own_sources_alone(crawler_of):
    own, foreign = crawler_of({}, team=team("Web")), crawler_of({}, team=team("Sales"))
    loose = crawler_of({})
    operator, editor = client_of("operator"), client_of("editor")
    forged = " ".join(f"{one.job_id}:None" for one in (own, foreign, loose))
    told = visitor(operator)("/sources/all/full/", shown=forged).text()
    assert [one.job.state for one in (own, foreign, loose)] == ["running", "idle", "idle"]
    assert "a team that you are not in" in told
    previewed(visitor(editor), "/sources/all/tag/", tags="ours")[1]()
    assert tags() == [["ours"], [], []]
    refused = {
        operator: "tag untag schedule output team",
        client_of(Role.OPERATOR): "tag untag schedule output team",
        editor: "output team",
    }
    for client, names in refused.items():
        assert {client.post(path(name, own)).status_code for name in names.split()} == {403}


def test_tags_are_added_and_removed_as_previewed(visit, crawler_of):
    crawlers = [crawler_of({}, tags=given) for given in (["a", "b"], ["c"])]
    screen, confirm = previewed(visit, path("tag", *crawlers), tags="B, a")
    assert ("It gets: a, b" in screen.text(), "has them already" in screen.text()) == (True, True)
    assert "Nothing was done yet" in confirm(tags="other").text("#conflict")
    assert tags() == [["a", "b"], ["c"]]
    confirm()
    assert HistoryEntry.objects.latest("id").differences == [["tags", "", "a; b"]]
    previewed(visit, path("untag", *crawlers), tags="a")[1]()
    assert tags() == [["b"], ["b", "c"]]
    assert visit(path("tag", *crawlers), tags=" , ", preview=1).text("#id_tags_errors")


def test_a_refused_edit_holds_up_no_other(visit, crawler_of, monkeypatch):
    def edit(self, source, values, real=Tagging.edit):
        real(self, source, values)
        if source.name == "A":
            raise PermissionDenied("Not this one.")

    monkeypatch.setattr(Tagging, "edit", edit)
    crawlers = [crawler_of({}, name=name) for name in "AB"]
    told = previewed(visit, path("tag", *crawlers), tags="x")[1]().text()
    assert (tags(), "Skipped 1 (A): Not this one." in told) == ([[], ["x"]], True)


def test_the_team_is_set_and_documents_are_reindexed(visit, crawled):
    crawler = crawled(fan(1))
    previewed(visit, path("team", crawler), team=team("Web").pk)[1]()
    assert crawler.job.source.team_name == "Web"
    visit(path("reindex", crawler), go=1)
    assert ("reindex" in crawler.job.full_crawl_cause, crawler.job.state) == (True, "idle")
    visit(path("reindex", crawler), start="on")
    assert crawler.job.crawl.kind == "full"


def test_an_added_output_gets_no_restricted_document(visit, crawled, api, tmp_path, settings):
    settings.HOME = tmp_path
    crawlers = [crawled(fan(1)), crawled(fan(2), audience="administrators")]
    api("POST", "/outputs", {"name": "copy", "kind": "folder", "path": "copy"}, 201)
    output = Output.objects.get(name="copy")
    screen, confirm = previewed(visit, path("output", *crawlers), output=output.pk)
    assert "Withheld: 3, because the source is for administrators only" in screen.text()
    confirm()
    for crawler in crawlers:
        crawler.settle()
        assert crawler.job.outputs.count() == 2
    sent = Delivery.objects.filter(output=output).values_list("document__job", flat=True)
    assert list(sent) == [crawlers[0].job_id] * 2


@pytest.fixture
def neighbours(db, serve_site, crawler_of, clock):
    """Three sources on one host, whose crawls take 50 minutes, and one on another."""
    clock.set(datetime(2026, 3, 3, 12, tzinfo=UTC))
    site = serve_site(fan(1))
    crawlers = [*(Crawler(site, name=f"Part {n}") for n in range(3)), crawler_of({}, name="Alone")]
    for crawler in crawlers:
        crawler.schedule("full")
    for crawler in crawlers[:3]:
        crawler.crawl()
        crawler.job.crawls.update(busy_seconds=50 * 60)
    return crawlers


def starts():
    return [f"{one.start:%H:%M}" for one in Schedule.objects.order_by("job")]


def test_the_week_shows_overlaps_and_staggering_ends_them(visit, neighbours):
    overlaps.keep_ready(timezone.now())
    screen = visit("/schedules/")
    assert "3 sources, up to 3 at once from Wed 02:00" in screen.text("#overlaps")
    assert screen.text("#jobs").count(f"Overlaps on {neighbours[0].site.origin}") == 3 + 3 * 6
    assert "overlap on one host in these days" in visit("/schedules/?q=alone").text("#overlaps")

    address = screen.tree.css_first("#overlaps .button").attrs["href"]
    daily = {"frequency": "daily", "zone": "UTC"}
    assert (
        "3 of these sources still overlap" in previewed(visit, address, **daily, spread=1)[0].text()
    )
    screen, confirm = previewed(visit, address, **daily, start="23:00", spread=3)
    assert "None of these crawls is expected to overlap" in screen.text()
    assert "Every day at 00:16 (UTC), in place of: Every day at 02:00" in screen.text()
    assert starts() == ["02:00"] * 4
    confirm()
    assert starts() == ["23:00", "00:16", "01:33", "02:00"]
    assert "No scheduled crawls overlap" in visit("/schedules/").text("#overlaps")


@pytest.mark.parametrize("week", ["/schedules/", "/schedules/?week=4"])
def test_the_kept_overlaps_are_the_same_and_lapse(visit, neighbours, clock, week):
    fresh = visit(week).text()
    overlaps.keep_ready(timezone.now())
    Schedule.objects.filter(job=neighbours[0].job_id).update(start=time(12))
    assert "3 sources" in visit(week).text("#overlaps")
    assert visit(week).text("#overlaps") in fresh
    clock.skip(minutes=11)
    assert "2 sources" in visit(week).text("#overlaps")


def test_new_starts_avoid_a_source_that_was_not_ticked(visit, neighbours):
    address = path("schedule", *neighbours[1:3], more="&of=full")
    previewed(visit, address, frequency="daily", zone="UTC")[1]()
    assert starts()[:2] == ["02:00", "02:50"]
    assert "No scheduled crawls overlap" in visit("/schedules/").text("#overlaps")


def test_a_schedule_that_begins_on_another_day_is_another_schedule(visit, crawler_of):
    crawler, daily = crawler_of({}), {"frequency": "daily", "zone": "UTC", "replaces": "on"}
    later = crawler.schedule("full", first_day=timezone.now().date() + timedelta(60)).next_at
    address = path("schedule", crawler, more="&of=full")
    previewed(visit, address, **daily)[1]()
    assert Schedule.objects.get().next_at < later - timedelta(50)
    assert "schedule already" in previewed(visit, address, **daily)[0].text()


def test_windows_and_cron_are_not_staggered_and_a_continuous_job_is_skipped(visit, crawler_of):
    crawlers = [crawler_of({}), crawler_of({}), crawler_of({}, continuous=True)]
    cron = {"frequency": "cron", "cron": "5 3 * * *"}
    screen, confirm = previewed(visit, path("schedule", *crawlers), **cron)
    assert "It is continuous" in screen.text("#skipped")
    confirm()
    assert [one.cron for one in Schedule.objects.all()] == ["5 3 * * *"] * 2
    assert "schedule already" in previewed(visit, path("schedule", *crawlers), **cron)[0].text()
    previewed(visit, path("schedule", *crawlers, more="&of=window"))[1]()
    assert [one.start for one in Schedule.objects.filter(kind="window")] == [time(20)] * 3
    too_long = visit(path("schedule", *crawlers), frequency="daily", spread=25, preview=1)
    assert "24 hours at most" in too_long.text("#id_spread_errors")


def test_stagger_takes_the_schedule_and_the_sources_that_overlap(visit, api):
    weekly = {"kind": "full", "weekdays": ["sat"], "start": "22:00", "zone": "Europe/Berlin"}
    nightly = {"kind": "incremental", "start": "09:00"}
    for name, own in (
        ("a", [weekly]),
        ("b", [weekly]),
        ("c", [weekly]),
        ("d", [nightly]),
        ("e", []),
    ):
        given = {"name": name, "start_addresses": [f"wiki.test/{name}/"], "schedules": own}
        api("POST", "/sources", given, 201)
    link = visit("/schedules/?week=1").tree.css_first("#overlaps a.button").attrs["href"]
    form = visit(link).tree.css_first("main form[method=post]")
    fields = {
        box.attrs["name"]: box.attrs.get("value") or "on"
        for box in form.css("input[checked], input[value]:not([type=radio], [type=checkbox])")
        if box.attrs.get("value") or box.attrs.get("type") == "checkbox"
    }
    shown = visit(link, **fields, preview=1).value("[name=shown]")
    assert "done for 2 sources" in visit(link, **fields | {"shown": shown}).text()
    full = Schedule.objects.filter(kind="full", weekdays__0__gte=5, zone="Europe/Berlin")
    assert (len({one.start for one in full}), Schedule.objects.count()) == (3, 4)
    assert "No scheduled crawls overlap" in visit("/schedules/?week=1").text("#overlaps")
