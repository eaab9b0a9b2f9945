"""Tokens, invitations and assigned identities. Of a secret, only the hash is stored."""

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
    searches_as_others = models.BooleanField(
        "may search as others",
        default=False,
        help_text="For a search front end, which names its user with <code>as=</code>. The token "
        "is then read-only, and may do this only while you are an administrator.",
    )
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


class Assignment(models.Model):
    """The identities that an administrator has given a person."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    # Their names, case-folded.
    groups = models.JSONField(default=list, blank=True)
    # What sources such as databases call the person, case-folded.
    names = models.JSONField(default=list, blank=True)
    unix_account = models.CharField(
        "Unix account",
        max_length=256,
        blank=True,
        help_text="An account of this machine. In folders, they find what it can open.",
    )
    # The name as it was when it was assigned. The key decides, since a name can pass to another.
    directory_account = models.CharField(
        max_length=500,
        blank=True,
        help_text="Such as CORP\\ada. They find what it can open, with all its groups.",
    )
    directory_key = models.CharField(max_length=255, blank=True, editable=False)
    # What the directory last said of that account.
    directory_identities = models.JSONField(default=list, editable=False)
    directory_doubt = models.TextField(blank=True, editable=False)
    confirmed_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return f"The identities assigned to {self.user}"


MAKER_MAY_INVITE = models.Q(made_by__is_active=True, made_by__is_superuser=True)


@receiver([pre_save, post_save], sender=settings.AUTH_USER_MODEL)
def _end_invitations(instance: Any, using: str, **_: Any) -> None:
    """Or they would return with the right. Before a save too, since an update sends no signal."""
    if instance.pk:
        Invitation.objects.using(using).filter(made_by=instance).exclude(MAKER_MAY_INVITE).delete()
