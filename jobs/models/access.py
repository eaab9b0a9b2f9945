from django.db import models

from jobs.policy.access.rules import AccessRule, rule_from


class StoredAccessRule(models.Model):
    """An access rule that documents point at. Its id is a hash of it, so it never changes."""

    id = models.BigIntegerField(primary_key=True)
    lists = models.JSONField()
    problem = models.TextField(blank=True)

    class Meta:
        verbose_name = "access rule"

    def __str__(self) -> str:
        return f"Access rule {self.pk}"

    @property
    def rule(self) -> AccessRule:
        return rule_from(self.lists, self.problem)
