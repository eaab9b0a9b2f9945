from datetime import datetime

from jobs.config.values import Given, Values, check, fields_of, invalid, under
from jobs.engine.lifecycle import schedules
from jobs.forms.schedule import ScheduleValuesForm, used_fields
from jobs.models import Job, Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.scheduling.calendar import Frequency
from jobs.policy.scheduling.schedule_sentences import MONTHS, WEEKDAYS

_WEEKDAYS, _MONTHS = ([name[:3].lower() for name in names] for names in (WEEKDAYS, MONTHS))


def describe(schedule: Schedule) -> Values:
    """Only the keys that its frequency and kind have a use for."""
    values = _all_of(schedule)
    return {key: values[key] for key in values if key in _used(values)}


def _all_of(schedule: Schedule) -> Values:
    return {
        **fields_of(schedule, "kind", "frequency", "every"),
        "weekdays": [_WEEKDAYS[day] for day in sorted(schedule.weekdays)],
        "day": schedule.day,
        "months": [_MONTHS[month - 1] for month in sorted(schedule.months)],
        "cron": schedule.cron,
        "start": f"{schedule.start:%H:%M}",
        "end": "" if schedule.end is None else f"{schedule.end:%H:%M}",
        **fields_of(schedule, "repeat_every", "repeat_for", "zone"),
        "first_day": str(schedule.first_day or ""),
    }


def _used(values: Values) -> set[str]:
    is_window = values["kind"] == ScheduleKind.WINDOW
    used = used_fields(values["frequency"], bool(values["repeat_every"]) and not is_window)
    return used | {"kind", "frequency", "zone", "first_day"} | ({"end"} if is_window else set())


def fill(schedule: Schedule, given: Given) -> None:
    """It is not saved. Raises Invalid."""
    if not (schedule.kind or "kind" in given):
        raise invalid("kind", "Give full, incremental or window.")
    if schedule.pk is None:
        schedule.zone = "UTC"
        implied = {"cron": "cron", "weekdays": "weekly", "day": "monthly", "months": "monthly"}
        schedule.frequency = next((f for key, f in implied.items() if key in given), "daily")
    values = _all_of(schedule) | dict(given)
    if unused := [key for key in given if given[key] and key not in _used(values)]:
        what = "window" if values["kind"] == ScheduleKind.WINDOW else "schedule"
        raise invalid(unused[0], f"This {Frequency(values['frequency'])} {what} has no use for it.")
    schedule.kind = values["kind"]
    values["weekdays"] = [_WEEKDAYS.index(day) for day in values["weekdays"]]
    values["months"] = [_MONTHS.index(month) + 1 for month in values["months"]]
    check(ScheduleValuesForm(values, instance=schedule))


def replace(job: Job, entries: list[Values], now: datetime) -> None:
    """One that stays keeps its row, and so its first day and its next start."""
    stored = list(job.schedules.all())
    for number, given in enumerate(entries):
        with under(number):
            fill(schedule := Schedule(job=job), given)
        free = {} if given.get("first_day") else {"first_day": None}
        twins = (old for old in stored if describe(old) | free == describe(schedule) | free)
        if twin := next(twins, None):
            stored.remove(twin)
        else:
            schedules.save(schedule, now)
    for schedule in stored:
        schedules.delete(schedule, now)
