"""Roles, invitations and tokens.

A superuser is an administrator. A member of the group “operators” is an operator, one of
“searchers” a searcher, and anyone else a viewer. So Django's `createsuperuser` makes an
administrator.
"""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet

from jobs.models import CompanyAccount, Invitation, Token
from jobs.models.people import MAKER_MAY_INVITE
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role

INVITATION_LASTS = timedelta(days=7)
_GROUPS = {Role.SEARCHER: "searchers", Role.OPERATOR: "operators"}
_USE_IS_NOTED_EVERY = timedelta(minutes=1)


def role_of(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMINISTRATOR
    names = {group.name for group in user.groups.all()}
    return min((role for role, name in _GROUPS.items() if name in names), default=Role.VIEWER)


@transaction.atomic
def set_role(user: User, role: Role) -> None:
    """Raises NotNow for a company account, and if that would leave no local administrator."""
    if CompanyAccount.objects.filter(pk=user.pk).exists():
        raise NotNow(f"The role of {user} comes from the account’s groups.")
    if role < Role.ADMINISTRATOR:
        _keep_an_administrator_besides(user)
    give_role(user, role)


@transaction.atomic
def give_role(user: User, role: Role) -> None:
    user.is_superuser, user.is_staff = role == Role.ADMINISTRATOR, role >= Role.VIEWER
    user.save()
    for marked, name in _GROUPS.items():
        group, _ = Group.objects.get_or_create(name=name)
        (user.groups.add if role == marked else user.groups.remove)(group)


@transaction.atomic
def remove(user: User) -> None:
    """Deletes the user with their tokens and invitations. Raises NotNow for the last admin."""
    _keep_an_administrator_besides(user)
    user.delete()


def _keep_an_administrator_besides(user: User) -> None:
    """A local one, who can sign in whatever state the company's directory is in."""
    local = User.objects.exclude(pk__in=CompanyAccount.objects.values("pk"))
    administrators = local.filter(is_superuser=True, is_active=True).order_by("pk")
    if list(administrators.select_for_update()) == [user]:
        raise NotNow(f"{user} is the only local administrator. Make another one first.")


def _digest(secret: str) -> str:
    """The secrets are random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def invite(invitation: Invitation, now: datetime) -> str:
    """Saves the invitation, and returns the secret of its link."""
    secret = secrets.token_urlsafe(24)
    invitation.digest, invitation.expires_at = _digest(secret), now + INVITATION_LASTS
    invitation.save()
    return secret


def open_invitations(now: datetime) -> QuerySet[Invitation]:
    return Invitation.objects.filter(MAKER_MAY_INVITE, expires_at__gt=now).select_related("made_by")


def invitation_for(secret: str, now: datetime) -> Invitation | None:
    return open_invitations(now).filter(digest=_digest(secret)).first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> bool:
    """Gives the user the invited role. False if the invitation was just used or withdrawn."""
    if is_first := bool(Invitation.objects.filter(MAKER_MAY_INVITE, pk=invitation.pk).delete()[0]):
        set_role(user, Role(invitation.role))
    return is_first


def issue(token: Token, now: datetime) -> str:
    """Saves the token, and returns its secret."""
    secret = f"ca_{secrets.token_hex(24)}"
    token.digest, token.ending, token.made_at = _digest(secret), secret[-4:], now
    token.read_only = token.read_only or token.searches_as_others
    token.save()
    return secret


def revoke(token: Token, now: datetime) -> None:
    Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=now)


def token_for(secret: str, now: datetime) -> Token | None:
    valid = Token.objects.filter(digest=_digest(secret), revoked_at=None)
    token = valid.exclude(user__is_active=False).select_related("user__company_account").first()
    if token and (token.used_at is None or now - token.used_at > _USE_IS_NOTED_EVERY):
        valid.update(used_at=now)
    return token


def is_an_administrators(token: Token) -> bool:
    return not token.user or role_of(token.user) == Role.ADMINISTRATOR


def may_search_as_others(token: Token) -> bool:
    return is_an_administrators(token) and (token.searches_as_others or not token.read_only)
