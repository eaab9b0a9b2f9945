from datetime import time
from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from jobs.models.fields import choices_of
from jobs.policy.scheduling.calendar import DAY, MOST_EVERY, Frequency, Recurrence, Window
from jobs.policy.scheduling.schedule_sentences import sentence


def all_months() -> list[int]:
    return list(range(1, 13))


class ScheduleKind(models.TextChoices):
    FULL = "full", "Full crawl"
    INCREMENTAL = "incremental", "Incremental crawl"
    WINDOW = "window", "Run window"


class Schedule(models.Model):
    """When a job starts a crawl, or may run.

    Change one only through `engine.lifecycle.schedules`.
    """

    job = models.ForeignKey("Job", models.CASCADE, related_name="schedules")
    kind = models.CharField(max_length=12, choices=ScheduleKind)
    frequency = models.CharField(
        "type", max_length=10, choices=choices_of(Frequency), default=Frequency.DAILY.value
    )
    every = models.PositiveSmallIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(MOST_EVERY)]
    )
    weekdays = models.JSONField(default=list, blank=True, help_text="Monday is 0.")
    day = models.PositiveSmallIntegerField(
        "day of the month",
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(31)],
        help_text="A month with fewer days uses its last.",
    )
    months = models.JSONField(default=all_months, blank=True)
    cron = models.CharField("cron expression", max_length=200, blank=True)
    first_day = models.DateField()
    start = models.TimeField("start time", default=time(2))
    end = models.TimeField("end time", null=True, blank=True)
    repeat_every = models.DurationField(null=True, blank=True)
    repeat_for = models.DurationField(default=DAY)
    zone = models.CharField("time zone", max_length=64)
    next_at = models.DateTimeField("next start", null=True, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return sentence(self.rule)

    @property
    def rule(self) -> Recurrence | Window:
        return self.window if self.kind == ScheduleKind.WINDOW else self.recurrence

    @property
    def recurrence(self) -> Recurrence:
        return Recurrence(
            Frequency(self.frequency),
            ZoneInfo(self.zone),
            self.first_day,
            self.start,
            self.every,
            frozenset(self.weekdays),
            self.day,
            frozenset(self.months),
            self.cron,
            self.repeat_every,
            self.repeat_for,
        )

    @property
    def window(self) -> Window:
        return Window(self.recurrence, self.start if self.end is None else self.end)


class ScheduleEntry(models.Model):
    """What came of a scheduled start that did not simply start a crawl on time."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="schedule_log")
    at = models.DateTimeField()
    text = models.TextField()
    times = models.PositiveIntegerField(default=1, help_text="In a row.")

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "schedule entries"

    def __str__(self) -> str:
        return self.text
