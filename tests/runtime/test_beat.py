from crawladmin.beat import Scheduler
from crawladmin.celery import app
from jobs import tasks


def test_a_broker_that_takes_no_ticks_is_told_of_once_for_each_outage(monkeypatch, caplog):
    answers = [OSError(28, "No space left on device")] * 3 + [None, OSError(28, "Full again")]

    def send(*_, **__):
        if error := answers.pop(0):
            raise error

    monkeypatch.setattr(app.tasks[tasks.tick.name], "apply_async", send)
    scheduler = Scheduler(app)
    while answers:
        scheduler.apply_entry(scheduler.schedule["tick"])
    assert [(record.getMessage(), record.exc_info) for record in caplog.records] == [
        ("The broker takes no ticks: OSError(28, 'No space left on device')", None),
        ("The broker takes no ticks: OSError(28, 'Full again')", None),
    ]
