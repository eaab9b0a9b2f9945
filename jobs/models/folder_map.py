"""The counts behind a source's map. `engine.overview.folder_counting` gives the method."""

from django.db import models
from django.db.models import Q


class FolderMap(models.Model):
    """How far the counting of a job's folders has come."""

    job = models.OneToOneField("Job", models.CASCADE, primary_key=True, related_name="+")
    # What the last census gave for `store.folder_counts.MARK`.
    census_mark = models.TextField(blank=True)
    # Documents have changed since the last pass began.
    is_stale = models.BooleanField(default=False)
    # The number of the next stretch, while a pass is under way.
    cursor = models.BigIntegerField(null=True)
    due_at = models.DateTimeField(null=True, db_index=True)
    counted_at = models.DateTimeField(null=True)
    # It rises with each `CrawlSummary` that has got its folders.
    period = models.BigIntegerField(default=0)
    # If false, the next pass counts documents for the first time, or at new addresses.
    tells_growth = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"The map of job {self.pk}"


class CountedStretch(models.Model):
    """What the job's documents in one range of ids have added to the folders' counts."""

    job = models.ForeignKey("Job", models.CASCADE, db_index=False, related_name="+")
    number = models.BigIntegerField()
    # Empty: an address or an access rule has changed.
    mark = models.TextField(blank=True)
    packed_counts = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job", "number"], name="one_stretch_a_number")
        ]
        indexes = [models.Index(fields=["job"], condition=Q(mark=""), name="unmarked_stretches")]

    def __str__(self) -> str:
        return f"Stretch {self.number} of job {self.job_id}"


class FolderCount(models.Model):
    """The addresses with one access rule in a folder and in all folders below it."""

    job = models.ForeignKey(
        "Job", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    # Hashes of its address and of its parent's. A host's parent is `store.folder_counts.TOP`.
    key = models.BigIntegerField()
    parent = models.BigIntegerField()
    rule_id = models.BigIntegerField("access rule")
    known = models.BigIntegerField()
    indexed = models.BigIntegerField()
    failed = models.BigIntegerField()
    excluded = models.BigIntegerField()
    copies = models.BigIntegerField()
    # Unlike `indexed`, it includes those that stay in the index while they fail or are held.
    documents = models.BigIntegerField()
    # By how much `documents` has changed in `period`.
    growth = models.BigIntegerField()
    period = models.BigIntegerField()
    address = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job", "key", "rule_id"], name="one_count_a_folder")
        ]
        indexes = [
            models.Index(fields=["job", "parent", "address"], name="subfolders"),
            models.Index(fields=["job", "period"], condition=~Q(growth=0), name="changed_folders"),
            models.Index(fields=["job"], condition=Q(known=0), name="emptied_folders"),
        ]

    def __str__(self) -> str:
        return self.address
