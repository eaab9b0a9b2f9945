from django.db import models


class AlertChannel(models.Model):
    """Where alerts go. Its apprise address holds credentials, so all of it is a secret."""

    name = models.CharField(max_length=100, unique=True)
    team = models.ForeignKey(
        "Team",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="channels",
        help_text="A team’s channel is told only of that team’s sources.",
    )
    service = models.CharField(max_length=100, editable=False)
    sealed_secrets = models.TextField(editable=False)
    # By secret, the environment variable that `apply` read it from.
    variables = models.JSONField(default=dict, editable=False)
    sent_at = models.DateTimeField(null=True, editable=False)
    error = models.TextField(blank=True, editable=False)
    failures = models.PositiveIntegerField("failures in a row", default=0, editable=False)
    # Also keeps a second sender away while one is at work.
    retry_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Alert(models.Model):
    """One of `engine.diagnostics.concerns.Concern`, from when it began until it ended."""

    key = models.CharField(max_length=100)
    title = models.TextField()
    text = models.TextField()
    path = models.TextField()
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    # The channels that there were when it was raised. No other is told of its end.
    channel_ids = models.JSONField(default=list, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=models.Q(ended_at=None), name="one_open_alert_a_key"
            )
        ]

    def __str__(self) -> str:
        return self.title


class Notice(models.Model):
    """The start or the end of an alert, which a channel has yet to be told of."""

    channel = models.ForeignKey(AlertChannel, models.CASCADE, related_name="notices")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="notices")
    is_end = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.alert} to {self.channel}"
