import uuid

from django.db import models

from jobs.models.fields import Leased
from jobs.models.output import Trouble


class Embedding(Leased):
    """How an output's embedding model fares. Its settings are the output's.

    It is leased apart from its output, so that a slow model holds up no delivery.
    """

    output = models.OneToOneField("Output", models.CASCADE, related_name="+")
    # See `engine.manage.embeddings.key_of`. Work that was begun under another key is dropped.
    model = models.CharField(max_length=16)
    dimension = models.PositiveIntegerField(null=True, help_text="Known from the first vector.")
    embedded = models.BigIntegerField("passages embedded", default=0)
    reused = models.BigIntegerField("passages whose vector was stored already", default=0)
    # New with each model. With `changes` and `uses`, it tells a process what it has to read again.
    revision = models.UUIDField(default=uuid.uuid4)
    changes = models.BigIntegerField(default=0)
    uses = models.BigIntegerField(default=0)

    error = models.TextField("last error", blank=True)
    failing_since = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField("failures in a row", default=0)
    trouble = models.CharField(max_length=10, choices=Trouble, blank=True)
    retry_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Embedding of output {self.output_id}"


class ReplacedModel(models.Model):
    """Says that a server runs another model under an old name, whose vectors are of no more use.

    It outlives the outputs that use the model, as the vectors do.
    """

    first_key = models.CharField(max_length=16, unique=True)
    key = models.CharField("what its vectors are stored under now", max_length=16)

    def __str__(self) -> str:
        return self.first_key


class Vector(models.Model):
    """What one model made of one text. All outputs with that model share it."""

    model = models.CharField(max_length=16)
    digest = models.CharField("hash of the text", max_length=32)
    was_used = models.BooleanField(default=False)
    released_at = models.DateTimeField(null=True, help_text="Since when nothing may need it.")
    # Little-endian floats of 32 bits. SQLite reads a row up to the last column that is asked for.
    numbers = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model", "digest"], name="one_vector_a_text")
        ]
        indexes = [
            models.Index(
                fields=["released_at"],
                condition=models.Q(released_at__isnull=False),
                name="released_vectors",
            )
        ]

    def __str__(self) -> str:
        return self.digest


class VectorUse(models.Model):
    """A passage of one version of a document in one output, with its vector."""

    output_id = models.BigIntegerField()
    key = models.CharField("the document’s id in the output", max_length=32)
    version = models.BigIntegerField()
    start = models.BigIntegerField()
    vector = models.ForeignKey(Vector, models.DO_NOTHING, db_constraint=False, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["key", "output_id"], name="vector_use_by_key")]

    def __str__(self) -> str:
        return f"{self.key} at {self.start}"
