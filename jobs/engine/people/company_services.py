"""Asking the directory and the provider, and remembering whether they answer."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db.models import Value
from django.db.models.functions import Coalesce

from jobs.models import Directory, Provider
from jobs.policy.access import identities, memberships
from jobs.policy.access.memberships import Membership, NoAnswer

if TYPE_CHECKING:
    from jobs.company.directory import DirectoryClient
    from jobs.company.ldap_connection import LdapEntry
    from jobs.company.provider import ProviderClient

# Pages do not wait for a service that has failed within this time.
_PAUSE = timedelta(seconds=10)
DELETED = "The account is no longer in the directory."


class Services(contextlib.ExitStack):
    """Each client is opened when it is first needed. All methods raise NoAnswer.

    A directory or a provider that is given, as for a test, takes the place of the stored one.
    """

    def __init__(self, now: datetime, *given: Directory | Provider) -> None:
        super().__init__()
        self.now = now
        self._given: dict[Any, Any] = {type(service): service for service in given}

    @cached_property
    def directory(self) -> Directory:
        if found := self._given.get(Directory) or Directory.current():
            return found
        raise NoAnswer("No directory is set up.")

    @cached_property
    def provider(self) -> Provider:
        if found := self._given.get(Provider) or Provider.current():
            return found
        raise NoAnswer("No sign-in provider is set up.")

    @cached_property
    def ldap(self) -> "DirectoryClient":
        from jobs.company import directory

        return self.enter_context(directory.opened(self.directory.settings()))

    @cached_property
    def openid(self) -> "ProviderClient":
        from jobs.company import provider

        return self.enter_context(provider.opened(self.provider.settings()))

    def membership(self, account: "LdapEntry") -> Membership:
        """An account of the directory also holds its name there, with and without the domain."""
        found = self.ldap.membership(account, self.now)
        own = found.name.partition("\\")[2]
        if found.barred or found.doubt or not own:
            return found
        # With a backslash of its own, the short name could pass for another account's full one.
        names = [found.name] if "\\" in own else [found.name, own]
        return replace(found, identities=found.identities.union(map(identities.named, names)))

    def by_name(self, name: str) -> Membership | None:
        account = self.ldap.find(name)
        return self.membership(account) if account else None

    def by_key(self, key: str) -> Membership:
        if account := self.ldap.find_by_key(key):
            return self.membership(account)
        return Membership(key, "", barred=DELETED)

    def by_claims(self, claims: dict[str, Any]) -> tuple[Membership, Membership | None]:
        """All of a person's memberships, and those in the directory alone."""
        own = memberships.from_claims(claims, self.provider.groups_claim)
        name = memberships.directory_name_in(claims, self.provider.directory_claim)
        linked = self.by_name(name) if name else None
        return own.joined_with(linked) if linked else own, linked


def is_paused(service: Directory | Provider, now: datetime) -> bool:
    asked_at = service.asked_at
    return bool(service.failing_since and asked_at and abs(now - asked_at) < _PAUSE)


@contextlib.contextmanager
def noting(service: Directory | Provider, now: datetime) -> Iterator[None]:
    """Stores whether the service answered in the block, for the dashboard."""
    row = type(service).objects.all()
    if service.failing_since:
        row.update(asked_at=now)  # so that others do not wait for it too
    try:
        yield
    except NoAnswer as error:
        since = Coalesce("failing_since", Value(now))
        row.update(asked_at=now, failing_since=since, error=str(error))
        service.failing_since, service.asked_at = service.failing_since or now, now
        raise
    if service.failing_since:
        row.update(failing_since=None, error="")
        service.failing_since = None
