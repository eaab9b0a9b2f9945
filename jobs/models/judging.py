"""What the judge of answers remembers."""

from django.db import models
from django.db.models import Q

from jobs.models.fields import choices_of
from jobs.policy.access.rules import UNREAD
from jobs.policy.judging.judge import FailureCause, Group
from jobs.policy.judging.text_comparison import TextChange, Version


class FailureGroup(models.Model):
    """Documents whose answers came without an error, and count as failures for one cause."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="failure_groups")
    cause = models.CharField(max_length=20, choices=choices_of(FailureCause))
    # Of the place that its documents redirect to.
    key = models.BigIntegerField(null=True)
    # Those that have left it are counted out by the next sweep.
    size = models.BigIntegerField(default=0)
    accepted = models.BooleanField(default=False, help_text="An operator says that it is real.")
    began_at = models.DateTimeField()

    # The sample: one of its documents, why that failed, and what it said before and says now.
    address = models.TextField()
    reason = models.TextField()
    target = models.TextField(blank=True)
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.get_cause_display()}: {self.address}"

    def as_group(self) -> Group:
        sample = TextChange(self.address, Version(**self.before), Version(**self.after))
        return Group(
            self.pk, FailureCause(self.cause), sample, self.target, self.size, self.accepted
        )


class ReplacedVersion(models.Model):
    """A document as it stood before an answer that may yet turn out to be a failure."""

    document = models.OneToOneField(
        "Document", models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+"
    )
    job = models.ForeignKey(
        "Job", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    replaced_at = models.DateTimeField()
    # The key of what replaced it: another text, or with `target` the place that it redirects to.
    replaced_by = models.BigIntegerField()
    target = models.TextField(blank=True, default="")
    # The next sweep judges it by its lost links, or by where others redirect to.
    awaits_sweep = models.BooleanField(default=False)
    # Until then, the outputs are not sent what replaced it.
    withheld = models.BooleanField(default=False)
    links = models.IntegerField(default=0, help_text="How many it held.")
    newest_link = models.BigIntegerField(default=0, help_text="Later links came with the answer.")
    # The failure group whose answer now counts as real, unless the sweep finds that it has spread.
    confirmed_group = models.BigIntegerField(null=True)

    fingerprint = models.BigIntegerField(null=True)
    answer = models.CharField(max_length=12)
    answer_reason = models.TextField(blank=True, default="")
    points_to = models.BigIntegerField(null=True)
    indexed = models.BooleanField()
    held = models.BooleanField(default=False)
    rule_id = models.BigIntegerField(db_default=UNREAD)
    content = models.JSONField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["job", "replaced_by"], name="replaced_by_text"),
            models.Index(fields=["job", "replaced_at"], name="replaced_by_time"),
            models.Index(
                fields=["job", "document"], condition=Q(awaits_sweep=True), name="awaiting_sweep"
            ),
        ]

    def __str__(self) -> str:
        return str(self.document)


class NotFoundProbe(models.Model):
    """A request for an address that cannot exist, and its last answer. It is no document."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="+")
    host = models.ForeignKey("Host", models.CASCADE, related_name="+")
    address = models.TextField()
    wanted_at = models.DateTimeField(null=True, help_text="Until it has been fetched.")
    checked_at = models.DateTimeField(null=True)
    # These are as on `Document`.
    quota_key = models.BigIntegerField(db_default=0)
    content_key = models.BigIntegerField(null=True)
    echo_key = models.BigIntegerField(null=True)
    points_to = models.BigIntegerField(null=True)
    generation = models.PositiveIntegerField(null=True)
    rendering = models.TextField(null=True, blank=True, editable=False)  # noqa: DJ001

    def __str__(self) -> str:
        return self.address

    @property
    def keys(self) -> list[int]:
        """Those of the page that it was given. There are none after a real 404."""
        return [key for key in (self.content_key, self.echo_key) if key is not None]
