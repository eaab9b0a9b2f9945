from django.db import models

from jobs.extract.applications import known
from jobs.policy.scope.applications import Sighting


class RecognisedApplication(models.Model):
    """A known application that a crawl has come upon. See `engine.manage.applications`."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="applications")
    # Its table in known.toml.
    key = models.CharField(max_length=40)
    # The page in which it was recognised, and that page's key as a document.
    address = models.TextField()
    document_key = models.BigIntegerField()
    places = models.JSONField()
    # False once its rules have been accepted or dismissed.
    is_offered = models.BooleanField(default=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{known()[self.key].name} at {self.sighting.home}"

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.key, self.address, self.places)
