from django.db import models
from django.urls import reverse


class RemovalKind(models.TextChoices):
    EDIT = "edit"
    EXCLUSION = "exclusion"
    APPROVAL = "approval"


class Removal(models.Model):
    """An edit or an approval that takes documents out of the index itself, apart from any crawl."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="removals")
    kind = models.CharField(max_length=10, choices=RemovalKind)
    asked_at = models.DateTimeField()
    # These three are as in the history, which fills them in: see `engine.documents.removals.sign`.
    who = models.TextField(blank=True)
    through = models.CharField(max_length=20, blank=True)
    differences = models.JSONField(default=list)
    removed = models.BigIntegerField(default=0)
    removed_at = models.DateTimeField(null=True, help_text="When its last document went.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} by {self.who or 'someone'}"

    def get_absolute_url(self) -> str:
        return reverse("removal", args=[self.pk])
