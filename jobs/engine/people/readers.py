"""The identities of a signed-in person, of a token, or of someone who is given by name."""

import os
import pwd
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.contrib.auth.models import User

from jobs.engine.people import accounts, assigned_accounts, company_names, company_refresh
from jobs.models import Assignment, Token
from jobs.policy.access import identities
from jobs.policy.access.identities import ADMINISTRATOR, Reader
from jobs.policy.access.memberships import NoAnswer
from jobs.policy.common.roles import Role


class UnknownName(Exception):
    """The message is a sentence for the administrator."""


class Holding(NamedTuple):
    """The identities that a person has from one origin, or a doubt if they cannot be had now."""

    origin: str
    identities: frozenset[str] = frozenset()
    doubt: str = ""


def of_user(user: User, now: datetime) -> Reader:
    company_refresh.keep_current(user, now)
    if accounts.role_of(user) == Role.ADMINISTRATOR:
        return ADMINISTRATOR
    return own_identities(user, now)


def of_token(token: Token, now: datetime) -> Reader:
    """A read-only token is a viewer's, so it finds only what its maker's own identities open.

    A front end's token has no identities, or a request that forgot `as` would get its maker's.
    """
    if accounts.is_an_administrators(token) and not token.read_only:
        return ADMINISTRATOR
    if token.searches_as_others or not token.user:
        return Reader()
    return own_identities(token.user, now)


def named(name: str, now: datetime) -> Reader:
    """Reads `unix:ACCOUNT`, `person:NAME`, a user name or a company account. Raises UnknownName."""
    if not name:
        raise UnknownName("Give a person’s user name, a directory account, or unix:ACCOUNT.")
    if name.startswith("unix:"):
        return Reader(unix_identities(name.removeprefix("unix:")))
    try:
        found = company_names.look_up(name, now)
    except NoAnswer as error:
        raise UnknownName(str(error)) from None
    if isinstance(found, Reader):
        return found
    user = found or User.objects.filter(username=name.removeprefix("person:")).first()
    if user is None:
        raise UnknownName(f"Nobody has the name “{name}”.")
    if not user.is_active:
        raise UnknownName(f"“{user}” is deactivated.")
    return of_user(user, now)


def unix_identities(account: str) -> frozenset[str]:
    """Those of an account of this machine. Raises UnknownName."""
    try:
        entry = pwd.getpwnam(account)
    except (KeyError, ValueError):
        raise UnknownName(f"This machine has no Unix account “{account}”.") from None
    groups = map(identities.gid, os.getgrouplist(entry.pw_name, entry.pw_gid))
    return frozenset({identities.ANY_UNIX_ACCOUNT, identities.uid(entry.pw_uid), *groups})


def holdings(user: User, now: datetime) -> Iterator[Holding]:
    yield Holding("Their account here", frozenset({identities.person(user.pk)}))
    if company := company_refresh.reader_of(user, now):
        yield Holding("Their company account", company.identities, company.doubt)
    assigned = Assignment.objects.filter(user=user).first() or Assignment()
    if given := {*map(identities.group, assigned.groups), *map(identities.named, assigned.names)}:
        yield Holding("Assigned by an administrator", frozenset(given))
    if assigned.directory_key:
        held = assigned_accounts.reader_of(assigned, now)
        origin = f"The directory account {assigned.directory_account}"
        yield Holding(origin, held.identities, held.doubt)
    if assigned.unix_account:
        origin = f"The Unix account {assigned.unix_account}"
        try:
            yield Holding(origin, unix_identities(assigned.unix_account))
        except UnknownName as error:
            yield Holding(origin, doubt=str(error))


def own_identities(user: User, now: datetime) -> Reader:
    held = list(holdings(user, now))
    if doubts := [holding.doubt for holding in held if holding.doubt]:
        return Reader(doubt=" ".join(doubts))
    return Reader(frozenset().union(*(holding.identities for holding in held)))
