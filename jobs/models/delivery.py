from django.db import models


class Delivery(models.Model):
    """What one output holds, and should hold, of one document.

    It outlives its document and its source until the output has confirmed the removal.
    """

    output = models.ForeignKey(
        "Output", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    key = models.CharField("id in the output", max_length=32)
    document = models.ForeignKey(
        "Document",
        models.DO_NOTHING,
        null=True,
        help_text="Empty: the output should not hold it.",
        db_constraint=False,
        db_index=False,
        related_name="+",
    )
    # See `store.deliveries.new_version`.
    version = models.BigIntegerField()
    sent_version = models.BigIntegerField(db_default=0)
    pending = models.BooleanField(db_default=True)
    held = models.BooleanField(
        db_default=False,
        help_text="It was sent before documents had permissions, and is restricted now. Its "
        "removal waits for an administrator’s decision.",
    )
    refusal = models.TextField(blank=True, db_default="", help_text="Why it is set aside.")
    # The requests in which this version has failed. Those with the fewest are sent first.
    failures = models.PositiveIntegerField(db_default=0, editable=False)
    postponements = models.PositiveIntegerField(db_default=0, editable=False)
    retry_at = models.DateTimeField(null=True, help_text="When it leaves those set aside.")
    # The last audit that found it in the output.
    audit_id = models.BigIntegerField(db_default=0, editable=False)
    audited_records = models.IntegerField(db_default=0, editable=False)
    # The most records that the output may hold of it: one for each passage. It rises before a
    # request and falls after it, so no failure in between can leave a passage behind.
    records = models.IntegerField(db_default=1, editable=False)
    # The `access` that all those records have, or "" if that is unknown. Null until it matters.
    sent_access = models.CharField(max_length=40, null=True, editable=False)  # noqa: DJ001
    awaits_vectors = models.BooleanField(
        db_default=False,
        help_text="It returns to the backlog once its passages are embedded. The built-in search "
        "has its words already.",
    )

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [models.UniqueConstraint(fields=["output", "key"], name="one_delivery_a_key")]
        # Of indexes that seem equally good, SQLite takes the one that was made last.
        indexes = [
            models.Index(fields=["output", "id"], name="delivery_by_output"),
            models.Index(fields=["output", "id"], condition=models.Q(pending=True), name="outbox"),
            models.Index(
                fields=["output", "id"], condition=~models.Q(refusal=""), name="set_aside"
            ),
            models.Index(fields=["output", "id"], condition=models.Q(held=True), name="undecided"),
            models.Index(
                fields=["output", "id"], condition=models.Q(awaits_vectors=True), name="unembedded"
            ),
        ]

    def __str__(self) -> str:
        return self.key
