"""Company sign-in: the directory, the provider, and the accounts that have signed in."""

from typing import Any, Self

from django.conf import settings
from django.db import models

from jobs.company.settings import DirectorySettings, ProviderSettings
from jobs.models.login import OTHER_KEY
from jobs.models.team import Team
from jobs.policy.access.memberships import NoAnswer, RoleMap
from jobs.policy.common.roles import Role
from jobs.sealing import unsealed

GROUP_FIELDS = {role: f"{role.label}_groups" for role in sorted(Role, reverse=True)}


class SignInService(models.Model):
    """What the directory and the provider share. Each is a single row, if it is set up."""

    authority = models.TextField("private CA", blank=True)
    sealed_secrets = models.TextField(blank=True, editable=False)
    # By secret, the environment variable that `apply` read it from.
    variables = models.JSONField(default=dict, editable=False)
    administrator_groups = models.JSONField(default=list, blank=True)
    operator_groups = models.JSONField(default=list, blank=True)
    viewer_groups = models.JSONField(default=list, blank=True)
    searcher_groups = models.JSONField(default=list, blank=True)
    admits_others = models.BooleanField(default=True)
    # When it was last asked, and why it has given no answer since `failing_since`.
    asked_at = models.DateTimeField(null=True, editable=False)
    failing_since = models.DateTimeField(null=True, editable=False)
    error = models.TextField(blank=True, editable=False)

    SECRET: str

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"The {self._meta.verbose_name}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.pk = 1
        super().save(*args, **kwargs)

    @classmethod
    def current(cls) -> Self | None:
        return cls._default_manager.first()

    @property
    def role_map(self) -> RoleMap:
        groups = {role: getattr(self, name) for role, name in GROUP_FIELDS.items()}
        of_teams = [name for team in Team.objects.all() for name in team.groups]
        groups[Role.SEARCHER] = [*self.searcher_groups, *of_teams]
        return RoleMap(groups, Role.SEARCHER if self.admits_others else None)

    def _secret(self) -> str:
        if (secrets := unsealed(self.sealed_secrets)) is None:
            raise NoAnswer(OTHER_KEY)
        return secrets.get(self.SECRET, "")


class Directory(SignInService):
    servers = models.JSONField(default=list)
    user = models.CharField(max_length=500)
    account_base = models.CharField(max_length=500, blank=True)
    group_base = models.CharField(max_length=500, blank=True)
    name_attribute = models.CharField(max_length=100, default="uid")

    SECRET = "password"

    class Meta:
        verbose_name_plural = "directories"

    def settings(self) -> DirectorySettings:
        """Raises NoAnswer if the password cannot be read."""
        bases = self.account_base, self.group_base
        return DirectorySettings(
            tuple(self.servers),
            self.user,
            self._secret(),
            self.authority,
            *bases,
            self.name_attribute,
        )


class Provider(SignInService):
    name = models.CharField(max_length=30, default="single sign-on")
    issuer = models.CharField(max_length=500)
    client_id = models.CharField(max_length=500)
    scopes = models.CharField(max_length=500, blank=True)
    groups_claim = models.CharField(max_length=200, blank=True, default="groups")
    directory_claim = models.CharField(max_length=200, blank=True)
    proxy = models.CharField(max_length=500, blank=True)
    # A provider may sign in guests, or the whole world.
    admits_others = models.BooleanField(default=False)

    SECRET = "client_secret"

    class Meta:
        verbose_name = "sign-in provider"

    def settings(self) -> ProviderSettings:
        """Raises NoAnswer if the client secret cannot be read."""
        return ProviderSettings(
            self.issuer, self.client_id, self._secret(), self.scopes, self.authority, self.proxy
        )


class CompanyAccount(models.Model):
    """A user who signs in through the directory or the provider, and what was last said of them."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="company_account"
    )
    # Empty for an account of the directory.
    issuer = models.CharField(max_length=500, blank=True)
    # The directory's objectGUID or entryUUID, or the provider's `sub`.
    key = models.CharField(max_length=255)
    # For an account of the provider: the key of the same person in the directory, if any.
    directory_key = models.CharField(max_length=255, blank=True)
    identities = models.JSONField(default=list)
    doubt = models.TextField(blank=True)
    # Why the user is not active.
    barred = models.TextField(blank=True)
    confirmed_at = models.DateTimeField()
    # When the last attempt to confirm it began, and whether that is still under way.
    asked_at = models.DateTimeField(null=True)
    is_being_asked = models.BooleanField(default=False)
    # The provider's tokens, with which it is asked again.
    sealed_grant = models.TextField(blank=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "key"], name="one_user_for_a_key")]

    def __str__(self) -> str:
        return str(self.user)

    @property
    def service(self) -> type[Directory | Provider]:
        return Provider if self.issuer else Directory
