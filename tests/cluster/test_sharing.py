"""What one worker leaves to the others, and whose clock counts."""

import time
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from crawladmin import wake_ups
from jobs import tasks
from jobs.engine.core import workers
from jobs.engine.fetch.fetch_worker import open_turn
from jobs.models import Host, Worker
from jobs.store import db_clock, leases
from tests.site import chain, fan, html


def leased_hosts():
    return Host.objects.filter(lease_until__isnull=False).count()


@pytest.fixture
def six_hosts(crawler_of, serve_site):
    crawler = crawler_of({}, delay=1)
    crawler.edit(starts=[f"{serve_site(chain(9)).origin}/" for _ in range(6)])
    crawler.start()
    return crawler


def test_a_worker_keeps_to_its_connections(six_hosts, settings):
    settings.WORKER_CONNECTIONS = 9
    with open_turn() as turn:
        assert turn.plan()
        turn.fetch()
        assert leased_hosts() == 2
    assert leased_hosts() == 0


def test_a_worker_takes_its_part_and_wakes_another_once(six_hosts, monkeypatch):
    now, woken = timezone.now(), []
    for pid in range(3):
        Worker.objects.create(pid=pid, queues=["fetch"], started_at=now, seen_at=now)
    monkeypatch.setattr(tasks, "_go_on", iter([True, True, False]).__next__)
    monkeypatch.setattr(tasks, "wake", lambda: None)
    monkeypatch.setattr(wake_ups, "send", lambda task: woken.append((task, leased_hosts())))
    tasks.turn.run()
    assert woken == [("turn", 2)]


def test_a_turn_that_wakes_after_its_lease_sends_no_request(crawler_of, clock):
    def freeze(_request):
        clock.skip(minutes=1)
        return html("leaf")

    crawler = crawler_of({**fan(5), "/1": freeze}, connections=1)
    crawler.start()
    crawler.fetch_until(lambda: "/1" in crawler.site.asked())
    assert crawler.site.asked()[-1] == "/1"


@pytest.mark.only_on("postgresql")  # SQLite has no clock of its own
def test_a_machine_whose_clock_is_wrong_goes_by_the_databases(db, clock, monkeypatch):
    host, now = Host.objects.create(origin="http://a.test"), timezone.now()
    leases.take(Host, [host.pk], "theirs", now)
    monkeypatch.setattr(db_clock, "_measured", None)
    db_clock.synchronise(connection)
    clock.skip(hours=1)
    ahead = SimpleNamespace(time=lambda: time.time() + 3600, clock_gettime=time.clock_gettime)
    monkeypatch.setattr(db_clock, "time", ahead)
    assert leases.take(Host, [host.pk], "ours", db_clock.now()) == []  # before it has asked
    monkeypatch.setattr(db_clock, "_measured", None)
    db_clock.synchronise(connection)
    assert leases.take(Host, [host.pk], "ours", db_clock.now()) == []
    workers.report(now, name="one", started_at=now, clock_offset=db_clock.offset())
    assert "one is 3,600 s off" in workers.skew(now)
