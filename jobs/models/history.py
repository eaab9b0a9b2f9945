from django.db import models


class EditKind(models.TextChoices):
    ADDED = "added"
    CHANGED = "changed"
    DELETED = "deleted"


class HistoryEntry(models.Model):
    """What someone changed or did. See `config.history`. It outlives its subject and its person."""

    at = models.DateTimeField()
    who = models.TextField()
    through = models.CharField(max_length=20)
    kind = models.CharField(max_length=20)
    subject_id = models.BigIntegerField(null=True)
    subject = models.TextField()
    action = models.TextField()
    # Empty for an action that is no edit, such as starting a crawl.
    edit = models.CharField(max_length=10, choices=EditKind, blank=True, db_default="")
    # Each is a key, its old value and its new one, as text.
    differences = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "history entries"
        indexes = [models.Index(fields=["kind", "subject_id", "id"], name="history_of_a_subject")]

    def __str__(self) -> str:
        return f"{self.action}: {self.subject}"


class EarlierSettings(models.Model):
    """What a change of a source replaced, for an undo. See `config.earlier_settings`."""

    entry = models.OneToOneField(
        HistoryEntry, models.CASCADE, primary_key=True, related_name="earlier"
    )
    packed = models.BinaryField()

    class Meta:
        verbose_name_plural = "earlier settings"

    def __str__(self) -> str:
        return f"The settings before {self.entry}"
