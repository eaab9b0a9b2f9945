from django.db import models


class CrawlSummary(models.Model):
    """How a source stood at the end of a crawl or, about once an hour, during a continuous one."""

    job = models.ForeignKey("Job", models.CASCADE, db_index=False, related_name="+")
    crawl = models.ForeignKey("Crawl", models.CASCADE, related_name="+")
    at = models.DateTimeField()
    documents = models.BigIntegerField(null=True, help_text="Empty: an earlier release crawled.")
    errors = models.BigIntegerField()
    awaits_folders = models.BooleanField(default=False)
    # The `policy.addresses.folders.FolderChange` values since the summary before. Empty: unknown.
    folders = models.JSONField(null=True)
    # Whether they may name the folder of a document that the crawl was refused.
    names_refused = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["job", "id"], name="summary_by_job"),
            models.Index(
                fields=["job"], condition=models.Q(awaits_folders=True), name="open_summaries"
            ),
        ]

    def __str__(self) -> str:
        return f"Crawl {self.crawl_id} at {self.at:%Y-%m-%d %H:%M} UTC"

    @property
    def seconds(self) -> int | None:
        """How long its crawl took. A continuous crawl has no duration."""
        crawl = self.crawl
        return None if crawl.is_continuous else int((self.at - crawl.started_at).total_seconds())
