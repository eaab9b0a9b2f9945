"""The clock is set back or forward, and crawls go on without breaking a promise to a site."""

from datetime import time, timedelta
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db.models import DateTimeField
from django.utils import timezone

from jobs.engine.core import workers
from jobs.engine.diagnostics import concerns
from jobs.engine.lifecycle import clock_steps, control
from jobs.engine.run import tick
from jobs.http.auth import form_login
from jobs.models import Document, Host, Output, Worker
from jobs.store import leases
from tests.crawler import add_rule, counts, set_login, set_quotas
from tests.http.protected import ADA
from tests.site import Answer, chain, error, fan, html, sitemap

pytestmark = pytest.mark.slow

STEPS = [{"hours": -1}, {"seconds": -40}, {"days": -400}, {"hours": 1}]


def finish(crawler, clock):
    for _ in range(3):
        crawler.work()
        clock.skip(seconds=1)
    return crawler.job.state, len(crawler.index())


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_a_crawl_goes_on_after_a_step_during_a_turn(crawler_of, clock, step):
    def set_the_clock(_request):
        clock.skip(**steps.pop() if steps else {})
        return chain(6)["/3"]

    steps = [step]
    crawler = crawler_of({**chain(6), "/3": set_the_clock}, delay=0.01)
    crawler.start()
    assert finish(crawler, clock) == ("idle", 6)
    assert [path for path in crawler.site.asked() if path != "/3"] == ["/", "/1", "/2", "/4", "/5"]


@pytest.mark.parametrize("step", STEPS, ids=str)
@pytest.mark.parametrize("stage", ["started", "fetching"])
def test_a_crawl_goes_on_after_a_step_while_nothing_ran(crawler_of, clock, stage, step):
    crawler = crawler_of(chain(6), delay=0.01)
    control.start(crawler.job_id, timezone.now())
    if stage == "fetching":
        crawler.settle()
        crawler.fetch_until(lambda: "/2" in crawler.site.asked())
    clock.skip(**step)
    assert finish(crawler, clock) == ("idle", 6)


@pytest.mark.parametrize("minutes", [(0, -60), (-60, 0)], ids=["during", "before"])
def test_a_crawl_takes_nothing_from_before_the_step_for_its_own(crawled, clock, minutes):
    pages = {"/map": sitemap(("/a", "2020-01-01")), "/a": html("old")}
    crawler = crawled(pages, start="/map", trust_dates=True)
    crawler.job.schedule_log.create(at=timezone.now(), text="A crawl was skipped.")
    crawler.site.pages.update({"/map": sitemap(("/a", "2020-01-02")), "/a": html("new")})
    clock.skip(minutes=minutes[0])
    crawler.start()
    clock.skip(minutes=minutes[1])
    clock_steps.correct_stored_times()
    assert [c for c in concerns.concerns(timezone.now()) if c.key.startswith("late")] == []
    finish(crawler, clock)
    assert crawler.text("/a") == "This is new."


def test_every_stored_time_is_corrected_or_holds_nothing_up():
    by_a_rule_of_their_own = """Crawl.attended_until Host.lease_until Output.lease_until
        HostQueue.due_at QuotaCharge.at Schedule.next_at ClockReading.at
        ClockReading.second_look_at Scan.lease_until Embedding.lease_until"""
    hold_no_crawl_up = """Activity.hour Alert.ended_at AlertChannel.sent_at Audit.asked_at
        Audit.ended_at Document.listed_at Document.published_at Document.feed_date
        LogEntry.at Output.error_at
        Output.sent_at RulebookState.counted_at HistoryEntry.at Invitation.expires_at
        Token.made_at Token.used_at Token.revoked_at Submission.at"""
    listed = {
        f"{model.__name__}.{column}"
        for columns in (clock_steps.BROUGHT_TO_NOW, clock_steps.MOVED_WITH_THE_CLOCK)
        for model, names in columns.items()
        for column in names
    }
    stored = {
        f"{model.__name__}.{field.name}"
        for model in apps.get_app_config("jobs").get_models()
        for field in model._meta.fields
        if isinstance(field, DateTimeField)
    }
    assert stored - listed == {*by_a_rule_of_their_own.split(), *hold_no_crawl_up.split()}


def test_a_continuous_job_rechecks_as_soon_as_it_would_have(continuous):
    minute = timedelta(minutes=1)
    crawler = continuous(fan(2), min_interval=minute, max_interval=minute)
    assert crawler.after(hours=-1) == []
    assert crawler.after({"/1": html("edited")}, minutes=1) == ["/", "/1", "/2"]
    assert "edited" in crawler.text("/1")


@pytest.mark.parametrize("cause", ["quota", "Retry-After", "pace"])
def test_a_wait_keeps_the_length_that_it_had_left(crawler_of, clock, cause):
    answers = iter([error(429, Retry_After="3000")] * (cause == "Retry-After"))
    pages = {**chain(2), "/": lambda _: next(answers, chain(2)["/"])}
    crawler = crawler_of(pages, obey_robots_txt=False)
    if cause == "quota":
        set_quotas(f"{crawler.site.origin[7:]}#1")
    elif cause == "pace":
        add_rule(delay=3000)
    crawler.start()
    crawler.work()
    for minutes, has_gone_on in ((-90, False), (45, False), (17, True)):
        clock.skip(minutes=minutes)
        crawler.work()
        assert (len(crawler.site.asked()) > 1) == has_gone_on


def test_a_dead_machines_leases_and_workers_end_in_the_usual_time(crawler_of, clock):
    crawler, now = crawler_of(fan(1)), timezone.now()
    crawler.start()
    clock_steps.correct_stored_times()
    for model in (Host, Output):
        model.objects.update(lease_token="t", lease_machine="far", lease_until=now + leases.LENGTH)
    Worker.objects.create(machine="far", pid=1, queues=["fetch"], started_at=now, seen_at=now)
    clock.skip(hours=-1)
    clock_steps.correct_stored_times()
    assert not tick.wake_ups(timezone.now()).turn
    clock.skip(minutes=1)
    assert workers.serving("fetch", timezone.now()) == 0
    assert finish(crawler, clock) == ("idle", 2)


def test_what_a_process_writes_before_it_notices_is_corrected_too(crawler_of, clock):
    crawler = crawler_of(fan(1))
    crawler.start()
    clock_steps.correct_stored_times()
    before = timezone.now()
    clock.skip(hours=-1)
    clock_steps.correct_stored_times()
    Document.objects.update(due_at=before)
    clock.skip(seconds=30)
    assert finish(crawler, clock) == ("idle", 2)


def test_schedules_and_windows_go_by_the_new_time(crawler_of, clock):
    clock.set(timezone.now().replace(hour=4, minute=0) + timedelta(days=400))
    scheduled, waiting = crawler_of(fan(1)), crawler_of(fan(1))
    schedule = scheduled.schedule("full")
    waiting.schedule("window", start=time(2), end=time(3, 30))
    waiting.start()
    waiting.work()
    assert waiting.job.state == "waiting"
    clock.skip(days=-399, hours=-1)
    assert finish(waiting, clock) == ("idle", 2)
    schedule.refresh_from_db()
    assert timedelta(hours=22) < schedule.next_at - timezone.now() < timedelta(hours=23)


def test_a_login_from_before_the_step_is_renewed_when_it_expires(crawler_of, monkeypatch):
    def guarded(request):
        return html("secret") if "/in" in crawler.site.asked() else error(401)

    form = "<form action=/in method=post><input name=u><input type=password name=p></form>"
    crawler = crawler_of({"/login": Answer(form), "/in": html("in"), "/": guarded})
    login = {"login_page": crawler.address("/login"), "success_text": "This is in", **ADA}
    set_login(crawler.source, method="form", **login)
    crawler.crawl()
    an_hour_back = SimpleNamespace(time=lambda: timezone.now().timestamp() - 3600)
    monkeypatch.setattr(form_login, "time", an_hour_back)
    assert counts(crawler.crawl()) == {"unchanged": 1}
