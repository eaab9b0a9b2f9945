"""However many jobs and calls there are, and whatever the workers do, wake-ups do not pile up."""

import shutil
import tempfile
from pathlib import Path

import pytest
from django.conf import settings
from django.utils import timezone

from crawladmin import wake_ups
from crawladmin.beat import Scheduler
from crawladmin.celery import app
from jobs import tasks
from jobs.engine.lifecycle import control
from tests.cluster.services import RabbitMq, Redis
from tests.crawler import Crawler
from tests.installation import eventually
from tests.site import fan

QUEUES = ("tick", "fetch", "propagate", "deliver")
COUNT = f"""
from crawladmin import wake_ups
from crawladmin.celery import app
def count():
    with app.connection_for_write() as broker:
        print(*(wake_ups.waiting(broker, queue) for queue in {QUEUES}), flush=True)
"""


@pytest.fixture
def folder():
    shutil.rmtree(settings.HOME / "broker", ignore_errors=True)
    return settings.HOME / "broker"


def test_many_jobs_and_calls_leave_one_wake_up_for_each_queue_with_work(db, folder, serve_site):
    site = serve_site(fan(1))
    Crawler(site).start()
    for _ in range(12):
        control.start(Crawler(site).job_id, timezone.now())
        tasks.wake()
    assert sorted(file.name for file in folder.iterdir()) == ["fetch.msg", "propagate.msg"]


def test_beat_sends_a_tick_once_the_last_was_taken_whatever_the_time(folder, monkeypatch):
    scheduler = Scheduler(app)
    assert [scheduler.tick() for _ in range(5)] == [1] * 5
    (tick,) = folder.iterdir()
    tick.unlink()
    monkeypatch.setattr(app, "now", lambda: timezone.now().replace(year=2000))
    assert (scheduler.tick(), list(folder.iterdir())) == (1, [tick])


def test_a_broker_that_takes_nothing_is_told_of_once_for_each_outage(folder, caplog):
    for _ in range(2):
        assert wake_ups.send("tick")
        shutil.rmtree(folder)
        folder.touch()
        answers = [wake_ups.send("tick") for _ in range(3)]
        folder.unlink()
        assert answers == [False] * 3
    told = [record for record in caplog.records if record.name == wake_ups.__name__]
    assert [("takes no wake-ups" in r.getMessage(), r.exc_info) for r in told] == [(True, None)] * 2


@pytest.fixture(params=[Redis, RabbitMq])
def broker(request, installation):
    kind = request.param
    with tempfile.TemporaryDirectory() as place:
        Path(place).chmod(0o755)
        with kind(Path(place, "broker"), installation.folder / "broker.log") as service:
            installation.environment["CELERY_BROKER_URL"] = service.url
            yield service
            installation.stop()


@pytest.mark.slow
@pytest.mark.process
def test_a_real_broker_holds_one_for_each_queue_also_after_its_restart(installation, broker):
    flood = """
import pathlib, time
for signal in ("first", "second"):
    while not pathlib.Path(FOLDER, signal).exists():
        time.sleep(0.05)
    assert all(map(wake_ups.send, ["tick", "turn", "advance", "deliver"] * 50))
    count()
"""
    code = f"FOLDER = {str(installation.folder)!r}\n{COUNT}{flood}"
    sender = installation.spawn("shell", "--verbosity=0", "--command", code)
    (installation.folder / "first").touch()
    assert sender.stdout.readline() == "1 1 1 1\n"
    broker.restart()
    (installation.folder / "second").touch()
    assert sender.communicate(timeout=60)[0] == "1 1 1 1\n"


@pytest.mark.slow
@pytest.mark.process
def test_a_worker_discards_the_backlog_that_it_finds_in_a_real_broker(installation, broker):
    backlog = "for _ in range(500): app.send_task('jobs.tasks.gone', queue='propagate')\ncount()"
    assert installation.shell(COUNT + backlog) == "0 0 500 0\n"
    installation.celery("worker", "--pool=solo", "--queues=propagate")
    eventually(lambda: installation.shell(f"{COUNT}count()") == "0 0 0 0\n")
    assert "jobs.tasks.gone" not in (installation.folder / "others.log").read_text()
