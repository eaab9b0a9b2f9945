"""OpenID Connect's code flow, with PKCE. Authlib builds the requests and checks the tickets.

The requests go through our own client, for its address guard, private CA and proxy.
"""

import contextlib
import secrets
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken, IDToken, RefreshIDToken
from joserfc import errors, jwt
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from jobs.company.settings import ProviderSettings, is_protected
from jobs.http.calls import Caller, CallResponse
from jobs.policy.access.memberships import NoAnswer, TicketRefused
from jobs.policy.common.text import one_line
from jobs.policy.content.results import Failed

WAIT_SECONDS = 8
_CLOCKS_DIFFER_SECONDS = 60
# Only public keys sign: neither "none" nor the client's own secret.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS += ["EdDSA", "Ed25519"]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_SCOPES_IF_OFFERED = ("profile", "email", "groups", "offline_access")
_REFUSALS = ("invalid_grant", "interaction_required", "access_denied")
_CLIENT_ERRORS = ("invalid_client", "unauthorized_client")
_FAULTS = ("server_error", "temporarily_unavailable")
_WRONG_CLAIMS = {
    "iss": "comes from another issuer",
    "aud": "was made for another application",
    "azp": "was made for another application",
    "nonce": "belongs to another sign-in",
    "sub": "is for another person",
    "iat": "is dated in the future. Check the clocks",
    "nbf": "is not valid yet. Check the clocks",
}


class Grant(NamedTuple):
    """What the provider can be asked again with. `first`: of the ticket at sign-in."""

    first: dict[str, Any]
    access_token: str
    refresh_token: str


class Statement(NamedTuple):
    claims: dict[str, Any]
    grant: Grant


@contextlib.contextmanager
def opened(settings: ProviderSettings) -> Iterator["ProviderClient"]:
    """The client's methods raise NoAnswer or TicketRefused."""
    with contextlib.closing(Caller(settings.authority, settings.proxy)) as caller:
        yield ProviderClient(settings, caller)


class ProviderClient:
    def __init__(self, settings: ProviderSettings, caller: Caller) -> None:
        self._settings, self._caller = settings, caller

    @cached_property
    def _metadata(self) -> dict[str, Any]:
        issuer = self._settings.issuer
        found = self._document(f"{issuer}/.well-known/openid-configuration")
        if (named := str(found.get("issuer"))).removesuffix("/") != issuer:
            raise NoAnswer(f"{issuer} says that its issuer is {one_line(named)[:200]}. Give that.")
        for name in (*_ENDPOINTS, *found.keys() & {"userinfo_endpoint"}):
            if not is_protected(str(found.get(name))):
                raise NoAnswer(f"{issuer} names no https:// address as its {name}.")
        return found

    @cached_property
    def _keys(self) -> KeySet:
        listed: Any = self._document(address := self._metadata["jwks_uri"])
        try:
            return KeySet.import_key_set(listed)
        except (errors.JoseError, ValueError, LookupError, TypeError, AttributeError):
            raise NoAnswer(f"{address} holds no keys that can be used.") from None

    @property
    def scopes(self) -> str:
        offered = self._offered("scopes_supported") or ["profile", "email"]
        usual = [scope for scope in _SCOPES_IF_OFFERED if scope in offered]
        return " ".join(dict.fromkeys(["openid", *(self._settings.scopes.split() or usual)]))

    def _offered(self, name: str) -> list[Any]:
        return listed if isinstance(listed := self._metadata.get(name), list) else []

    def check(self, redirect_uri: str) -> None:
        """Tries the keys, and the client's secret with a code that cannot be right."""
        _ = self._keys
        with contextlib.suppress(TicketRefused):
            self._redeem(secrets.token_urlsafe(), redirect_uri, secrets.token_urlsafe(48))

    def sign_in_address(self, redirect_uri: str, state: str, nonce: str, verifier: str) -> str:
        return prepare_grant_uri(
            self._metadata["authorization_endpoint"],
            self._settings.client_id,
            "code",
            redirect_uri,
            self.scopes,
            state,
            nonce=nonce,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
        )

    def sign_in(
        self, code: str, redirect_uri: str, nonce: str, verifier: str, now: datetime
    ) -> Statement:
        tokens = self._redeem(code, redirect_uri, verifier)
        claims = self._verified(tokens, CodeIDToken, now, nonce=nonce)
        first = {name: claims[name] for name in ("iss", "sub", "aud", "nonce")}
        grant = Grant(first, tokens["access_token"], tokens.get("refresh_token", ""))
        return Statement((self.userinfo(grant) or {}) | claims, grant)

    def renewed(self, grant: Grant, now: datetime) -> Statement:
        """Uses the refresh token, which may then be spent. The claims are the new ticket's."""
        _ = self._keys  # before the token is spent
        tokens = self._tokens(grant_type="refresh_token", refresh_token=grant.refresh_token)
        refresh_token = tokens.get("refresh_token", grant.refresh_token)
        grant = Grant(grant.first, tokens["access_token"], refresh_token)
        if "id_token" not in tokens:
            return Statement({}, grant)
        return Statement(self._verified(tokens, RefreshIDToken, now, original=grant.first), grant)

    def userinfo(self, grant: Grant) -> dict[str, Any] | None:
        """None if the provider does not tell, as when the access token has run out."""
        if not (address := self._metadata.get("userinfo_endpoint")):
            return None
        answer = self._call("GET", address, None, {"Authorization": f"Bearer {grant.access_token}"})
        if answer.status >= 500 or answer.status == 429:
            raise NoAnswer(f"{address} answered {answer.status}.")
        if answer.status != 200 or not isinstance(answer.json, dict):
            return None
        if answer.json.get("sub") != grant.first["sub"]:
            raise TicketRefused("The provider’s userinfo is for another person than its ticket.")
        return answer.json

    def _redeem(self, code: str, redirect_uri: str, verifier: str) -> dict[str, str]:
        return self._tokens(
            grant_type="authorization_code",
            code=code,
            redirect_uri=redirect_uri,
            code_verifier=verifier,
        )

    def _tokens(self, **form: str) -> dict[str, str]:
        settings, offered = self._settings, self._offered("token_endpoint_auth_methods_supported")
        # Providers disagree on how a secret is escaped in the header, so the body comes first.
        method = "client_secret_post" if "client_secret_post" in offered else "client_secret_basic"
        client = ClientAuth(
            settings.client_id, settings.client_secret, method if settings.client_secret else "none"
        )
        address, headers, body = client.prepare(
            "POST",
            self._metadata["token_endpoint"],
            {"Content-Type": "application/x-www-form-urlencoded"},
            urlencode(form, errors="replace"),
        )
        answer = self._call("POST", address, body.encode(), dict(headers))
        said = answer.json if isinstance(answer.json, dict) else {}
        texts = {name: value for name, value in said.items() if value and isinstance(value, str)}
        if answer.status == 200 and "access_token" in texts:
            return texts
        # The provider's own description is left out, since it may repeat what was sent.
        code = one_line(texts.get("error", ""))[:40]
        if code in _REFUSALS or _is_another_refusal(answer.status, code):
            why = code or answer.status
            raise TicketRefused(f"The provider refused the ticket ({why}). Sign in again.")
        if code in _CLIENT_ERRORS or answer.status == 401:
            raise NoAnswer("The provider refused the client ID or the client secret.")
        raise NoAnswer(f"{address} answered {answer.status} {code or answer.phrase}, and no token.")

    def _verified(
        self, tokens: dict[str, str], kind: type[IDToken], now: datetime, **expected: Any
    ) -> dict[str, Any]:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        keys = self._keys
        try:
            ticket = jwt.decode(tokens["id_token"], keys, registry=registry)
        except (errors.JoseError, ValueError, LookupError, TypeError):
            raise TicketRefused("The ticket does not bear the provider’s signature.") from None
        options: Any = {
            "iss": {"essential": True, "value": self._metadata["issuer"]},
            "aud": {"essential": True, "value": self._settings.client_id},
        }
        expected |= {"client_id": self._settings.client_id, "access_token": tokens["access_token"]}
        try:
            claims = kind(ticket.claims, ticket.header, options, expected)
            claims.validate(int(now.timestamp()), _CLOCKS_DIFFER_SECONDS)
        except errors.ExpiredTokenError:
            raise TicketRefused("The ticket has expired.") from None
        except (errors.JoseError, ValueError, TypeError) as error:
            claim = getattr(error, "claim", "")
            fault = _WRONG_CLAIMS.get(claim, f"has a missing or wrong claim {claim}".strip())
            raise TicketRefused(f"The ticket {fault}.") from None
        subject = claims["sub"]
        if not (isinstance(subject, str) and subject.isprintable() and 0 < len(subject) <= 255):
            raise TicketRefused("The ticket does not say whom it is for.")
        return dict(claims)

    def _document(self, address: str) -> dict[str, Any]:
        answer = self._call("GET", address, None, {})
        if answer.status != 200 or not isinstance(answer.json, dict):
            raise NoAnswer(f"{address} answered {answer.status}, and no OpenID document.")
        return answer.json

    def _call(
        self, method: str, address: str, body: bytes | None, headers: dict[str, str]
    ) -> CallResponse:
        try:
            answer = self._caller.call(method, address, body, headers, WAIT_SECONDS)
        except TimeoutError:
            raise NoAnswer(f"{address} did not answer in {WAIT_SECONDS} s.") from None
        if isinstance(answer, Failed):
            raise NoAnswer(answer.reason)
        return answer


def _is_another_refusal(status: int, code: str) -> bool:
    """Some providers refuse with a code of their own, or none. A bare 403 may be a proxy's."""
    return (
        status == 400 or (status == 403 and bool(code))
    ) and code not in _CLIENT_ERRORS + _FAULTS
