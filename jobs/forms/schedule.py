"""Editing one schedule, for one source or for many."""

from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone

from jobs.forms.fields import LengthField, length_field
from jobs.models import Schedule
from jobs.models.schedule import ScheduleKind
from jobs.policy.scheduling.calendar import (
    DAY,
    MINUTE,
    CalendarError,
    Frequency,
    first_day_from,
    read_cron,
    read_zone,
    zone_names,
)
from jobs.policy.scheduling.schedule_sentences import MONTHS, WEEKDAYS
from jobs.store import db_clock

_FURTHEST_YEARS = 10
_REPEATS = {"repeats", "repeat_every", "repeat_for"}
_OF_FREQUENCY = {
    Frequency.DAILY: {"every", "start", *_REPEATS},
    Frequency.WEEKLY: {"every", "weekdays", "start", *_REPEATS},
    Frequency.MONTHLY: {"day", "months", "start", *_REPEATS},
    Frequency.CRON: {"cron"},
}


def used_fields(frequency: Any, repeats: bool) -> set[str]:
    used = _OF_FREQUENCY.get(frequency, set())
    return used if repeats else used - _REPEATS


def _ticks(names: tuple[str, ...], first: int, label: str, what: str) -> forms.Field:
    return forms.TypedMultipleChoiceField(
        label=label,
        choices=[(number, name[:3]) for number, name in enumerate(names, first)],
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": f"Choose at least one {what}, or it can never run."},
    )


def _time_input() -> forms.TimeInput:
    return forms.TimeInput({"type": "time"}, format="%H:%M")


class ScheduleForm(forms.ModelForm):  # type: ignore[type-arg]
    """Fields that the chosen type has no use for are neither checked nor saved."""

    weekdays = _ticks(WEEKDAYS, 0, "On", "day")
    months = _ticks(MONTHS, 1, "In", "month")
    repeats = forms.BooleanField(label="Repeat within the day", required=False)
    repeat_every = length_field(Schedule, "repeat_every", "minutes", label="Every", required=True)
    repeat_for = length_field(Schedule, "repeat_for", "minutes", label="For")

    class Meta:
        model = Schedule
        fields = [
            *("frequency", "every", "weekdays", "day", "months", "cron", "start", "end"),
            *("repeat_every", "repeat_for", "zone", "first_day"),
        ]
        widgets = {
            "frequency": forms.RadioSelect,
            "cron": forms.TextInput({"placeholder": "30 2 * * 1-5", "spellcheck": "false"}),
            "start": _time_input(),
            "end": _time_input(),
            "zone": forms.TextInput({"list": "zones", "spellcheck": "false"}),
            "first_day": forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        }
        help_texts = {
            "cron": "Minute, hour, day of month, month, day of week.",
            "end": "It may lie on the next day.",
            "first_day": "Days and weeks are counted from it. Empty: today, in that time zone.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        schedule = self.instance
        self.initial["repeats"] = schedule.repeat_every is not None
        self.initial["repeat_every"] = schedule.repeat_every or timedelta(minutes=30)
        self.fields["first_day"].required = False
        if schedule.pk is None:
            self.initial["first_day"] = None
        self.fields["cron"].required = self.fields["end"].required = True
        for name in _REPEATS if schedule.kind == ScheduleKind.WINDOW else {"end"}:
            del self.fields[name]

    def zones(self) -> list[str]:
        return list(zone_names().values())

    def is_repeating(self) -> bool:
        return bool(self.cleaned_data.get("repeats"))

    def clean_zone(self) -> str:
        try:
            return read_zone(self.cleaned_data["zone"])
        except CalendarError as error:
            raise ValidationError(str(error)) from None

    def clean_cron(self) -> str:
        try:
            return read_cron(self.cleaned_data["cron"], db_clock.now())
        except CalendarError as error:
            raise ValidationError(str(error)) from None

    def clean_first_day(self) -> Any:
        day = self.cleaned_data["first_day"]
        if day and not 2000 <= day.year <= db_clock.now().year + _FURTHEST_YEARS:
            raise ValidationError(f"Give a day between 2000 and {_FURTHEST_YEARS} years from now.")
        return day

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        used = used_fields(data.get("frequency", ""), self.is_repeating())
        for name in set().union(*_OF_FREQUENCY.values()) - used:
            data.pop(name, None)
            self.errors.pop(name, None)
        data.setdefault("repeat_every", None)
        for name in data.keys() & {"start", "end"}:
            data[name] = data[name].replace(second=0, microsecond=0)
        self._check_repeats(data["repeat_every"], data.get("repeat_for"))
        return data

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound and not self.errors and self._holds_from_now(now := db_clock.now()):
            self.instance.first_day = first_day_from(self.instance.rule, now)

    def _holds_from_now(self, now: datetime) -> bool:
        """A schedule that has begun does not wait for its first day again in another zone."""
        day, before = self.cleaned_data["first_day"], self.initial
        if day is None or day != before["first_day"]:
            return day is None
        zones = (self.cleaned_data["zone"], before["zone"])
        today, today_before = (now.astimezone(ZoneInfo(zone)).date() for zone in zones)
        return bool(today < day <= today_before)

    def _check_repeats(self, every: timedelta | None, length: timedelta | None) -> None:
        if every and every % MINUTE:
            self.add_error("repeat_every", "Give whole minutes.")
        elif length and length > DAY:
            self.add_error("repeat_for", "Repeats last a day at most, which is 1440 minutes.")
        elif every and length and every >= length:
            self.add_error("repeat_for", "It would never repeat. Make this longer than “Every”.")


class ScheduleValuesForm(ScheduleForm):
    """Takes typed values by their YAML keys, where no checkbox says that a schedule repeats."""

    def is_repeating(self) -> bool:
        return "repeat_every" in self.fields and bool(self.data["repeat_every"])


class StaggeredScheduleForm(ScheduleForm):
    """One schedule for many sources."""

    kinds = ScheduleKind.choices
    spread = LengthField(
        "hours",
        label="Spread the starts over",
        required=False,
        initial=timedelta(hours=4),
        help_text="From the start time on. Sources on one host follow each other. Empty: all "
        "start at once.",
    )
    replaces = forms.BooleanField(
        label="Replace the schedules of this kind that they have", required=False, initial=True
    )

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if data.get("frequency") == Frequency.CRON:  # the page hides the field
            self.errors.pop("spread", None)
            data["spread"] = None
        elif data.get("spread") and data["spread"] > DAY:
            self.add_error("spread", "Starts are spread over 24 hours at most.")
        return data


def new_schedule(kind: str, now: datetime) -> Schedule:
    """What the editor opens with, in the browser's time zone."""
    zone = timezone.get_current_timezone_name()
    schedule = Schedule(kind=kind, zone=zone, weekdays=[5])
    if kind == ScheduleKind.FULL:
        schedule.frequency = Frequency.WEEKLY.value
    elif kind == ScheduleKind.WINDOW:
        schedule.start, schedule.end = time(20), time(6)
    schedule.first_day = first_day_from(schedule.rule, now)
    return schedule
