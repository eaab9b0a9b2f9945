"""The texts of links. `store.link_texts` explains how the three tables work together."""

from django.db import models
from django.db.models import Q


class OutgoingTexts(models.Model):
    """What one page says of the documents that it links to."""

    document = models.OneToOneField(
        "Document", models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+"
    )
    is_counted = models.BooleanField()
    links = models.TextField(help_text="A line for each link: the target’s id, a space, the text.")

    def __str__(self) -> str:
        return f"Texts of the links on {self.document_id}"


class LinkTextCount(models.Model):
    """How many pages link to one document with one text. It may outlive the document."""

    job = models.ForeignKey(
        "Job", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    target_id = models.BigIntegerField()
    # The document that is indexed in the target's place, if the target redirects or is a copy.
    heir_id = models.BigIntegerField(null=True)
    pages = models.IntegerField()
    is_settled = models.BooleanField(db_default=False)
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job", "target_id", "text"], name="one_count_a_text")
        ]
        indexes = [
            models.Index(
                fields=["job", "heir_id"], condition=Q(heir_id__isnull=False), name="inherited"
            ),
            models.Index(
                fields=["job", "target_id"], condition=Q(is_settled=False), name="unsettled"
            ),
        ]

    def __str__(self) -> str:
        return self.text


class IncomingTexts(models.Model):
    """What the built-in search is given of the links to one indexed document."""

    document = models.OneToOneField(
        "Document", models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+"
    )
    texts = models.TextField(help_text="One on each line, the commonest first.")

    def __str__(self) -> str:
        return f"Texts of the links to {self.document_id}"
