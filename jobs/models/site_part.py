from django.db import models


class SitePart(models.Model):
    """What rendering has shown for pages that are built alike: see `policy.rendering.parts`."""

    job = models.ForeignKey("Job", models.CASCADE, db_index=False, related_name="site_parts")
    key = models.BigIntegerField()
    template = models.BigIntegerField()
    pages = models.BigIntegerField(default=0)
    renderings = models.BigIntegerField(default=0)
    needless = models.BigIntegerField(default=0)
    folder = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "key"], name="one_part_a_key")]

    def __str__(self) -> str:
        return self.folder
