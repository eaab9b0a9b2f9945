from django.db import models


class Forecast(models.Model):
    """What an edit that is not saved yet would do to a job's scope.

    See `engine.manage.scope_preview`.
    """

    job = models.ForeignKey("Job", models.CASCADE, related_name="+")
    question = models.JSONField()
    digest = models.BigIntegerField()
    asked_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    reached = models.BigIntegerField(default=0)
    answer = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"A forecast for {self.job}"
