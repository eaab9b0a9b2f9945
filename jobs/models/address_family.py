from array import array
from base64 import b64decode, b64encode

from django.db import models
from django.db.models import Q

from jobs.models.fields import choices_of
from jobs.policy.scope.families import FamilyKind
from jobs.policy.scope.traps import FamilyState


class AddressFamily(models.Model):
    """Addresses that may be a trap, and what their pages have shown: see `policy.scope.traps`."""

    job = models.ForeignKey("Job", models.CASCADE, db_index=False, related_name="families")
    key = models.BigIntegerField()
    kind = models.CharField(max_length=12, choices=choices_of(FamilyKind))
    state = models.CharField(
        max_length=8, choices=choices_of(FamilyState), default=FamilyState.WATCHED.value
    )
    strain = models.FloatField(default=0)
    size = models.BigIntegerField(
        db_default=0, default=0, help_text="How many suspects it has had."
    )
    # When it was last cut. This stays while it gets another chance.
    cut_at = models.DateTimeField(null=True)
    # A regular expression for its addresses. For a needless part, that part's label.
    expression = models.TextField()
    # Of a needless part: the address on which it was last seen, and a `PartEvidence`.
    sample = models.TextField(blank=True)
    evidence = models.JSONField(default=dict)
    # The keys of the families whose pages link to it. What is new here counts for them too.
    feeders = models.JSONField(default=list)
    packed_marks = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "address families"
        constraints = [models.UniqueConstraint(fields=["job", "key"], name="one_family_a_key")]
        indexes = [
            models.Index(
                fields=["job", "id"], condition=Q(cut_at__isnull=False), name="families_once_cut"
            ),
            models.Index(fields=["job", "size"], name="families_by_size"),
        ]

    def __str__(self) -> str:
        return self.expression

    @property
    def marks(self) -> set[int]:
        """What its pages have said: see `policy.scope.traps.WatchedPage.marks`."""
        return set(array("I", b64decode(self.packed_marks)))

    @marks.setter
    def marks(self, marks: set[int]) -> None:
        self.packed_marks = b64encode(array("I", sorted(marks))).decode()
