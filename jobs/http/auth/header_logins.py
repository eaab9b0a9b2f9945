"""Basic, Bearer, Digest and NTLM logins. Each `ask` returns the handshake's last response."""

import base64
import hashlib
import itertools
import re
import secrets
from urllib.request import parse_http_list

from jobs.http.certificates import end_point_hash
from jobs.http.messages import Request, Response, Send
from jobs.policy.addresses.urls import origin_of
from jobs.policy.content.results import ErrorCause, Failed
from jobs.policy.logins.credentials import Credentials, Method

_HASHES = {"SHA-512-256": "sha512_256", "SHA-256": "sha256", "MD5": "md5"}
# Some servers leave the quotes off qop="auth,auth-int".
_SCHEME = re.compile(r"(?!auth\b)([\w-]+)(?:\s++(?!=)(.*))?")
_PARAMETER = re.compile(r'([\w-]+)\s*=\s*(?:"(.*)"|(.+))')


def is_challenge(answer: Response | Failed) -> bool:
    return isinstance(answer, Response) and answer.status == 401


def challenges(response: Response, scheme: str) -> list[list[str]]:
    """The token or parameters of each challenge for this scheme in WWW-Authenticate."""
    found: list[tuple[str, list[str]]] = []
    for header in response.headers.getall("WWW-Authenticate", ()):
        for part in parse_http_list(header):
            if start := _SCHEME.fullmatch(part):
                found.append((start[1].lower(), [start[2]] if start[2] else []))
            elif found:
                found[-1][1].append(part)
    return [parts for name, parts in found if name == scheme.lower()]


class Plain:
    """Basic or Bearer, sent with every request, since many servers never ask for a login."""

    def __init__(self, credentials: Credentials) -> None:
        pair = base64.b64encode(f"{credentials.user}:{credentials.secret}".encode()).decode()
        values = {Method.BASIC: f"Basic {pair}", Method.BEARER: f"Bearer {credentials.secret}"}
        value = values.get(credentials.method)
        self._headers = {"Authorization": value} if value else {}

    async def ask(self, send: Send, request: Request) -> Response | Failed:
        return await send(request.plus(self._headers, "with the credentials"))


class Digest:
    """Digest (RFC 7616). aiohttp's version would repeat requests outside pace and quotas."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._challenges: dict[str, dict[str, str]] = {}
        self._counter = itertools.count(1)

    async def ask(self, send: Send, request: Request) -> Response | Failed:
        origin = origin_of(request.address)
        answer = await send(self._answering(request, self._challenges.get(origin)))
        if isinstance(answer, Failed) or not is_challenge(answer):
            return answer
        if not (challenge := _strongest(challenges(answer, "Digest"))):
            return answer
        self._challenges[origin], self._counter = challenge, itertools.count(1)
        return await send(self._answering(request, challenge))

    def _answering(self, request: Request, challenge: dict[str, str] | None) -> Request:
        if challenge is None:
            return request._replace(purpose="to get a Digest challenge")
        algorithm, user = challenge.get("algorithm", "MD5"), self._credentials.user
        name = _HASHES[algorithm.upper().removesuffix("-SESS")]

        def hashed(*parts: str) -> str:
            return hashlib.new(name, ":".join(parts).encode(errors="surrogateescape")).hexdigest()

        realm, nonce = challenge.get("realm", ""), challenge["nonce"]
        uri = request.address.removeprefix(origin_of(request.address))
        asked = hashed(request.verb, uri)
        count, own_nonce = f"{next(self._counter):08x}", secrets.token_hex(8)
        key = hashed(user, realm, self._credentials.secret)
        key = hashed(key, nonce, own_nonce) if algorithm.upper().endswith("-SESS") else key
        quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": uri}
        quoted |= {"opaque": challenge["opaque"]} if "opaque" in challenge else {}
        bare = {"algorithm": algorithm}
        if "qop" in challenge:
            quoted["cnonce"], bare["qop"], bare["nc"] = own_nonce, "auth", count
            quoted["response"] = hashed(key, nonce, count, own_nonce, "auth", asked)
        else:
            quoted["response"] = hashed(key, nonce, asked)
        fields = [f'{field}="{_escaped(value)}"' for field, value in quoted.items()]
        fields += [f"{field}={value}" for field, value in bare.items()]
        return request.plus(
            {"Authorization": f"Digest {', '.join(fields)}"}, "with the Digest answer"
        )


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"')


def _strongest(offers: list[list[str]]) -> dict[str, str] | None:
    usable = {}
    for offer in offers:
        pairs = filter(None, map(_PARAMETER.fullmatch, offer))
        challenge = {pair[1].lower(): pair[2] or pair[3] or "" for pair in pairs}
        if "nonce" in challenge:
            usable[challenge.get("algorithm", "MD5").upper().removesuffix("-SESS")] = challenge
    return next((usable[name] for name in _HASHES if name in usable), None)


class Windows:
    """NTLM. It authenticates a connection, so each request uses a channel of its own."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._free: list[int] = []
        self._channels = itertools.count(1)

    async def ask(self, send: Send, request: Request) -> Response | Failed:
        channel, wants_body = (
            self._free.pop() if self._free else next(self._channels),
            request.wants_body,
        )
        # A body that is left unread would close the connection.
        request = request._replace(
            channel=channel, wants_body=lambda answer: answer.status >= 300 or wants_body(answer)
        )
        try:
            answer = await send(request._replace(purpose="to be asked for a Windows login"))
            if isinstance(answer, Failed) or not is_challenge(answer):
                return answer
            scheme = next((s for s in ("NTLM", "Negotiate") if challenges(answer, s)), None)
            return await self._shake_hands(send, request, scheme, answer) if scheme else answer
        finally:
            self._free.append(channel)

    async def _shake_hands(
        self, send: Send, request: Request, scheme: str, offer: Response
    ) -> Response | Failed:
        import spnego  # imported late, since few sources need it
        from spnego.channel_bindings import GssChannelBindings
        from spnego.exceptions import SpnegoError

        def carrying(token: bytes | None, purpose: str) -> Request:
            value = f"{scheme} {base64.b64encode(token or b'').decode()}"
            return request.plus({"Authorization": value}, purpose)

        bindings = None
        if offer.certificate:
            end_point = b"tls-server-end-point:" + end_point_hash(offer.certificate)
            bindings = GssChannelBindings(application_data=end_point)
        context = spnego.client(
            self._credentials.user,
            self._credentials.secret,
            hostname=origin_of(request.address).partition("://")[2].partition(":")[0],
            service="HTTP",
            channel_bindings=bindings,
            protocol="ntlm",
            options=spnego.NegotiateOptions.use_ntlm,
        )
        answer = await send(carrying(context.step(), "to get an NTLM challenge"))
        if isinstance(answer, Failed) or not (
            tokens := list(filter(None, challenges(answer, scheme)))
        ):
            return answer
        try:
            proof = context.step(base64.b64decode(tokens[0][0]))
        except (SpnegoError, ValueError):
            return Failed("The server’s NTLM challenge cannot be read.", cause=ErrorCause.LOGIN)
        return await send(carrying(proof, "with the NTLM answer"))
