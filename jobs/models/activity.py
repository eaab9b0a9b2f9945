from django.db import models


class Activity(models.Model):
    """What one job's crawls did in one hour, for the dashboard's charts."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="+", db_index=False)
    hour = models.DateTimeField(db_index=True)
    checked = models.BigIntegerField()
    changed = models.BigIntegerField(help_text="Added, changed or removed.")
    failed = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "activities"
        constraints = [models.UniqueConstraint(fields=["job", "hour"], name="one_row_an_hour")]

    def __str__(self) -> str:
        return f"{self.job} at {self.hour}"
