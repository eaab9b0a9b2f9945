import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from jobs.models.crawl import CrawlKind
from jobs.models.fields import choices_of
from jobs.models.output import Output
from jobs.models.schedule import ScheduleKind
from jobs.policy.common.job_states import Event, JobState, allows
from jobs.policy.politeness.priority import Priority
from jobs.policy.scheduling.calendar import Window
from jobs.policy.scheduling.recrawl import (
    DEFAULT_MAXIMUM,
    DEFAULT_MINIMUM,
    DEFAULT_RESEED,
    Intervals,
)
from jobs.policy.scope.hops import HopMode
from jobs.sealing import sealed, unsealed

FIRST_CRAWL = "no full crawl has finished"


class Job(models.Model):
    """How one content source is crawled, and its live state.

    Its row is the lock for everything that belongs to it: see `engine.core.unit_of_work`.
    """

    source = models.OneToOneField("ContentSource", models.CASCADE, related_name="job")
    outputs = models.ManyToManyField(
        Output, blank=True, related_name="jobs", limit_choices_to={"deleting": False}
    )
    hop_mode = models.CharField(
        "lost links",
        max_length=15,
        default=HopMode.ACCURATE.value,
        choices=[
            (HopMode.ACCURATE.value, "Accurate: remove what becomes unreachable or too far"),
            (
                HopMode.KEEP_FOR_NOW.value,
                "Keep for now: keep it, and remember which links were lost",
            ),
            (HopMode.KEEP_FOREVER.value, "Keep forever: keep it, and forget which links were lost"),
        ],
    )
    store_links = models.BooleanField(
        default=True, help_text="Can be switched off with “keep forever” and no hop limits."
    )

    priority = models.PositiveSmallIntegerField(
        default=Priority.NORMAL.value,
        choices=choices_of(Priority),
        help_text="Where jobs share a host or the workers, each level gets three times the one "
        "below.",
    )
    continuous = models.BooleanField(
        "crawl continuously",
        default=False,
        help_text="The job keeps running, and rechecks each document as often as it changes. "
        "Saving this starts it.",
    )
    min_interval = models.DurationField(
        "minimum interval",
        null=True,
        blank=True,
        default=DEFAULT_MINIMUM,
        help_text="No document is rechecked sooner. Empty: none is ever rechecked. You can also "
        "type 90s, 1h30m or 2 days.",
    )
    max_interval = models.DurationField(
        "maximum interval",
        null=True,
        blank=True,
        default=DEFAULT_MAXIMUM,
        help_text="No document waits longer. Empty: no limit.",
    )
    checks_a_day = models.PositiveIntegerField(
        "budget of checks a day",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(10**9)],
        help_text="They are spent where they buy the most freshness, within those two intervals. "
        "Empty: each document waits the minimum interval plus its average time between changes.",
    )
    reseed_interval = models.DurationField(
        default=DEFAULT_RESEED, help_text="Start addresses are checked at least this often."
    )
    expiry = models.DurationField(
        null=True,
        blank=True,
        help_text="A feed’s item is removed this long after its date. With no minimum interval, so "
        "is any other document after its fetch. Empty: never.",
    )

    state = models.CharField(
        max_length=10, default=JobState.IDLE.value, choices=choices_of(JobState)
    )
    crawl = models.ForeignKey(
        "Crawl",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        verbose_name="current crawl",
    )
    last_crawl = models.ForeignKey(
        "Crawl", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    generation = models.PositiveIntegerField(default=0)
    full_crawl_cause = models.TextField(blank=True, default=FIRST_CRAWL)
    full_start_waits = models.BooleanField(default=False, editable=False)
    # The ids of the outputs that were reset, until a resend or a full crawl fills them again.
    emptied_outputs = models.JSONField(default=list, editable=False)
    # Change histories that began before this are forgotten.
    reindexed_at = models.DateTimeField(null=True, editable=False)
    # When a schedule next starts a crawl, or a window opens or closes.
    # See `engine.lifecycle.run_windows`.
    clock_due_at = models.DateTimeField(null=True, editable=False, db_index=True)
    # From when on its crawl may apply what it found: see `engine.lifecycle.sweep_timing`.
    sweep_due_at = models.DateTimeField(null=True, editable=False)
    # When it last got a chore, or a step other than fetching was done.
    # See `engine.diagnostics.stalls`.
    advanced_at = models.DateTimeField(null=True, editable=False)
    # A continuous job's recent checks, changes and removals: see `policy.common.sliding_window`.
    tallies = models.JSONField(default=dict, editable=False)
    # The counts of indexed documents that the brake compares with: see `policy.judging.brake`.
    highs = models.JSONField(default=list, editable=False)
    held_because = models.TextField(blank=True, editable=False)
    # New with every edit, so that a turn or a cache can tell that its profile is out of date.
    revision = models.UUIDField(default=uuid.uuid4, editable=False)
    # The revision at which a crawl left nothing to do: see `engine.run.settling`.
    settled_revision = models.UUIDField(null=True, editable=False)
    # Puts events in order: see `Document.first_stamp` and `Document.held_stamp`.
    stamp = models.BigIntegerField(default=0, editable=False)
    # Some distances rest on links that were not stored.
    links_partial = models.BooleanField(default=False, editable=False)
    # Encrypted, since they may hold a login: see `cookies`.
    sealed_cookies = models.TextField(blank=True, editable=False)
    # Until a start address is found to be no feed, the crawl setting may still be chosen for one.
    may_start_at_feeds = models.BooleanField(default=True, editable=False)
    paused_because = models.TextField(blank=True, editable=False)
    # Removals have left it with no indexed document.
    was_emptied = models.BooleanField(default=False, editable=False)

    # For each move, oldest first: the old prefix, the new one, and the id of the crawl before it.
    moves = models.JSONField(default=list, db_default=[], editable=False)

    known = models.BigIntegerField("known addresses", default=0)
    indexed = models.BigIntegerField("indexed documents", default=0)
    census = models.JSONField(default=dict, editable=False)
    census_due_at = models.DateTimeField(null=True, editable=False, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["state", "sweep_due_at"], name="job_by_state")]

    def __str__(self) -> str:
        return self.source.name

    @property
    def is_indexing(self) -> bool:
        return self.state == JobState.RUNNING

    def may_start(self, full: bool) -> bool:
        """A partial crawl gives way to any other, and a continuous one to its own full pass."""
        if (crawl := self.crawl) is None:
            return allows(self.state, Event.START)
        passes = full and crawl.is_continuous and not crawl.full_pass
        return (passes or crawl.kind == CrawlKind.PARTIAL) and allows(self.state, Event.RESTART)

    @property
    def cookies(self) -> dict[str, list[str]]:
        return unsealed(self.sealed_cookies) or {}

    @cookies.setter
    def cookies(self, cookies: dict[str, list[str]]) -> None:
        self.sealed_cookies = sealed(cookies)

    @property
    def windows(self) -> list[Window]:
        return [s.window for s in self.schedules.all() if s.kind == ScheduleKind.WINDOW]

    @property
    def ignores_windows(self) -> bool:
        return bool(self.crawl and self.crawl.ignores_windows and self.windows)

    @property
    def intervals(self) -> Intervals:
        return Intervals(
            self.min_interval,
            self.max_interval,
            self.reseed_interval,
            self.expiry,
            self.checks_a_day,
        )

    @property
    def is_settled(self) -> bool:
        return self.settled_revision == self.revision

    @property
    def held(self) -> int:
        """How many removals wait for approval, as of the last census."""
        return sum(self.census.get("held", {}).values())

    @property
    def held_stamp(self) -> int:
        """What an approval of those names."""
        return self.census.get("held_stamp", 0)


class ChoreKind(models.IntegerChoices):
    MOVE = 0, "Moving to its new address"
    DELETE = 1, "Deleting its documents"
    DROP_LINKS = 2, "Deleting its stored links"
    SEED = 3, "Adding the start addresses"
    RESCOPE = 4, "Applying the new scope"
    OUTPUTS = 5, "Updating its outputs"
    RESCHEDULE = 6, "Planning the next checks"
    CHECK = 7, "Choosing documents to check"
    QUEUE = 8, "Starting"
    # Those below wait until the hop counts are right.
    RELEASE = 9, "Releasing what is back in scope"
    REMOVE_CONFIRMED = 10, "Removing what left the scope"
    REMOVE_HELD = 11, "Removing approved documents"
    SWEEP = 12, "Applying what the checks found"
    READ_PERMISSIONS = 13, "Choosing folders to read permissions from"
    CATCH_UP = 20, "Applying what the crawl has found so far"
    BEGIN_AGAIN = 14, "Starting the full crawl that an upgrade asks for"


class Chore(models.Model):
    """Work over a whole job, done in chunks. They run in the order of their kinds."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chores")
    kind = models.PositiveSmallIntegerField(choices=ChoreKind)
    cursor = models.BigIntegerField(default=0)
    done = models.BigIntegerField(default=0)
    details = models.JSONField(default=dict)

    class Meta:
        ordering = ["kind"]
        constraints = [models.UniqueConstraint(fields=["job", "kind"], name="one_chore_of_a_kind")]

    def __str__(self) -> str:
        return self.get_kind_display()
