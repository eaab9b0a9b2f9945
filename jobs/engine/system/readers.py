"""The identities of a signed-in person, of a token, or of someone who is given by name."""

import os
import pwd
from datetime import datetime

from django.contrib.auth.models import User

from jobs.engine.system import accounts
from jobs.models import Token
from jobs.policy.access import identities
from jobs.policy.access.identities import ADMINISTRATOR, Reader
from jobs.policy.common.roles import Role


class UnknownName(Exception):
    """The message is a sentence for the administrator."""


def of_user(user: User, now: datetime) -> Reader:
    if accounts.role_of(user) == Role.ADMINISTRATOR:
        return ADMINISTRATOR
    return _own_identities(user, now)


def of_token(token: Token, now: datetime) -> Reader:
    """A read-only token is a viewer's, so it finds only what its maker's own identities open."""
    if accounts.role_of_token(token) == Role.ADMINISTRATOR:
        return ADMINISTRATOR
    return _own_identities(token.user, now) if token.user else Reader()


def named(name: str, now: datetime) -> Reader:
    """Reads `unix:ACCOUNT` or a person's user name. Raises UnknownName."""
    if name.startswith("unix:"):
        return Reader(unix_identities(name.removeprefix("unix:")))
    if user := User.objects.filter(username=name, is_active=True).first():
        return of_user(user, now)
    raise UnknownName(f"Nobody has the name “{name}”.")


def unix_identities(account: str) -> frozenset[str]:
    """Those of an account of this machine. Raises UnknownName."""
    try:
        entry = pwd.getpwnam(account)
    except (KeyError, ValueError):
        raise UnknownName(f"This machine has no Unix account “{account}”.") from None
    groups = map(identities.gid, os.getgrouplist(entry.pw_name, entry.pw_gid))
    return frozenset({identities.ANY_UNIX_ACCOUNT, identities.uid(entry.pw_uid), *groups})


def _own_identities(user: User, now: datetime) -> Reader:
    return Reader(frozenset({identities.person(user.pk)}))
