"""The OCR queue, and what it has recognised. See `engine.ocr`."""

from django.db import models

from jobs.models.fields import Leased


class Scan(Leased):
    """One file's bytes, however many documents have them, with the text of its scanned pages.

    No screen shows it, since it has no access rule of its own.
    """

    key = models.CharField(max_length=64, unique=True, help_text="The SHA-256 of the bytes.")
    size = models.BigIntegerField("bytes")
    is_finished = models.BooleanField(db_default=False)
    # Why some of its pages have no text, and the settings under which they failed.
    problem = models.TextField(blank=True, db_default="")
    failed_under = models.TextField(blank=True, db_default="")
    pages = models.JSONField(help_text="The numbers of its scanned pages.")
    texts = models.JSONField(help_text="Of the pages that have been recognised, by number.")

    def __str__(self) -> str:
        return self.key

    @property
    def recognised(self) -> dict[int, str]:
        return {int(number): text for number, text in self.texts.items()}


class ScanBody(models.Model):
    """A scan's bytes, until it is finished. They are apart, since a lease rewrites its row."""

    scan = models.OneToOneField(
        Scan, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="body"
    )
    size = models.BigIntegerField("bytes")
    data = models.BinaryField()

    def __str__(self) -> str:
        return str(self.scan)


class ScanStage(models.TextChoices):
    WAITING = "waiting"
    ASKED = "asked", "Waiting, and its document has been made due for the bytes"
    READY = "ready", "Finished, and its document lacks the text"
    DONE = "done"


class ScanUse(models.Model):
    """One version of a document has this scan. It counts only while that version is stored."""

    document = models.ForeignKey(
        "Document", models.DO_NOTHING, db_constraint=False, related_name="+"
    )
    job = models.ForeignKey(
        "Job", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    scan = models.ForeignKey(Scan, models.DO_NOTHING, db_constraint=False, related_name="uses")
    fingerprint = models.BigIntegerField(help_text="Of that version.")
    stage = models.CharField(max_length=10, choices=ScanStage)
    name = models.TextField(blank=True, help_text="Of the attachment or member that is the scan.")
    added = models.JSONField(help_text="The pages whose recognised text the document has.")

    class Meta:
        indexes = [models.Index(fields=["stage", "job", "id"], name="scans_by_stage")]

    def __str__(self) -> str:
        return str(self.scan)
