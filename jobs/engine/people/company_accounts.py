"""The users who sign in with a company account: making them, their roles, and barring them."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from jobs.engine.core import log_events
from jobs.engine.people import accounts
from jobs.models import CompanyAccount, Directory, HistoryEntry, Provider, Token
from jobs.policy.access.identities import Reader
from jobs.policy.access.memberships import HOLDS_FOR, Membership
from jobs.policy.common.durations import roughly
from jobs.policy.common.roles import Role
from jobs.policy.common.text import one_line

_LONGEST_NAME = 110


class NoEntry(Exception):
    """The person has proved who they are, and may not come in. The message says why."""


def account_of(user: User) -> CompanyAccount | None:
    return getattr(user, "company_account", None)


def is_stale(account: CompanyAccount, now: datetime) -> bool:
    return abs(now - account.confirmed_at) > HOLDS_FOR


def reader_of(account: CompanyAccount, now: datetime) -> Reader:
    if is_stale(account, now):
        return Reader(
            doubt=f"The groups of {account} were last confirmed "
            f"{roughly(abs(now - account.confirmed_at))} ago, and cannot be asked for now."
        )
    if doubt := account.barred or account.doubt:
        return Reader(doubt=doubt)
    return Reader(frozenset(account.identities))


def obstacle(membership: Membership, service: Directory | Provider) -> str:
    """Why the person may not come in, or ""."""
    if membership.barred or service.role_map.role_of(membership) is not None:
        return membership.barred
    return membership.doubt or "The account is in none of the groups that may use crawladmin."


def admit(membership: Membership, service: Directory | Provider, now: datetime, **own: str) -> User:
    """The user of someone who has just signed in. `own`: more of the account's fields.

    Raises NoEntry.
    """
    issuer = service.issuer if isinstance(service, Provider) else ""
    with transaction.atomic():
        list(type(service).objects.select_for_update())  # there may be no account to lock yet
        account = CompanyAccount.objects.filter(issuer=issuer, key=membership.key).first()
        refused = obstacle(membership, service)
        if account is None and not refused:
            user = User.objects.create_user(f"\\{membership.key}"[:_LONGEST_NAME])
            account = CompanyAccount(user=user, issuer=issuer, key=membership.key)
            _name(account, membership, service, is_new=True)
        if account:
            for name, value in own.items():
                setattr(account, name, value)
            account.asked_at = now
            confirm(account, membership, service, now)
    if refused or account is None:
        raise NoEntry(refused)
    return account.user


@transaction.atomic
def confirm(
    account: CompanyAccount, membership: Membership, service: Directory | Provider, now: datetime
) -> None:
    """Stores what has been said of the account, and draws the consequences."""
    user, role, is_new = account.user, service.role_map.role_of(membership), account._state.adding
    account.identities, account.doubt = sorted(membership.identities), membership.doubt
    account.confirmed_at, account.is_being_asked, account.barred = now, False, ""
    if membership.barred or role is None:
        # Groups that are merely unknown cost nobody their tokens.
        is_final = bool(membership.barred) or not membership.doubt
        bar(account, obstacle(membership, service), now, revokes_tokens=is_final)
        return
    account.save()
    _name(account, membership, service)
    if is_new or not user.is_active or accounts.role_of(user) != role:
        user.is_active = True
        accounts.give_role(user, role)
        _note(account, f"Has the role {role.label}, by the account’s groups", now)


@transaction.atomic
def bar(account: CompanyAccount, why: str, now: datetime, revokes_tokens: bool = True) -> None:
    """Ends the user's sessions. Tokens that are not revoked rest until the next sign-in."""
    account.barred, account.identities, account.sealed_grant = why, [], ""
    account.is_being_asked = False
    account.save()
    if revokes_tokens:
        Token.objects.filter(user=account.user, revoked_at=None).update(revoked_at=now)
    if account.user.is_active:
        account.user.is_active = False
        account.user.set_unusable_password()  # a new random one, which no session fits
        account.user.save()
        _note(account, f"Signed out. {why}", now)


def bar_all(
    found: QuerySet[CompanyAccount], why: str, now: datetime, revokes_tokens: bool = True
) -> None:
    for account in found.select_related("user"):
        bar(account, why, now, revokes_tokens)


@transaction.atomic
def hold_back(account: CompanyAccount, now: datetime) -> None:
    """An administrator sees every document, so one who cannot be confirmed is an operator."""
    rows = CompanyAccount.objects.filter(pk=account.pk, confirmed_at=account.confirmed_at)
    if rows.select_for_update().exists():
        accounts.give_role(account.user, Role.OPERATOR)
        _note(account, "Is an operator until the account’s groups can be confirmed", now)


def _name(
    account: CompanyAccount,
    membership: Membership,
    service: Directory | Provider,
    is_new: bool = False,
) -> None:
    """No local user can choose a name with a backslash or a bracket in it.

    A name of the directory belongs to whoever has it there now. One from the provider may be the
    person's own choice, so it is never taken from another user, and never changes.
    """
    user, name = account.user, one_line(membership.name)[:_LONGEST_NAME]
    if isinstance(service, Provider):
        if not is_new:
            return
        name = f"{name} ({service.name})".replace("\\", "/")[-_LONGEST_NAME - 20 :]
        name += f" #{user.pk}" if User.objects.filter(username=name).exists() else ""
    elif name == user.username:
        return
    elif earlier := User.objects.filter(username=name).first():
        User.objects.filter(pk=earlier.pk).update(username=f"{name} #{earlier.pk}")
        # The name is among its stored identities, so its next request asks the directory anew.
        CompanyAccount.objects.filter(pk=earlier.pk).update(asked_at=None)
    user.username = name
    user.save(update_fields=["username"])


def _note(account: CompanyAccount, action: str, now: datetime) -> None:
    who, name = str(account.service()).lower(), str(account.user)
    HistoryEntry.objects.create(
        at=now,
        who=who,
        through="sign-in",
        kind=str(User._meta.verbose_name),
        subject_id=account.pk,
        subject=name,
        action=action,
    )
    log_events.tell("history", f"{name}: {action}", subject=name, action=action, who=who)
