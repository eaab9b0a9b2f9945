from django.db import models


class Worker(models.Model):
    """A process that runs Celery's tasks, as it last reported itself. See `engine.core.workers`."""

    name = models.CharField(max_length=300)
    # These two are what its leases carry.
    machine = models.CharField(max_length=300)
    pid = models.IntegerField()
    queues = models.JSONField(default=list)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    ticked_at = models.DateTimeField(null=True)
    clock_offset = models.FloatField(default=0, help_text="Of the database’s clock, in seconds.")
    task = models.CharField(max_length=100, blank=True)
    task_since = models.DateTimeField(null=True)
    # Why it cannot recognise scans, or "" if it can. Null: that is not its work.
    ocr_problem = models.TextField(null=True, blank=True)  # noqa: DJ001
    # Why it has no browser, or "" if it has one. Null: it does not fetch.
    browser_problem = models.TextField(null=True, blank=True)  # noqa: DJ001

    class Meta:
        ordering = ["name", "pid"]
        constraints = [models.UniqueConstraint(fields=["machine", "pid"], name="one_row_a_process")]

    def __str__(self) -> str:
        return self.name
