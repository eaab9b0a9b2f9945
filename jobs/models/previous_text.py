from django.db import models


class PreviousText(models.Model):
    """A document's title and text before its last change: see `store.previous_texts`."""

    document = models.ForeignKey(
        "Document", models.DO_NOTHING, db_constraint=False, related_name="+"
    )
    replaced_at = models.DateTimeField(db_index=True)
    # A later change has followed, which may yet turn out to be a failure.
    is_superseded = models.BooleanField(default=False)
    packed = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(
                fields=["document"], condition=models.Q(is_superseded=True), name="superseded_texts"
            )
        ]

    def __str__(self) -> str:
        return f"Document {self.document_id} before {self.replaced_at:%Y-%m-%d %H:%M} UTC"
