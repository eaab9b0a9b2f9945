from django.db import models

from jobs.policy.politeness.quotas import Line


class Quota(models.Model):
    """One of `policy.politeness.quotas.Line`. Change one only through `engine.manage.quotas`."""

    site = models.TextField()
    per_hour = models.PositiveIntegerField(
        "fetches an hour", null=True, blank=True, help_text="Empty: the site is disallowed."
    )
    key = models.BigIntegerField(unique=True, editable=False)
    name = models.TextField(blank=True, editable=False)
    folder = models.TextField(blank=True, editable=False)
    matches = models.BigIntegerField("known addresses", default=0, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return str(self.line)

    @property
    def line(self) -> Line:
        return Line(self.site, self.per_hour, self.key, self.name, self.folder)


class QuotaCharge(models.Model):
    """Fetches that count against a quota for an hour from `at`.

    They are kept by key, so they outlive a line that is deleted and typed again. While a turn may
    still use them, `at` is the latest moment at which one could reach the site.
    """

    key = models.BigIntegerField()
    at = models.DateTimeField()
    fetches = models.PositiveIntegerField()

    class Meta:
        indexes = [models.Index(fields=["key", "at"], name="charge_by_time")]

    def __str__(self) -> str:
        return f"{self.fetches} at {self.at}"
