"""What is kept ready for the screens that show all sources."""

from django.db import models


class Trend(models.Model):
    """A job's recent counts of documents: see `policy.common.trend`."""

    job = models.OneToOneField("Job", models.CASCADE, primary_key=True, related_name="trend")
    points = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"The trend of {self.job}"


class ComingOverlaps(models.Model):
    """Where crawls will overlap in one of the next weeks: see `engine.manage.overlaps`."""

    # The id of the last edit in the history, and the timestamp, when it was worked out.
    last_edit = models.BigIntegerField()
    timestamp = models.FloatField()
    by_host = models.JSONField()

    class Meta:
        verbose_name_plural = "coming overlaps"

    def __str__(self) -> str:
        return "The coming overlaps"
