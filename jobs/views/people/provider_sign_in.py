"""Sending a person to the sign-in provider, and taking them back with their ticket."""

import secrets
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from jobs.engine.core import log_events
from jobs.engine.people import company_accounts, company_setup
from jobs.engine.people.company_accounts import NoEntry
from jobs.engine.people.company_services import Services, is_paused, noting
from jobs.policy.access.memberships import NoAnswer, TicketRefused
from jobs.policy.common.text import one_line
from jobs.sealing import sealed
from jobs.store import db_clock

_KEY = "sign_ins"
_MOST_TABS = 5
_LASTS_SECONDS = 600
# Anyone may read this, so the cause goes to the log.
_NO_ANSWER = "Single sign-on does not work at the moment. An administrator can see why."


class PendingSignIn(NamedTuple):
    """Kept in the session until the person is back. A trial signs nobody in."""

    state: str
    nonce: str
    verifier: str
    issuer: str
    began_at: float
    next: str
    is_trial: bool


def redirect_uri(request: HttpRequest) -> str:
    path, origin = reverse("provider_return"), settings.PUBLIC_ORIGIN
    return origin + path if origin else request.build_absolute_uri(path)


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """A link leads here, since the policy `form-action` lets no form end at another site."""
    now, then = db_clock.now(), request.GET.get("next", "")
    then = then if url_has_allowed_host_and_scheme(then, request.get_host()) else ""
    is_trial = "trial" in request.GET and request.user.is_superuser
    state, nonce, verifier = (secrets.token_urlsafe(48) for _ in range(3))
    try:
        with Services(now) as services:
            if is_paused(provider := services.provider, now) and not is_trial:
                raise NoAnswer(provider.error)
            with noting(provider, now):
                back = redirect_uri(request)
                address = services.openid.sign_in_address(back, state, nonce, verifier)
    except NoAnswer as error:
        return _failed(request, error, is_trial, then)
    new = PendingSignIn(state, nonce, verifier, provider.issuer, now.timestamp(), then, is_trial)
    request.session[_KEY] = [*request.session.get(_KEY, []), new][-_MOST_TABS:]
    return HttpResponseRedirect(address)


@login_not_required
@never_cache
@require_GET
def finish(request: HttpRequest) -> HttpResponse:
    now = db_clock.now()
    if (pending := _take(request)) is None:
        told = "This sign-in is used up, or was not begun in this browser. Sign in again."
        return _failed(request, TicketRefused(told))
    is_trial = pending.is_trial and request.user.is_superuser
    try:
        with Services(now) as services:
            claims, grant = _redeem(request, services, pending, now)
            if pending.is_trial:
                if not is_trial:
                    raise TicketRefused("Only an administrator may try a sign-in.")
                test = company_setup.test_claims(services, claims, bool(grant.refresh_token))
                return render(request, "sign_in/trial.html", {"test": test, "tab": "sign-in"})
            membership, linked = services.by_claims(claims)
            user = company_accounts.admit(
                membership,
                services.provider,
                now,
                directory_key=linked.key if linked else "",
                sealed_grant=sealed(grant._asdict()),
            )
    except (NoAnswer, TicketRefused, NoEntry) as error:
        return _failed(request, error, is_trial, pending.next)
    auth.login(request, user, settings.AUTHENTICATION_BACKENDS[-1])
    return HttpResponseRedirect(pending.next or reverse(settings.LOGIN_REDIRECT_URL))


def _take(request: HttpRequest) -> PendingSignIn | None:
    """The sign-in that the request's state belongs to. It is given out once."""
    begun = [PendingSignIn(*values) for values in request.session.get(_KEY, [])]
    found = next((one for one in begun if one.state == request.GET.get("state")), None)
    if found:
        request.session[_KEY] = [one for one in begun if one is not found]
    return found


def _redeem(request: HttpRequest, services: Services, pending: PendingSignIn, now: datetime) -> Any:
    is_old = abs(now.timestamp() - pending.began_at) > _LASTS_SECONDS
    if is_old or pending.issuer != services.provider.issuer:
        raise TicketRefused("This sign-in has expired. Sign in again.")
    if not (code := request.GET.get("code")):
        said = one_line(request.GET.get("error", ""))[:40] or "no code"
        raise TicketRefused(f"The provider did not sign you in ({said}).")
    back = redirect_uri(request)
    return services.openid.sign_in(code, back, pending.nonce, pending.verifier, now)


def _failed(
    request: HttpRequest, error: Exception, is_trial: bool = False, then: str = ""
) -> HttpResponse:
    if is_trial:
        messages.error(request, str(error))
        return redirect("sign_in")
    log_events.tell("sign_in_failed", f"A sign-in through the provider failed. {error}")
    messages.error(request, _NO_ANSWER if isinstance(error, NoAnswer) else str(error))
    return HttpResponseRedirect(
        reverse("login") + (f"?{urlencode({'next': then})}" if then else "")
    )
