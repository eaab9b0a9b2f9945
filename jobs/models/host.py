from collections.abc import Mapping
from datetime import datetime

from django.db import models
from django.urls import reverse

from jobs.connectors import kind_for
from jobs.models.fields import Leased
from jobs.policy.politeness.host_statistics import Statistics
from jobs.policy.politeness.robots import InForce


class Host(Leased):
    """What a connector calls a slot: a server's scheme, name and port, or a mount.

    It is shared by all jobs, and leased to one turn at a time.
    """

    origin = models.TextField(unique=True)
    robots_txt = models.TextField("robots.txt", blank=True)
    robots_read_at = models.DateTimeField("robots.txt read at", null=True, blank=True)
    # Since when the host has given no real file, so that `robots_txt` holds its old rules.
    robots_kept_since = models.DateTimeField("robots.txt kept since", null=True, blank=True)
    has_answered = models.BooleanField(default=False)
    last_request_at = models.DateTimeField(null=True, blank=True)
    retry_after = models.DateTimeField(null=True, blank=True)
    slowdown = models.FloatField(
        default=0, help_text="Seconds added to the delay after 429 or 503."
    )
    paused = models.BooleanField(default=False)
    round_started_at = models.DateTimeField(null=True, blank=True)
    round_count = models.BigIntegerField("documents in this round", default=0)

    requests = models.BigIntegerField(default=0)
    dns_failures = models.BigIntegerField("DNS failures", default=0)
    connection_failures = models.BigIntegerField(default=0)
    response_times = models.JSONField(default=list, help_text="The latest, in milliseconds.")

    # A person waits for it, so turns let go of it until then.
    wanted_until = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return self.origin

    def get_absolute_url(self) -> str:
        return reverse("host", args=[self.pk])

    @property
    def has_robots_txt(self) -> bool:
        return kind_for(f"{self.origin}/").traits.has_robots_txt

    @property
    def robots(self) -> InForce:
        return InForce(self.robots_txt, self.robots_kept_since)

    def note_robots(self, rules: InForce, now: datetime) -> None:
        self.robots_txt, self.robots_kept_since = rules.text, rules.kept_since
        self.robots_read_at = now

    def statistics(self, counts: Mapping[str, int]) -> Statistics:
        return Statistics(counts, self.dns_failures, self.connection_failures, self.response_times)


class HostCount(models.Model):
    """One job's documents in scope on one host, as of the job's last census."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="host_counts", db_index=False)
    host = models.ForeignKey(Host, models.CASCADE, related_name="counts")
    unfetched = models.BigIntegerField()
    fetched = models.BigIntegerField()
    not_modified = models.BigIntegerField()
    moved_temporarily = models.BigIntegerField()
    moved_permanently = models.BigIntegerField()
    gone = models.BigIntegerField()
    # These are among the above.
    failing = models.BigIntegerField()
    due = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "host"], name="one_count_for_a_host")]

    def __str__(self) -> str:
        return f"{self.job} on {self.host}"


class HostQueue(models.Model):
    """One job's work on one host in the current crawl. Turns find work through these rows."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="queues")
    host = models.ForeignKey(Host, models.CASCADE, related_name="queues")
    # When a turn should next look at it. None: nothing is due.
    due_at = models.DateTimeField(null=True)
    # The lease token of the turn that is fetching for it.
    turn = models.CharField(max_length=32, blank=True, db_default="")
    served_at = models.DateTimeField(null=True)
    # Its requests, weighed by its job's priority: see `policy.politeness.priority`.
    spent = models.FloatField(db_default=0)
    waits_for = models.TextField(blank=True, db_default="")
    # Only some of the host's addresses must wait, so a new one is worth a look.
    waits_in_part = models.BooleanField(db_default=False)

    failures_in_a_row = models.PositiveIntegerField(db_default=0)
    suspended_at = models.DateTimeField(null=True)
    probes = models.PositiveIntegerField(db_default=0)
    given_up = models.BooleanField(db_default=False)
    problem = models.TextField(blank=True, db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "host"], name="one_queue_for_a_host")]
        indexes = [
            models.Index(
                fields=["due_at"], condition=models.Q(due_at__isnull=False), name="queue_due"
            )
        ]

    def __str__(self) -> str:
        return f"{self.job} on {self.host}"
