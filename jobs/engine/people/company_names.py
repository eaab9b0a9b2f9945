"""Finding a company account by a name that an administrator or a front end gives."""

import contextlib
from collections.abc import Collection
from datetime import datetime

from django.contrib.auth.models import User

from jobs.engine.people import company_accounts, company_refresh
from jobs.engine.people.company_services import Services, noting
from jobs.models import CompanyAccount, Directory, Provider
from jobs.policy.access.identities import Reader
from jobs.policy.access.memberships import Membership, NoAnswer

_SUBJECT = "sub:"


def look_up(name: str, now: datetime) -> User | Reader | None:
    """The account's active user, or else what it may read. None if no company account is meant.

    Reads a name of the directory, which is asked now, or `sub:ID` for an account of the provider.
    Raises NoAnswer, also if a user here has the same name as another in the directory.
    """
    if name.startswith(_SUBJECT) and (provider := Provider.current()):
        found = CompanyAccount.objects.filter(
            issuer=provider.issuer, key=name.removeprefix(_SUBJECT)
        )
        return _user_or_doubt(found.first(), now) if name.isprintable() else None
    if ":" in name or not name.isprintable() or (directory := Directory.current()) is None:
        return None
    namesake = User.objects.filter(username=name).exclude(company_account__issuer="").exists()
    hint = f" For the user who has that name here, use person:{name}." if namesake else ""
    try:
        membership = in_directory(name, now)
    except NoAnswer as error:
        raise NoAnswer(f"The directory cannot say who “{name}” is. {error}{hint}") from None
    if membership is None:
        gone = CompanyAccount.objects.filter(issuer="", user__username=name).exists()
        return Reader(doubt=f"{name} is no longer in the directory.") if gone else None
    if namesake:
        if same := User.objects.filter(username=name, assignment__directory_key=membership.key):
            return same[0]
        raise NoAnswer(
            f"Two people have the name “{name}”. For the directory’s, use {membership.name}.{hint}"
        )
    account = CompanyAccount.objects.filter(issuer="", key=membership.key).first()
    if account and account.user.is_active:
        if _differs(account, membership, directory, now):
            company_accounts.confirm(account, membership, directory, now)
        if account.user.is_active:
            return account.user
    return reader_of(membership)


def in_directory(name: str, now: datetime) -> Membership | None:
    """Asks the directory now. Raises NoAnswer."""
    with Services(now) as services:
        return services.by_name(name)


def names_of_sids(sids: Collection[str], now: datetime) -> dict[str, str]:
    """By SID, the names that the directory gives. Without its answer, a SID is shown as it is."""
    with Services(now) as services, contextlib.suppress(NoAnswer):
        if sids and not services.directory.failing_since:
            with noting(services.directory, now):
                return services.ldap.names_of_sids(sids)
    return {}


def reader_of(membership: Membership) -> Reader:
    doubt = membership.barred or membership.doubt
    return Reader(doubt=f"{membership.name}: {doubt}") if doubt else Reader(membership.identities)


def _differs(
    account: CompanyAccount, membership: Membership, directory: Directory, now: datetime
) -> bool:
    """Whether it is worth a write, since a front end asks with every search."""
    return (
        account.asked_at is None
        or abs(now - account.confirmed_at) >= company_refresh.AHEAD_AFTER
        or bool(company_accounts.obstacle(membership, directory))
        or account.identities != sorted(membership.identities)
    )


def _user_or_doubt(account: CompanyAccount | None, now: datetime) -> User | Reader | None:
    if account is None:
        return None
    company_refresh.keep_current(user := account.user, now)
    return user if user.is_active else company_refresh.reader_of(user, now)
