"""Ways in, besides a user's password. Only the hash of each one's secret is stored."""

from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.signals import post_save, pre_save
from django.dispatch import receiver

from jobs.models.fields import choices_of
from jobs.policy.common.roles import Role


class Token(models.Model):
    """For the API and /metrics. It can never do more than its user may."""

    name = models.CharField(max_length=100, help_text="What it is for, such as Prometheus.")
    read_only = models.BooleanField(default=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, help_text="Empty: made in a shell."
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    ending = models.CharField(max_length=4, editable=False)
    made_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """It holds only while its maker may invite."""

    name = models.CharField("for whom", max_length=150)
    role = models.PositiveSmallIntegerField(choices=choices_of(Role), default=Role.SEARCHER.value)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, editable=False, db_index=False
    )

    def __str__(self) -> str:
        return self.name


MAKER_MAY_INVITE = models.Q(made_by__is_active=True, made_by__is_superuser=True)


@receiver([pre_save, post_save], sender=settings.AUTH_USER_MODEL)
def _end_invitations(instance: Any, using: str, **_: Any) -> None:
    """Or they would return with the right. Before a save too, since an update sends no signal."""
    if instance.pk:
        Invitation.objects.using(using).filter(made_by=instance).exclude(MAKER_MAY_INVITE).delete()
