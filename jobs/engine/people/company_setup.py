"""Saving, removing and testing the settings of the directory and of the provider."""

from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from django.db import transaction

from jobs.engine.people import company_accounts
from jobs.engine.people.company_services import Services
from jobs.models import CompanyAccount, Directory, Provider
from jobs.policy.access.memberships import Membership, NoAnswer
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role

# What was said of people under other values of these no longer counts.
_TERMS = ("client_id", "groups_claim", "directory_claim")


class SignInTest(NamedTuple):
    """`obstacle`: why the account that was tried may not come in."""

    works: bool
    verdict: str
    notes: tuple[str, ...] = ()
    membership: Membership | None = None
    role: Role | None = None
    obstacle: str = ""

    @property
    def groups(self) -> list[str]:
        return sorted(self.membership.groups if self.membership else (), key=str.casefold)


@transaction.atomic
def save(service: Directory | Provider, now: datetime) -> None:
    before = type(service).objects.select_for_update().first()
    service.asked_at, service.failing_since, service.error = None, None, ""
    service.save()
    of_a_provider = CompanyAccount.objects.exclude(issuer="")
    if isinstance(service, Provider):
        earlier = of_a_provider.exclude(issuer=service.issuer)
        company_accounts.bar_all(earlier, "Another provider has been set up.", now)
        if before and any(getattr(before, name) != getattr(service, name) for name in _TERMS):
            why = "The provider’s settings have changed, so the account has to sign in again."
            company_accounts.bar_all(of_a_provider.filter(barred=""), why, now, False)
    # The next request of each then asks again.
    CompanyAccount.objects.filter(is_being_asked=False).update(asked_at=None)


@transaction.atomic
def remove(service: Directory | Provider, now: datetime) -> None:
    """Raises NotNow if the provider needs the directory."""
    if isinstance(service, Provider):
        found = CompanyAccount.objects.exclude(issuer="")
    elif Provider.objects.exclude(directory_claim="").exists():
        raise NotNow("The provider’s accounts are looked up in the directory. Turn that off first.")
    else:
        found = CompanyAccount.objects.filter(issuer="")
    company_accounts.bar_all(found, f"{service} has been removed.", now)
    service.delete()


def test_directory(directory: Directory, name: str, now: datetime) -> SignInTest:
    """`name`: of an account to try, or ""."""
    try:
        with Services(now, directory) as services:
            (ldap := services.ldap).require_accounts()
            works = f"{ldap.server} is {ldap.kind}, with accounts in {ldap.base}."
            of_roles = dict.fromkeys(chain.from_iterable(directory.role_map.groups.values()))
            missing = ldap.missing_groups(of_roles)
            membership = services.by_name(name) if name else None
    except NoAnswer as error:
        return SignInTest(False, str(error))
    if membership:
        test = _of_account(membership, directory, works)
    elif name:
        test = SignInTest(False, f"The directory has no account “{name}”.", (works,))
    else:
        test = SignInTest(True, works, ("Give an account to see its groups and its role.",))
    if not missing:
        return test
    listed = ", ".join(f"“{group}”" for group in missing)
    verdict = f"Roles names groups that the directory does not have: {listed}."
    return test._replace(works=False, verdict=verdict, notes=(test.verdict, *test.notes))


def test_provider(provider: Provider, redirect_uri: str, now: datetime) -> SignInTest:
    try:
        with Services(now, provider) as services:
            services.openid.check(redirect_uri)
            scopes = services.openid.scopes
    except NoAnswer as error:
        return SignInTest(False, str(error))
    works = f"{provider.issuer} answers, has keys, and did not refuse the client."
    notes = f"Scopes to ask for: {scopes}.", "Save, and try a sign-in to see an account’s groups."
    return SignInTest(True, works, notes)


def test_claims(services: Services, claims: dict[str, Any], can_refresh: bool) -> SignInTest:
    """What a sign-in with these claims would come to. Raises NoAnswer."""
    membership, linked = services.by_claims(claims)
    notes = [f"Its sub is {claims['sub']}. Claims: {', '.join(sorted(claims))}."]
    if claim := services.provider.directory_claim:
        none = (
            f"The claim “{claim}” is missing or unverified, or names no account of the directory."
        )
        notes.append(f"In the directory, it is {linked.name}." if linked else none)
    if not can_refresh:
        notes.append(
            "No refresh token came, so people may have to sign in again every 15 minutes. Allow "
            "refresh tokens, or the scope offline_access, at the provider."
        )
    return _of_account(membership, services.provider, "The provider’s ticket is valid.", *notes)


def _of_account(
    membership: Membership, service: Directory | Provider, verdict: str, *notes: str
) -> SignInTest:
    obstacle = company_accounts.obstacle(membership, service)
    role = service.role_map.role_of(membership)
    works = not (obstacle or membership.doubt)
    return SignInTest(works, verdict, notes, membership, role, obstacle)
