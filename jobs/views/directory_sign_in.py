"""Checking a name and a password against the directory, under the same lockout as local ones."""

from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError

from jobs.engine.core import log_events
from jobs.engine.people import company_accounts
from jobs.engine.people.company_services import Services, is_paused, noting
from jobs.models import Directory
from jobs.policy.access.memberships import NoAnswer, SeveralAccounts
from jobs.store import db_clock

# Anyone may read this, so the cause goes to the log and the dashboard.
_NO_ANSWER = "The directory cannot be asked at the moment. Only local accounts can sign in."


def user_for(request: Any, name: str, password: str) -> User | None:
    """None counts as a wrong password. A ValidationError does not, and is shown on the form."""
    if not (name.isprintable() and password and (directory := Directory.current())):
        return None
    is_local = User.objects.filter(username=name, company_account=None).exists()
    try:
        user = _checked(request, directory, name, password)
    except SeveralAccounts:
        return None
    except NoAnswer as error:
        log_events.tell("sign_in_failed", f"The directory could not check a password. {error}")
        if is_local:  # or its password could be guessed freely during an outage
            return None
        raise ValidationError(_NO_ANSWER) from None
    except company_accounts.NoEntry as error:
        raise ValidationError(str(error)) from None
    if user and not is_local:
        AxesProxyHandler.reset_attempts(ip_address=request.axes_ip_address, username=name)
    return user


def _checked(request: Any, directory: Directory, name: str, password: str) -> User | None:
    if is_paused(directory, now := db_clock.now()):
        raise NoAnswer(directory.error)
    with Services(now, directory) as services:
        with noting(directory, now):
            ldap = services.ldap
        if (account := ldap.find(name)) is None:
            return None
        # A directory takes many spellings of a name, so guesses are also counted by account.
        counted = {"username": f"directory:{ldap.key_of(account)}"}
        if not AxesProxyHandler.is_allowed(request, counted):
            request.axes_locked_out = True
            raise PermissionDenied
        if not ldap.accepts(account, password):
            AxesProxyHandler.user_login_failed(__name__, counted, request)
            return None
        AxesProxyHandler.reset_attempts(
            ip_address=request.axes_ip_address, username=counted["username"]
        )
        return company_accounts.admit(services.membership(account), directory, now)
