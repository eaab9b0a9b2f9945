from django.db import models
from django.db.models import Q

from jobs.models.fields import IntegerListField
from jobs.policy.scope.hops import LinkKind


class Link(models.Model):
    """An edge between two documents of one job, unless it is among a page's `PackedLinks`."""

    parent = models.ForeignKey(
        "Document", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    child = models.ForeignKey(
        "Document", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    kind = models.PositiveSmallIntegerField(
        choices=[
            (LinkKind.LINK.value, "link"),
            (LinkKind.REDIRECT.value, "redirect"),
            (LinkKind.ITEM.value, "feed item"),
            (LinkKind.SITEMAP.value, "sitemap"),
            (LinkKind.ROBOTS.value, "named in robots.txt"),
            (LinkKind.SHARD.value, "shard"),
        ]
    )
    changes_server = models.BooleanField()
    lost_at = models.DateTimeField(null=True, help_text="Since when the page has not held it.")
    supports = models.BooleanField(
        db_default=False, help_text="It has given its target a distance. Losing any other is free."
    )

    class Meta:
        constraints = [
            # `changes_server` follows from the rest. It is here so that hop counting can read all
            # that it needs from the index.
            models.UniqueConstraint(
                fields=["parent", "child", "kind", "changes_server"], name="one_link_of_a_kind"
            )
        ]
        indexes = [
            models.Index(fields=["child", "parent"], name="links_in"),
            models.Index(
                fields=["parent", "child"], condition=Q(supports=True), name="supports_out"
            ),
            models.Index(fields=["child"], condition=Q(supports=True), name="supports_in"),
            models.Index(
                fields=["lost_at", "parent"], condition=Q(lost_at__isnull=False), name="lost_links"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.parent} → {self.child}"

    @property
    def is_item(self) -> bool:
        return self.kind == LinkKind.ITEM


class PackedLinks(models.Model):
    """The links of one page about which there is nothing to note. See `store.packed_links`."""

    page = models.OneToOneField(
        "Document", models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+"
    )
    targets = IntegerListField(help_text="Their ids, negative where the link changes server.")

    def __str__(self) -> str:
        return f"Links on {self.page_id}"


class Propagation(models.Model):
    """The durable queue of hop counting. See `engine.documents.hop_counts`."""

    class Step(models.IntegerChoices):
        CHECK = 1
        RESET = 2
        RECOVER = 3
        SPREAD = 4

    job = models.ForeignKey(
        "Job", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    document = models.ForeignKey(
        "Document", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    step = models.PositiveSmallIntegerField(choices=Step)
    # Spreading from the shallowest first lowers most documents only once.
    depth = models.IntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "step"], name="queued_once")]
        indexes = [models.Index(fields=["job", "step", "depth", "id"], name="propagation_order")]

    def __str__(self) -> str:
        return f"{self.get_step_display()} {self.document_id}"
