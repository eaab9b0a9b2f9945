"""Teams, whose members look after some of the sources."""

from django.conf import settings
from django.db import models

from jobs.policy.common.teams import TeamRole


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)
    # Names of groups, as a directory or a provider gives them or as an administrator assigns them.
    operator_groups = models.JSONField(default=list, blank=True)
    editor_groups = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class TeamMember(models.Model):
    """Someone who is in a team by name, whatever their groups."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    role = models.CharField(max_length=10, choices=[(r.value, r.value.title()) for r in TeamRole])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_role_in_a_team")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"
