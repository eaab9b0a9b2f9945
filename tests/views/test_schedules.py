from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from jobs.config import schedules as config
from jobs.engine.lifecycle import schedules
from jobs.engine.manage import crawl_estimates
from jobs.forms.schedule import new_schedule
from jobs.models import Crawl, Schedule
from jobs.policy.scheduling.calendar import Span, window_at
from jobs.policy.scheduling.overrun import busy_spans
from tests.site import chain

SATURDAY_IN_UTC_ONLY = datetime(2026, 3, 7, 20, tzinfo=UTC)
DAILY = {
    "frequency": "daily",
    "every": 1,
    "start": "02:30",
    "zone": "europe/berlin",
    "first_day": "2026-01-01",
}


def editor(crawler, kind="full"):
    return f"/sources/{crawler.source.pk}/schedules/new/{kind}/"


def test_a_schedule_is_created_edited_and_deleted(visit, crawler_of):
    crawler = crawler_of({})
    screen = visit(editor(crawler), **DAILY)
    assert "Every day at 02:30 (Europe/Berlin)" in screen.text("#schedules")
    path = f"/sources/{crawler.source.pk}/schedules/{Schedule.objects.get().pk}/"
    assert visit(path).value("#id_start") == "02:30"
    visit(path, **DAILY | {"frequency": "cron", "cron": "5 4 * * *"})
    assert crawler.job.clock_due_at.minute == 5
    visit(path, delete=1)
    assert (Schedule.objects.count(), crawler.job.clock_due_at) == (0, None)


def test_the_editor_opens_in_the_browsers_zone(visit, admin_client, crawler_of):
    admin_client.cookies["crawladmin_zone"] = "Australia/Lord_Howe"
    assert visit(editor(crawler_of({}))).value("#id_zone") == "Australia/Lord_Howe"


@pytest.mark.parametrize(
    ("browser", "zone", "changes", "first"),
    [
        ("Pacific/Auckland", "UTC", {"frequency": "weekly", "weekdays": 5}, (7, 22)),
        ("Pacific/Auckland", "UTC", {"frequency": "cron", "cron": "0 22 * * *"}, (7, 22)),
        ("Pacific/Auckland", "UTC", {"every": 3}, (7, 22)),
        ("UTC", "Pacific/Auckland", {"every": 3}, (8, 9)),
    ],
)
def test_the_first_run_goes_by_the_schedules_zone_and_not_the_browsers(
    clock, visit, admin_client, crawler_of, browser, zone, changes, first
):
    clock.set(SATURDAY_IN_UTC_ONLY)
    admin_client.cookies["crawladmin_zone"] = browser
    path = editor(crawler_of({}))
    shown = visit(path).tree.css_first("#id_first_day").attrs.get("value", "")
    visit(path, **DAILY | {"start": "22:00", "zone": zone, "first_day": shown} | changes)
    assert Schedule.objects.get().next_at == datetime(2026, 3, *first, tzinfo=UTC)


@pytest.mark.parametrize(("typed", "day"), [({}, 7), ({"first_day": "2026-03-09"}, 9)])
def test_a_schedule_that_has_begun_has_begun_in_its_next_zone_too(clock, crawler_of, typed, day):
    clock.set(now := SATURDAY_IN_UTC_ONLY)
    schedule = Schedule(job=crawler_of({}).job)
    given = {"kind": "full", "start": "22:00", "zone": "Pacific/Auckland"}
    for values in (given | typed, {"zone": "UTC"}):
        config.fill(schedule, values)
        schedules.save(schedule, now)
    assert schedule.next_at == datetime(2026, 3, day, 22, tzinfo=UTC)


@pytest.mark.parametrize(
    ("given", "day"),
    [
        ({"kind": "full", "start": "22:00"}, 7),
        ({"kind": "full", "start": "22:00", "repeat_every": "30m"}, 6),
        ({"kind": "window", "start": "22:00", "end": "21:00"}, 6),
        ({"kind": "window", "start": "22:00", "end": "06:00", "every": 2}, 7),
    ],
)
def test_a_new_schedule_begins_yesterday_only_if_that_days_run_still_lasts(db, clock, given, day):
    clock.set(SATURDAY_IN_UTC_ONLY)
    config.fill(schedule := Schedule(), given)
    assert str(schedule.first_day) == f"2026-03-0{day}"


def test_a_preview_shows_five_runs_and_a_warning_and_saves_nothing(visit, crawled):
    crawler = crawled(chain(2))
    Crawl.objects.update(busy_seconds=7200)
    repeats = {"repeats": "on", "repeat_every": "30", "repeat_for": "4h"}
    screen = visit(editor(crawler), **DAILY, **repeats, preview=1)
    assert len(screen.tree.css(".runs li")) == 5
    assert "The last full crawl took 2 h. There is only 30 min between" in screen.text("#preview")
    assert not Schedule.objects.exists()


@pytest.mark.parametrize(
    ("changes", "field", "cause"),
    [
        ({"zone": "Mars/Olympus"}, "zone", "no time zone"),
        ({"frequency": "weekly"}, "weekdays", "can never run"),
        ({"frequency": "monthly", "day": 3}, "months", "can never run"),
        ({"frequency": "cron", "cron": "0 0 31 2 *"}, "cron", "can never run"),
        ({"frequency": "cron", "cron": "every day"}, "cron", "five fields"),
        ({"every": 0}, "every", "greater than or equal to 1"),
        ({"first_day": "9999-01-01"}, "first_day", "10 years from now"),
        ({"repeats": "on", "repeat_every": "90s", "repeat_for": "9"}, "repeat_every", "whole"),
        ({"repeats": "on", "repeat_every": "9", "repeat_for": "9"}, "repeat_for", "never repeat"),
    ],
)
def test_a_bad_schedule_is_refused_beside_its_field(visit, crawler_of, changes, field, cause):
    assert cause in visit(editor(crawler_of({})), **DAILY | changes).text(f"#id_{field}_errors")
    assert not Schedule.objects.exists()


def test_the_week_shows_every_jobs_starts_and_windows(visit, crawler_of):
    assert "No job has a schedule" in visit("/schedules/").text()
    one, other = crawler_of({}), crawler_of({})
    one.schedule("incremental", start=time(12))
    other.schedule("full", frequency="weekly", weekdays=[2], start=time(12))
    other.schedule("window", start=time(8), end=time(18))
    tree = visit("/schedules/?week=1").tree
    assert [len(tree.css(f"#jobs rect.{kind}")) for kind in ("incremental", "full", "window")] == [
        7,
        1,
        7,
    ]


def test_a_new_overnight_window_is_open_in_the_night_in_which_it_is_made(clock):
    clock.set(night := datetime(2026, 3, 3, 1, tzinfo=UTC))
    assert window_at([new_schedule("window", night).window], night)[0]


def test_the_editor_warns_of_starts_outside_the_windows(crawler_of):
    crawler = crawler_of({})
    crawler.schedule("window", start=time(20), end=time(23))
    warning = crawl_estimates.warning(crawler.schedule("full", start=time(8)), timezone.now())
    assert warning == "Some starts lie outside the run windows. The first such crawl waits 12 h."


def test_the_week_draws_a_crawl_where_its_windows_let_it_run():
    def at(*hours):
        return [datetime(2026, 3, 3, hour, tzinfo=UTC) for hour in hours]

    windows = [Span(*at(2, 4)), Span(*at(10, 20))]
    busy = busy_spans(at(0, 3, 16), timedelta(hours=3), windows)
    assert busy == [Span(*at(2, 4)), Span(*at(10, 12)), Span(*at(16, 19))]
