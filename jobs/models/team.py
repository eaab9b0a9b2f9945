"""Teams, whose members look after some of the sources."""

from django.db import models

from jobs.policy.access import identities
from jobs.policy.common.teams import TeamRole


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)
    # Groups and people, as identities: see `policy.access.identities`.
    editors = models.JSONField(default=list, blank=True)
    operators = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def role_of(self, held: frozenset[str]) -> TeamRole | None:
        if not held.isdisjoint(self.editors):
            return TeamRole.EDITOR
        return None if held.isdisjoint(self.operators) else TeamRole.OPERATOR

    @property
    def groups(self) -> list[str]:
        members = map(identities.parts, (*self.editors, *self.operators))
        return [name for kind, name in members if kind == "group"]
