from datetime import UTC, datetime

from django.db import models
from django.urls import reverse

from jobs.policy.access.rules import UNREAD


class Outcome(models.TextChoices):
    """What a crawl did to a document. Each is a counter on `Crawl`."""

    ADDED = "added"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    REMOVED = "removed"
    HELD = "held"
    FAILED = "failed"


class CrawlKind(models.TextChoices):
    FULL = "full"
    INCREMENTAL = "incremental"
    CONTINUOUS = "continuous"
    PARTIAL = "partial"  # of the documents chosen with "check now"


class CrawlPhase(models.IntegerChoices):
    FETCH = 0, "Fetching"
    REDIRECTS = 1, "Checking redirects"
    JUDGE = 13, "Judging lost links and redirects"
    PROBES = 21, "Asking for addresses that cannot exist"
    NOT_FOUND = 22, "Finding false “not found” pages"
    HOLD_WITHDRAWN = 14, "Holding withdrawn pages"
    REFUSALS = 15, "Withholding refused documents"
    RECOUNT = 2, "Counting hops anew"
    CUT_LINKS = 3, "Applying lost links"
    EXPIRE = 4, "Removing expired documents"
    ORIGINALS = 5, "Choosing among equal pages"
    COPIES = 23, "Checking copies"
    BRAKE = 6, "Counting removals"
    HOLD = 7, "Holding removals"
    REMOVE = 8, "Removing documents"
    FORGET = 9, "Forgetting what left the scope"
    PURGE = 10, "Deleting unlinked addresses"
    HEIRS = 24, "Following links to redirects and copies"
    LINK_TEXTS = 25, "Indexing the text of links"
    RESEND = 11, "Resending what could not be read"
    CLOSE = 12, "Finishing"


class Crawl(models.Model):
    """One run of a job. Once it has ended, its counts and its log never change."""

    class Ending(models.TextChoices):
        FINISHED = "finished"
        UNREADABLE = "unreadable", "No start address could be read"
        STOPPED = "stopped"
        REPLACED = "replaced", "Replaced by the next"

    job = models.ForeignKey("Job", models.CASCADE, related_name="crawls")
    kind = models.CharField(max_length=12, choices=CrawlKind)
    cause = models.TextField("why it is full", blank=True)
    repairs_search = models.BooleanField(
        db_default=False, help_text="The built-in search lacked documents when it began."
    )
    started_by = models.TextField(blank=True, help_text="The schedule. Empty: a person.")
    full_pass = models.BooleanField(default=False, help_text="It has yet to read everything.")
    ignores_windows = models.BooleanField(default=False)
    patient = models.BooleanField(default=True, help_text="Waits for a host that is down.")
    allow_removals = models.BooleanField(default=False, help_text="Skips the brake.")
    # The two above lapse then, should the `crawl` command that set them have been killed.
    attended_until = models.DateTimeField(null=True, editable=False)
    holds_removals = models.BooleanField(
        db_default=False, help_text="An upgrade started it, so the brake holds every removal."
    )
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    ending = models.CharField(max_length=12, choices=Ending, blank=True)
    phase = models.PositiveSmallIntegerField(choices=CrawlPhase, default=CrawlPhase.FETCH)
    swept_at = models.DateTimeField("last sweep began", null=True, editable=False)
    cursor = models.BigIntegerField(default=0, editable=False)
    # What the brake has counted so far.
    removals = models.BigIntegerField(default=0, editable=False)
    problems = models.JSONField(default=list, blank=True)
    # As of its end or, for a continuous crawl, its last sweep.
    # See `engine.diagnostics.crawl_problems`.
    diagnosis = models.JSONField(default=list, blank=True)
    unreadable = models.BooleanField(default=False, help_text="No start address could be read.")
    busy_seconds = models.FloatField(default=0, help_text="Fetching, less pauses and windows.")
    # `busy_seconds` when it last began to catch up: see `engine.run.catch_up`.
    caught_up_after = models.FloatField(db_default=0, editable=False)

    checked = models.BigIntegerField(default=0)
    added = models.BigIntegerField(default=0)
    changed = models.BigIntegerField(default=0)
    unchanged = models.BigIntegerField(default=0)
    removed = models.BigIntegerField(default=0)
    held = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    rendered = models.BigIntegerField(
        db_default=0, default=0, help_text="Pages read in the browser."
    )
    # Recent [time, checked] pairs: see `policy.common.progress_rate`.
    samples = models.JSONField(default=list, editable=False)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} crawl of {self.started_at:%Y-%m-%d %H:%M} UTC"

    def get_absolute_url(self) -> str:
        return reverse("crawl", args=[self.pk])

    @property
    def is_continuous(self) -> bool:
        return self.kind == CrawlKind.CONTINUOUS

    @property
    def is_full(self) -> bool:
        return self.kind == CrawlKind.FULL or self.full_pass

    @property
    def progressed_at(self) -> datetime:
        """When it last saved a result, or was started or resumed."""
        return datetime.fromtimestamp(self.samples[-1][0], UTC) if self.samples else self.started_at

    @property
    def all_problems(self) -> list[str]:
        return self.problems + self.diagnosis

    @property
    def counts(self) -> dict[str, int]:
        return {outcome: getattr(self, outcome) for outcome in Outcome.values}


class LogEntry(models.Model):
    """What a crawl added, changed, removed, held or failed on, or a `Removal` removed, and why."""

    crawl = models.ForeignKey(
        Crawl, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    removal = models.ForeignKey(
        "Removal",
        models.DO_NOTHING,
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )
    job = models.ForeignKey(
        "Job", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    host = models.ForeignKey(
        "Host", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    at = models.DateTimeField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    # The document's key, and its access rule at that time: see `store.trimming`.
    key = models.BigIntegerField(null=True, editable=False)
    rule_id = models.BigIntegerField("access rule", db_default=UNREAD, editable=False)
    address = models.TextField()
    reason = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "log entries"
        indexes = [
            models.Index(fields=["outcome", "id"], name="log_by_outcome"),
            *(
                models.Index(fields=[name, "outcome", "id"], name=f"log_by_{name}")
                for name in ("crawl", "job", "host")
            ),
            models.Index(
                fields=["removal", "outcome", "id"],
                name="log_by_removal",
                condition=models.Q(removal__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.outcome} {self.address}"
