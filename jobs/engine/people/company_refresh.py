"""Keeping company accounts' groups and roles current.

A thread does it ahead of time. Each request checks again, so that nothing depends on that thread.
"""

import contextlib
import time
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from jobs.engine.people import company_accounts
from jobs.engine.people.company_services import Services, is_paused, noting
from jobs.models import CompanyAccount, Directory, Provider, Token
from jobs.policy.access import memberships
from jobs.policy.access.identities import Reader
from jobs.policy.access.memberships import Membership, NoAnswer, TicketRefused
from jobs.sealing import sealed, unsealed

AHEAD_AFTER = timedelta(minutes=5)
IN_A_REQUEST_AFTER = timedelta(minutes=10)
# Longer than one attempt can take, since a refresh token may be good for one use only.
_RETRY_AFTER = timedelta(minutes=1)
_PROBE_EVERY = timedelta(minutes=1)
_ROUND_SECONDS = 10
_MOST_IN_A_ROUND = 500
_WAIT_SECONDS = 10
SIGN_IN_AGAIN = "The provider no longer confirms the account, so it has to sign in again."


def keep_current(user: User, now: datetime) -> None:
    """Call it before trusting a user's role or activity. It may change both, also in `user`."""
    account = company_accounts.account_of(user)
    if account is None or not user.is_active:
        return
    if account.asked_at and abs(now - account.confirmed_at) < IN_A_REQUEST_AFTER:
        return
    with Services(now) as services, contextlib.suppress(NoAnswer):
        _refresh(account, services)
    rows = CompanyAccount.objects.filter(pk=user.pk)
    if company_accounts.is_stale(account, now):
        _wait_for(rows.filter(is_being_asked=True, asked_at__gt=now - _RETRY_AFTER))
    if (account := rows.select_related("user").first()) is None:
        user.is_active = False
        return
    if company_accounts.is_stale(account, now) and account.user.is_superuser:
        company_accounts.hold_back(account, now)
    user.refresh_from_db()


def reader_of(user: User, now: datetime) -> Reader | None:
    """What the company says of the user. None for a local one."""
    keep_current(user, now)
    account = company_accounts.account_of(user)
    return company_accounts.reader_of(account, now) if account else None


def _wait_for(being_asked: QuerySet[CompanyAccount]) -> None:
    """A page's requests come together, and only the first of them asks."""
    until = time.monotonic() + _WAIT_SECONDS
    while being_asked.exists() and time.monotonic() < until:
        time.sleep(0.1)


def refresh_ahead(now: datetime) -> None:
    """Tries the directory, and refreshes those who may have a session or a token."""
    tokens = Token.objects.filter(user=OuterRef("pk"), revoked_at=None)
    has_session = Q(user__last_login__gt=now - timedelta(seconds=settings.SESSION_COOKIE_AGE))
    due = CompanyAccount.objects.filter(
        Q(asked_at=None) | Q(confirmed_at__lte=now - AHEAD_AFTER, asked_at__lte=now - _RETRY_AFTER),
        has_session | Exists(tokens),
        user__is_active=True,
    ).order_by(F("asked_at").asc(nulls_first=True))
    until = time.monotonic() + _ROUND_SECONDS
    with Services(now) as services:
        with contextlib.suppress(NoAnswer):
            _probe(services)
        for account in list(due[:_MOST_IN_A_ROUND]):
            if time.monotonic() > until:
                break
            with contextlib.suppress(NoAnswer):
                _refresh(account, services)


def _probe(services: Services) -> None:
    directory, now = services.directory, services.now
    if (
        directory.failing_since
        or abs(now - (directory.asked_at or now - _PROBE_EVERY)) >= _PROBE_EVERY
    ):
        Directory.objects.update(asked_at=now)
        with noting(directory, now):
            services.ldap.require_accounts()


def _refresh(account: CompanyAccount, services: Services) -> None:
    """Does nothing if the account has just been asked for. Raises NoAnswer."""
    now = services.now
    service = services.provider if account.issuer else services.directory
    if is_paused(service, now) or (account.directory_key and is_paused(services.directory, now)):
        return
    row = CompanyAccount.objects.filter(pk=account.pk, confirmed_at=account.confirmed_at)
    is_free = Q(asked_at=None) | ~Q(asked_at__range=(now - _RETRY_AFTER, now + _RETRY_AFTER))
    if not row.filter(is_free).update(asked_at=now, is_being_asked=True):
        return
    try:
        try:
            found = _ask(row, services)
        except TicketRefused:
            found = None
        with transaction.atomic():
            # A sign-in or a change of the settings may have come between, and is newer.
            claimed = row.filter(asked_at=now, barred="").select_for_update().first()
            if claimed and found:
                company_accounts.confirm(claimed, found, service, now)
            elif claimed:
                company_accounts.bar(claimed, SIGN_IN_AGAIN, now, revokes_tokens=False)
    finally:
        row.update(is_being_asked=False)


def _ask(row: QuerySet[CompanyAccount], services: Services) -> Membership | None:
    """None if the person has to sign in again."""
    if (account := row.first()) is None:
        return None
    linked = None
    if key := account.directory_key if account.issuer else account.key:
        with noting(services.directory, services.now):
            linked = services.by_key(key)
        if linked.barred or not account.issuer:
            return linked
    with noting(services.provider, services.now):
        own = _ask_provider(account, row, services)
    if own is None and not company_accounts.is_stale(account, services.now):
        raise NoAnswer("What the provider said at sign-in holds for the rest of its time.")
    return own.joined_with(linked) if own and linked else own


def _ask_provider(
    account: CompanyAccount, row: QuerySet[CompanyAccount], services: Services
) -> Membership | None:
    """None if the provider offers no way to learn the groups again."""
    from jobs.company.provider import Grant

    provider: Provider = services.provider
    if account.issuer != provider.issuer or not (stored := unsealed(account.sealed_grant)):
        raise TicketRefused(SIGN_IN_AGAIN)
    grant = Grant(**stored)
    ticket: dict[str, Any] = {}
    if grant.refresh_token:
        ticket, grant = services.openid.renewed(grant, services.now)
        row.update(sealed_grant=sealed(grant._asdict()))
    if not (claims := (services.openid.userinfo(grant) or {}) | ticket):
        return None
    found = memberships.from_claims(claims, provider.groups_claim)
    # Some providers put the groups into tickets only.
    return None if found.doubt and not (ticket or account.doubt) else found
