import uuid
from datetime import timedelta

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from jobs.models.fields import Leased
from jobs.policy.access.rules import UNREAD

BUILT_IN = "search"
# The name of the embedding server's token among an output's secrets.
EMBEDDING_TOKEN = "embedding_token"


class Trouble(models.TextChoices):
    BUSY = "busy", "Asking for less"
    DOWN = "down"
    SILENT = "silent", "Not answering"


class Restricted(models.TextChoices):
    """What an output gets of the documents that not everyone may find."""

    WITHHELD = "withheld", "Withhold them: it gets only what everyone may find"
    FILTERED = "filtered", "Send them: its users are filtered by the field “access”"
    UNFILTERED = "unfiltered", "Send them: all its users may read everything"
    # Only an upgrade sets this: see `Delivery.held`.
    UNDECIDED = "undecided", "Decide later: it keeps those that it holds, and gets no more"


class Output(Leased):
    """Where documents go. Leased to one output worker at a time.

    Change one through `engine.manage.outputs`.
    """

    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=100)
    # Those of its kind: see `outputs.base.Sender`.
    settings = models.JSONField(default=dict, editable=False)
    sealed_secrets = models.TextField(blank=True, editable=False)
    # By secret, the environment variable that `apply` read it from.
    variables = models.JSONField(default=dict, editable=False)
    authority = models.TextField("private CA", blank=True)
    field_names = models.JSONField(default=dict, blank=True)
    markdown = models.BooleanField(
        "also send Markdown",
        default=False,
        help_text="In the field “markdown”: the text with its headings, lists, tables and code. "
        "It doubles a document’s size.",
    )
    passages = models.BooleanField(
        "send passages",
        default=False,
        help_text="Splits each document at its headings, and sends each passage as a record of "
        "its own, with its headings and its link.",
    )
    # How the model fares is in `Embedding`.
    embedding_model = models.CharField(max_length=500, blank=True)
    embedding_url = models.TextField(blank=True)
    restricted = models.CharField(
        "restricted documents",
        max_length=10,
        choices=Restricted,
        default=Restricted.WITHHELD.value,
        help_text="Those that not everyone may find, such as private files and pages behind a "
        "login. crawladmin cannot see who searches this output.",
    )
    batch_documents = models.PositiveIntegerField(
        "documents in a batch",
        default=1000,
        validators=[MinValueValidator(1), MaxValueValidator(10_000)],
    )
    batch_mb = models.FloatField(
        "megabytes in a batch",
        default=8,
        validators=[MinValueValidator(0.001), MaxValueValidator(100)],
        help_text="A larger document goes alone.",
    )
    audit_every = models.DurationField(
        null=True, blank=True, default=timedelta(days=1), help_text="Empty: only when you ask."
    )
    repairs = models.BooleanField(
        "repair by itself",
        default=True,
        help_text="After a scheduled audit, and when the index is found emptied.",
    )

    # Signs what it writes. It is never dumped, so no other installation has it.
    signature = models.UUIDField(default=uuid.uuid4, editable=False)
    # New with every edit, so that its output worker notices.
    revision = models.UUIDField(default=uuid.uuid4, editable=False)
    deleting = models.BooleanField(default=False, editable=False)

    error = models.TextField("last error", blank=True)
    error_at = models.DateTimeField(null=True, blank=True)
    failing_since = models.DateTimeField(null=True, blank=True)
    failures = models.PositiveIntegerField("failures in a row", default=0)
    trouble = models.CharField(max_length=10, choices=Trouble, blank=True)
    retry_at = models.DateTimeField(null=True, blank=True)
    accepted_bytes = models.BigIntegerField(null=True, help_text="Of a batch, learnt from a 413.")
    # See `outputs.base.Sender.learnt`.
    learnt = models.JSONField(default=dict, editable=False)
    notes = models.JSONField(default=list, editable=False)
    sent = models.BigIntegerField("documents and removals sent", default=0)
    sent_at = models.DateTimeField("last sent to", null=True, blank=True)
    # Recent [time, sent] pairs: see `policy.common.progress_rate`.
    samples = models.JSONField(default=list, editable=False)
    # As its output worker last counted it.
    backlog = models.BigIntegerField(default=0, editable=False)
    # A spot check asks for a few documents, to notice an index that has vanished. It also
    # returns the postponed deliveries that are due to the backlog.
    spot_check_at = models.DateTimeField(null=True, editable=False)
    looks_whole = models.BooleanField(default=True, editable=False)
    audit_at = models.DateTimeField("next audit", null=True, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind"], condition=models.Q(kind=BUILT_IN), name="one_built_in_search"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("output", args=[self.pk])

    @property
    def is_built_in(self) -> bool:
        return self.kind == BUILT_IN

    @property
    def gets_restricted(self) -> bool:
        return self.is_built_in or self.restricted in (Restricted.FILTERED, Restricted.UNFILTERED)


class SearchEntry(models.Model):
    """A document in the built-in search. Its words are in a table that `store.search` owns."""

    key = models.CharField(max_length=32, unique=True)
    job_id = models.BigIntegerField()
    document_id = models.BigIntegerField()
    version = models.BigIntegerField()
    # Equal files share it, and are one hit: see `policy.search.equal_files`.
    file_key = models.BigIntegerField(null=True)
    # The document's rule when these words were delivered.
    rule_id = models.BigIntegerField("access rule", db_default=UNREAD)
    address = models.TextField()
    title = models.TextField(blank=True)
    # Its managed properties, as `policy.search.filters` compares them.
    filters = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["job_id", "rule_id"], name="entry_by_rule"),
            models.Index(
                fields=["file_key"], condition=models.Q(file_key__isnull=False), name="equal_files"
            ),
        ]

    def __str__(self) -> str:
        return self.address
