from django.db import models
from django.urls import reverse


class AuditPhase(models.TextChoices):
    WAITING = "waiting", "Waiting for the backlog"
    READING = "reading", "Reading what the output holds"
    SEEKING = "seeking", "Looking for what is missing"
    REPAIRING = "repairing"
    ENDED = "ended"


class Audit(models.Model):
    """One comparison of what an output holds with what it should. See `engine.delivery.audits`."""

    output = models.ForeignKey("Output", models.CASCADE, related_name="audits")
    cause = models.TextField()
    repairs = models.BooleanField(default=False)
    phase = models.CharField(max_length=10, choices=AuditPhase, default=AuditPhase.WAITING)
    cursor = models.JSONField(null=True, editable=False)
    asked_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    matching = models.BigIntegerField(default=0)
    missing = models.BigIntegerField(default=0)
    stale = models.BigIntegerField(default=0)
    extra = models.BigIntegerField(default=0)
    foreign = models.BigIntegerField(default=0)
    unjudged = models.BigIntegerField(default=0, help_text="Waiting to be sent, or set aside.")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["output"], condition=~models.Q(phase="ended"), name="one_audit_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"Audit of {self.asked_at:%Y-%m-%d %H:%M} UTC"

    def get_absolute_url(self) -> str:
        return reverse("audit", args=[self.pk])

    @property
    def counts(self) -> dict[str, int]:
        return {kind: getattr(self, kind) for kind in DifferenceKind.values}

    @property
    def faults(self) -> int:
        """The differences that a repair mends."""
        return self.missing + self.stale + self.extra

    @property
    def needs_repair(self) -> bool:
        return (
            self.phase == AuditPhase.ENDED and self.faults > 0 and not (self.repairs or self.error)
        )


class DifferenceKind(models.TextChoices):
    MISSING = "missing"
    STALE = "stale"
    EXTRA = "extra"
    FOREIGN = "foreign"


class Difference(models.Model):
    """Only an output's latest audit keeps them."""

    audit = models.ForeignKey(Audit, models.CASCADE, related_name="differences", db_index=False)
    kind = models.CharField(max_length=10, choices=DifferenceKind)
    key = models.TextField("id in the output")
    address = models.TextField(blank=True)
    reason = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["audit", "kind", "id"], name="difference_by_kind")]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"
