from django.db import models
from django.db.models import Case, Q, Value, When
from django.db.models.functions import Coalesce
from django.urls import reverse

from jobs.models.crawl import Outcome
from jobs.models.fields import CompressedTextField, choices_of
from jobs.policy.access.rules import REFUSED, UNREAD
from jobs.policy.addresses.readable import readable
from jobs.policy.content.markdown import markdown
from jobs.policy.content.results import LISTINGS, Answer, ErrorCause, Obstacle, Page
from jobs.policy.content.structure import Section, sections
from jobs.policy.judging.not_found import echo_key
from jobs.policy.scope.crawl_rules import Action
from jobs.policy.scope.hops import Distances, HopLimits

LASTING_KEY = Coalesce("pinned_key", "key")


class State(models.TextChoices):
    INDEXED = "indexed"
    WAITING = "waiting", "Not fetched yet"
    FAILED = "failed"
    HELD = "held", "Removal held"
    REDIRECT = "redirect"
    LISTING = "listing", "Sitemap, feed or folder"
    GONE = "gone"
    SKIPPED = "skipped", "Not indexed"
    OUT_OF_SCOPE = "out_of_scope", "Out of scope"


class Document(models.Model):
    """One address known to a job, fetched or not."""

    job = models.ForeignKey(
        "Job", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    host = models.ForeignKey(
        "Host", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    key = models.BigIntegerField(help_text="A hash of the address’s identity.")
    # Once its source has moved, what its id in the outputs is made from: see `lasting_key`.
    pinned_key = models.BigIntegerField(null=True, editable=False)
    # Its key before its source's latest move, if that took it along: see `engine.moving`.
    former_key = models.BigIntegerField(null=True, editable=False)

    # Scope. `in_scope`: the verdict admits the address, and it is within the hop limits.
    in_scope = models.BooleanField(db_default=False)
    depth = models.IntegerField(null=True)
    redirects = models.IntegerField(null=True)
    server_hops = models.IntegerField(null=True)
    # `Job.stamp` when it got its distances, and when one last fell. A document whose last stamp
    # is before another's first cannot owe its distances to that other.
    first_stamp = models.BigIntegerField(null=True)
    last_stamp = models.BigIntegerField(null=True)
    is_start = models.BooleanField("start address", db_default=False)
    verdict = models.CharField(max_length=10, choices=choices_of(Action))
    is_trap = models.BooleanField("suspected trap", db_default=False)
    # The key of the `AddressFamily` that it is a suspect of: see `policy.scope.traps`.
    family = models.BigIntegerField(null=True)

    # The current crawl. A document out of scope stays due, so admitting it writes nothing more.
    due_at = models.DateTimeField(null=True)
    # The key of the quota that last held it up. It is passed over while that quota is used up.
    quota_key = models.BigIntegerField(db_default=0)
    tries = models.PositiveSmallIntegerField(db_default=0)
    counted_in = models.ForeignKey(
        "Crawl", models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True, db_default="")

    # Only in a continuous job. It counts while `due_at` is empty.
    next_check_at = models.DateTimeField(null=True)
    # The change history: see `engine.documents.freshness`.
    first_checked_at = models.DateTimeField(null=True)
    versions = models.PositiveIntegerField(db_default=0)

    # What listings say of it: see `engine.documents.listings`.
    is_sitemap = models.BooleanField("named as a sitemap", db_default=False)
    listed_at = models.DateTimeField("its date in a sitemap or feed", null=True)
    published_at = models.DateTimeField(null=True, help_text="Only a feed’s item has one.")
    # Unlike `published_at`, it is empty for an item that the feed does not date.
    feed_date = models.DateTimeField(null=True)
    ttl = models.PositiveIntegerField(null=True, help_text="Of a feed, in seconds.")

    # The last good fetch.
    answer = models.CharField(
        max_length=12, choices=choices_of(Answer), db_default=Answer.NONE.value
    )
    # Which obstacle it met last. This means something only while `answer` is OBSTACLE.
    obstacle = models.CharField(
        max_length=24, choices=choices_of(Obstacle), blank=True, db_default=""
    )
    checked_at = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(null=True)
    generation = models.PositiveIntegerField(null=True)
    size = models.BigIntegerField("bytes", null=True)
    milliseconds = models.IntegerField(null=True, help_text="That its download took.")
    fresh_until = models.DateTimeField(null=True)
    fingerprint = models.BigIntegerField(null=True)
    # `Page.content_key` of its stored text. Whoever writes or deletes the text calls `note_text`.
    content_key = models.BigIntegerField(null=True)
    # The same without its own address, if the text quotes that: see `policy.judging.not_found`.
    echo_key = models.BigIntegerField(null=True)
    # Which of those two keys it shared with the site's "not found" page, if that is why it is gone.
    not_found_key = models.BigIntegerField(null=True)
    links_fingerprint = models.BigIntegerField(null=True)
    # The key of its redirect's target, else of its canonical address.
    points_to = models.BigIntegerField(null=True)
    names_itself = models.BooleanField("names itself as canonical", db_default=False)
    # How its text last compared with its canonical page's: see `engine.documents.canonicals`.
    comparison = models.BigIntegerField(null=True)
    nofollow = models.BooleanField(db_default=False, help_text="So its links are not followed.")
    # The key of its `SitePart`, if it has scripts and was not rendered.
    skipped_part = models.BigIntegerField(null=True)
    # Its file type, if that is why it is not read.
    skipped_type = models.TextField(null=True, blank=True)  # noqa: DJ001
    # Until the end of the crawl shows whether its target can be read, a new redirect is only this.
    new_redirect = models.BigIntegerField(null=True)
    moved_for_good = models.BooleanField(db_default=False)
    redirects_in_a_row = models.PositiveIntegerField(db_default=0)

    failed_crawls = models.PositiveIntegerField("failed crawls in a row", db_default=0)
    failing_since = models.DateTimeField(null=True)
    error_cause = models.CharField(
        max_length=24, choices=choices_of(ErrorCause), blank=True, db_default=""
    )
    # If its last answer came without an error, and was judged a failure.
    failure_group = models.ForeignKey(
        "FailureGroup",
        models.DO_NOTHING,
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )
    doubted_since = models.DateTimeField(null=True)

    # A `StoredAccessRule`, or another id of `policy.access.rules`. `UnitOfWork.restrict` sets it.
    rule_id = models.BigIntegerField("access rule", db_default=UNREAD)

    indexed = models.BooleanField(db_default=False)
    # The key of the document that is indexed in its place.
    copy_of = models.BigIntegerField(null=True)
    held = models.BooleanField("removal held", db_default=False)
    # `Job.stamp` when its removal was held, so that an approval covers only what was shown.
    held_stamp = models.BigIntegerField(null=True)

    state = models.GeneratedField(
        expression=Case(
            When(held=True, then=Value(State.HELD.value)),
            When(in_scope=False, indexed=False, then=Value(State.OUT_OF_SCOPE.value)),
            When(failed_crawls__gt=0, then=Value(State.FAILED.value)),
            When(indexed=True, then=Value(State.INDEXED.value)),
            When(
                Q(answer=Answer.REDIRECT.value) | Q(new_redirect__isnull=False),
                then=Value(State.REDIRECT.value),
            ),
            When(answer=Answer.NONE.value, then=Value(State.WAITING.value)),
            When(answer__in=[answer.value for answer in LISTINGS], then=Value(State.LISTING.value)),
            When(answer=Answer.GONE.value, then=Value(State.GONE.value)),
            default=Value(State.SKIPPED.value),
        ),
        output_field=models.CharField(max_length=12),
        db_persist=True,
        choices=State,
    )

    # Long values come last, so that SQLite reads the numbers above without passing them.
    address = models.TextField()
    other_spelling = models.TextField(blank=True, db_default="")
    etag = models.TextField("ETag", blank=True, db_default="")
    listed_stamp = models.TextField(blank=True, db_default="", help_text="A file’s size and times.")
    last_modified = models.TextField(blank=True, db_default="")
    verdict_reason = models.TextField(blank=True, db_default="")
    answer_reason = models.TextField(blank=True, db_default="")
    error = models.TextField(blank=True, db_default="")
    recent_checks = models.TextField(blank=True, db_default="")
    # A stored `Rendering`, if it was given to the browser.
    rendering = models.TextField(null=True, blank=True, editable=False)  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "key"], name="one_document_a_key")]
        indexes = [
            models.Index(fields=["job", "id"], name="document_by_job"),
            models.Index(fields=["job", "state", "id"], name="document_by_state"),
            models.Index(
                fields=["job", "host", "due_at", "id", "quota_key"],
                condition=Q(in_scope=True, due_at__isnull=False),
                name="frontier",
            ),
            models.Index(
                fields=["job", "host", "next_check_at", "id", "quota_key"],
                condition=Q(in_scope=True, due_at__isnull=True, next_check_at__isnull=False),
                name="rechecks",
            ),
            models.Index(fields=["job", "id"], condition=Q(is_start=True), name="start_documents"),
            models.Index(
                fields=["failure_group", "id"],
                condition=Q(failure_group__isnull=False),
                name="group_members",
            ),
            models.Index(fields=["job", "size"], condition=Q(size__isnull=False), name="largest"),
            models.Index(
                fields=["job", "milliseconds"],
                condition=Q(milliseconds__isnull=False),
                name="slowest",
            ),
            models.Index(
                fields=["job", "former_key"], condition=Q(former_key__isnull=False), name="moved"
            ),
            models.Index(fields=["job", "key"], condition=Q(rule_id=REFUSED), name="refused"),
            models.Index(
                fields=["job", "family", "is_trap", "id"],
                condition=Q(family__isnull=False),
                name="suspects",
            ),
            models.Index(
                fields=["job", "content_key", "copy_of"],
                condition=Q(content_key__isnull=False),
                name="equal_content",
            ),
            *(
                models.Index(
                    fields=["job", name, "id"],
                    condition=Q((f"{name}__isnull", False)),
                    name=f"with_{name}",
                )
                for name in ("echo_key", "not_found_key", "copy_of", "skipped_type", "skipped_part")
            ),
        ]

    def __str__(self) -> str:
        return readable(self.address)

    def get_absolute_url(self) -> str:
        return reverse("document", args=[self.pk])

    @property
    def lasting_key(self) -> int:
        """The key that outputs know it by. A move leaves it as it is. In SQL, `LASTING_KEY`."""
        return self.key if self.pinned_key is None else self.pinned_key

    @property
    def distances(self) -> Distances | None:
        if self.depth is None or self.redirects is None or self.server_hops is None:
            return None
        return Distances(self.depth, self.redirects, self.server_hops)

    @property
    def indexable(self) -> bool:
        """Whether it belongs in the index, unless it is a copy."""
        return self.in_scope and self.answer == Answer.PAGE and self.verdict == Action.INCLUDE

    @property
    def is_copy(self) -> bool:
        return self.copy_of is not None

    @property
    def text_keys(self) -> list[int]:
        return [key for key in (self.content_key, self.echo_key) if key is not None]

    def note_text(self, page: Page | None, may_echo: bool = True) -> None:
        """Sets the keys of the text that is stored for it. Only a site's page `may_echo`."""
        self.content_key = page.content_key if page else None
        self.echo_key = echo_key(page, self.address) if page and may_echo else None

    def may_stand_for(self, other: "Document") -> bool:
        """Whether all who may find `other` would find this document in its place."""
        return other.rule_id in (self.rule_id, REFUSED)

    @property
    def lacks_login(self) -> bool:
        """Whether its last fetch failed for want of a working login, or gave a login page."""
        if self.error:
            return self.error_cause == ErrorCause.LOGIN
        return self.answer == Answer.OBSTACLE and self.obstacle == Obstacle.LOGIN_PAGE

    def reason(self, limits: HopLimits) -> str:
        """Why it is in its state."""
        if self.verdict == Action.EXCLUDE:
            return self.verdict_reason
        if not self.in_scope and self.answer in (Answer.GONE, Answer.EXPIRED) and self.indexed:
            return self.answer_reason
        if not self.in_scope:
            return limits.objection(self.distances)
        if self.error:
            return self.error
        if self.verdict == Action.FOLLOW and self.answer == Answer.PAGE:
            return self.verdict_reason
        if self.answer == Answer.NONE and self.new_redirect is None:
            return "It waits for a crawl to fetch it."
        return self.answer_reason or ("It is in scope, and was read." if self.indexed else "")


class DocumentText(models.Model):
    """Kept apart from the document, whose row is read and written far more often."""

    document = models.OneToOneField(
        Document, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="content"
    )
    title = models.TextField(blank=True)
    properties = models.JSONField(default=dict)
    text = CompressedTextField(blank=True)
    # The part of the text that stands in links. Null: the text was read before this was stored.
    link_text = models.TextField(null=True, blank=True)  # noqa: DJ001
    is_closed = models.BooleanField(db_default=False, help_text="Its markup had its closing tag.")
    # Marks on the text's lines: see `policy.content.structure`.
    structure = models.TextField(blank=True, db_default="")
    # The `policy.content.results.EXTRACTION` that it was read with.
    extraction = models.PositiveSmallIntegerField(db_default=0)
    # The web address that people open it by, if its source gives one for each document.
    url = models.TextField(null=True, blank=True)  # noqa: DJ001

    class Meta:
        indexes = [models.Index(fields=["url"], condition=Q(url__isnull=False), name="with_url")]

    def __str__(self) -> str:
        return self.title

    @property
    def markdown(self) -> str:
        return markdown(self.text, self.structure)

    @property
    def sections(self) -> list[Section]:
        return sections(self.text, self.structure)
