from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

_DAYS = [MinValueValidator(1), MaxValueValidator(36_500)]


class Retention(models.Model):
    """A single row: how long old rows are kept. See `engine.system.retention`."""

    log_days = models.PositiveIntegerField(
        "days to keep the crawl log",
        default=30,
        validators=_DAYS,
        help_text="Its line for each document that a crawl added, changed, removed or failed on.",
    )
    history_days = models.PositiveIntegerField(
        "days to keep the history",
        default=365,
        validators=_DAYS,
        help_text="Crawls with their counts, alerts, and who changed what. A job’s last crawl of "
        "each kind always stays.",
    )
    search_days = models.PositiveIntegerField(
        "days to keep the counts of queries",
        default=90,
        validators=_DAYS,
        help_text="What people have searched for on each day. The counts hold no names.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "retention"

    def __str__(self) -> str:
        return "Retention"

    @classmethod
    def current(cls) -> "Retention":
        return cls.objects.first() or cls(pk=1)
