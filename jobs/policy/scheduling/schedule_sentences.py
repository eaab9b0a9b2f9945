"""A schedule as a sentence."""

from collections.abc import Sequence
from datetime import datetime, time

from cronsim import CronSim

from jobs.policy.common.durations import exactly
from jobs.policy.scheduling.calendar import DAY, Frequency, Recurrence, Window

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)


def sentence(rule: Recurrence | Window) -> str:
    recurrence = rule.opens if isinstance(rule, Window) else rule
    if recurrence.frequency == Frequency.CRON:
        words = CronSim(recurrence.cron, datetime.combine(recurrence.first_day, time())).explain()
        words += f", until {rule.end:%H:%M}" if isinstance(rule, Window) else ""
    else:
        words = f"{_days(recurrence)} {_times(rule)}"
    return f"{words} ({recurrence.zone.key})"


def _days(recurrence: Recurrence) -> str:
    every, weekdays = recurrence.every, sorted(recurrence.weekdays)
    if recurrence.frequency == Frequency.DAILY:
        return "Every day" if every == 1 else f"Every {every} days"
    if recurrence.frequency == Frequency.WEEKLY:
        days = _listed([WEEKDAYS[day] for day in weekdays])
        if len(weekdays) > 2 and weekdays[-1] - weekdays[0] == len(weekdays) - 1:
            days = f"{WEEKDAYS[weekdays[0]]} to {WEEKDAYS[weekdays[-1]]}"
        if len(weekdays) == len(WEEKDAYS) and every == 1:
            return "Every day"
        return f"Every {days}" if every == 1 else f"Every {every} weeks on {days}"
    months = _listed([MONTHS[month - 1] for month in sorted(recurrence.months)])
    day = "the last day" if recurrence.day == 31 else f"day {recurrence.day}"
    return f"On {day} of {'every month' if len(recurrence.months) == 12 else months}"


def _times(rule: Recurrence | Window) -> str:
    if isinstance(rule, Window):
        next_day = " the next day" if rule.end <= rule.opens.start else ""
        return f"from {rule.opens.start:%H:%M} to {rule.end:%H:%M}{next_day}"
    if rule.repeat_every is None:
        return f"at {rule.start:%H:%M}"
    length = "24 h" if rule.repeat_for == DAY else exactly(rule.repeat_for)
    return f"from {rule.start:%H:%M}, every {exactly(rule.repeat_every)} for {length}"


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
