from django.db import models

from jobs.models.fields import choices_of
from jobs.policy.content.properties import PropertyMapping, PropertyType


class ManagedProperty(models.Model):
    """A source's own, or its change to a built-in one.

    Edit it inside `engine.manage.sources.editing`.
    """

    source = models.ForeignKey("ContentSource", models.CASCADE, related_name="properties")
    name = models.CharField(max_length=40)
    type = models.CharField(max_length=10, choices=choices_of(PropertyType))
    crawled = models.JSONField("crawled properties", default=list, blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "managed properties"
        constraints = [
            models.UniqueConstraint(fields=["source", "name"], name="one_property_a_name")
        ]

    def __str__(self) -> str:
        return self.name

    def mapping(self) -> PropertyMapping:
        return PropertyMapping(self.name, self.type, tuple(self.crawled))


class CrawledProperty(models.Model):
    """A property that the job's documents have offered."""

    job = models.ForeignKey(
        "Job", models.CASCADE, related_name="crawled_properties", db_index=False
    )
    name = models.CharField(max_length=200)
    samples = models.JSONField(default=list)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "crawled properties"
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_sample_a_name")]

    def __str__(self) -> str:
        return self.name
