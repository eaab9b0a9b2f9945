"""Adding a source's credentials to its own origins' requests, and noticing a refused login."""

import asyncio
from functools import partial
from typing import Protocol

from jobs.http.auth import header_logins
from jobs.http.auth.form_login import FormLogin
from jobs.http.auth.header_logins import is_challenge
from jobs.http.auth.login_browser import LoginBrowser
from jobs.http.client import Client
from jobs.http.messages import FOR_THE_PAGE, Request, Response, Send
from jobs.policy.addresses.urls import folder_of, origin_of
from jobs.policy.content.results import ErrorCause, Failed
from jobs.policy.logins.credentials import Method

_MOST_FOLDERS = 10


class _Login(Protocol):
    async def ask(self, send: Send, request: Request) -> Response | Failed: ...


def _login_for(client: Client, browser: LoginBrowser, is_trial: bool) -> _Login:
    credentials = client.profile.access.credentials
    match credentials.method:
        case Method.FORM:
            return FormLogin(client, browser, is_trial)
        case Method.DIGEST:
            return header_logins.Digest(credentials)
        case Method.NTLM:
            return header_logins.Windows(credentials)
        case _:
            return header_logins.Plain(credentials)


def _got_past_the_login(answer: Response | Failed) -> bool:
    """Whether the answer shows an accepted login. A busy or broken server may not have checked."""
    return isinstance(answer, Response) and answer.status < 500 and answer.status not in (401, 429)


class Authenticator:
    """Sends requests with the source's login.

    While `is_in_doubt`, the password may be wrong. No new document may be requested then, so that
    repeated failures do not lock the account.
    """

    def __init__(self, client: Client, browser: LoginBrowser, is_trial: bool = False) -> None:
        self.client = client
        self.is_in_doubt = False
        self._credentials = credentials = client.profile.access.credentials
        self._login = _login_for(client, browser, is_trial)
        self.form = self._login if isinstance(self._login, FormLogin) else None
        cookies = "; ".join(f"{name}={value}" for name, value in credentials.cookies.items())
        self._headers = {**credentials.headers, **({"Cookie": cookies} if cookies else {})}
        self._alone = asyncio.Lock()
        self._accepted: dict[str, str] = {}  # by folder, an address that the credentials have read
        self._proof = ""  # an address that is known to need the credentials

    def around(self, send: Send) -> Send:
        if self._credentials:
            return partial(self._send, send)
        return send

    async def renew(self, send: Send, seen: int, is_fresh: bool) -> Failed | None:
        """See `FormLogin.renew`."""
        assert self.form
        failure = await self.form.renew(partial(self._with_headers, send), seen, is_fresh)
        self.is_in_doubt |= failure is not None and failure.refused
        return failure

    async def _send(self, send: Send, request: Request) -> Response | Failed:
        if not self._credentials.are_for(request.address):
            return await send(request)
        if not self._accepted:
            async with self._alone:
                if not self._accepted:
                    return await self._ask(send, request)
        return await self._ask(send, request)

    async def _ask(self, send: Send, request: Request) -> Response | Failed:
        answer = await self._with_credentials(send, request)
        if isinstance(answer, Failed):
            self.is_in_doubt |= answer.refused
        elif not is_challenge(answer):
            if answer.status == 403 and self._has_lost_the_start(request):
                self.is_in_doubt = True
                reason = f"{request.address} refused the credentials with 403."
                return Failed(reason, final=True, refused=True, cause=ErrorCause.LOGIN)
            folder = folder_of(request.address)
            has_room = folder in self._accepted or len(self._accepted) < _MOST_FOLDERS
            if has_room and _got_past_the_login(answer):
                self._accepted[folder] = request.address
        elif self._credentials.method not in (Method.FORM, Method.NONE) or self._headers:
            return await self._judge(send, request.address, answer)
        return answer

    def _has_lost_the_start(self, request: Request) -> bool:
        starts = self.client.profile.start_addresses
        was_read_or_is_all = bool(request.headers) or len(starts) == 1
        has_password = self._credentials.method not in (Method.FORM, Method.NONE)
        return (
            has_password and not self._accepted and request.address in starts and was_read_or_is_all
        )

    def for_robots(self, send: Send) -> Send:
        """Wraps `send` for robots.txt, which gets the credentials only if it asks for them.

        A refusal here does not pause the job. The first document will show a wrong password.
        """

        async def send_again_if_asked(request: Request) -> Response | Failed:
            answer, credentials = await send(request), self._credentials
            may_answer = credentials.method != Method.FORM and credentials.are_for(request.address)
            if may_answer and is_challenge(answer):
                return await self._with_credentials(send, request)
            return answer

        return send_again_if_asked

    async def _with_credentials(self, send: Send, request: Request) -> Response | Failed:
        async def send_step(step: Request) -> Response | Failed:
            is_the_pages = request.purpose == FOR_THE_PAGE and step.address == request.address
            step = step._replace(purpose=FOR_THE_PAGE) if is_the_pages else step
            return await self._with_headers(send, step)

        return await self._login.ask(send_step, request)

    async def _with_headers(self, send: Send, request: Request) -> Response | Failed:
        """A login in the browser also asks other origins for scripts."""
        headers = self._headers if self._credentials.are_for(request.address) else {}
        return await send(request.plus(headers, request.purpose))

    async def _judge(self, send: Send, address: str, refusal: Response) -> Failed:
        """Decides whether a 401 fails one document or the login, by trying another address."""
        if self.is_in_doubt:
            return Failed("The server answered 401 Unauthorized.", cause=ErrorCause.LOGIN)
        self.is_in_doubt = True
        if await self._open_another(send, address):
            self.is_in_doubt = False
            return Failed(
                "The login works, but may not read this: the server answered 401.",
                final=True,
                cause=ErrorCause.LOGIN,
            )
        offers = {
            offer.split(" ")[0][:20] for offer in refusal.headers.getall("WWW-Authenticate", ())
        }
        asks = f" It asks for: {', '.join(sorted(filter(str.isalnum, offers)))}." if offers else ""
        return Failed(
            f"{address} refused the credentials with 401.{asks}",
            final=True,
            refused=True,
            cause=ErrorCause.LOGIN,
        )

    async def _open_another(self, send: Send, refused: str) -> bool:
        starts = (
            a for a in self.client.profile.start_addresses if origin_of(a) == origin_of(refused)
        )
        for address in dict.fromkeys(
            [self._proof, *self._accepted.values(), min(starts, default="")]
        ):
            if address in ("", refused):
                continue
            request = Request(address, {}, lambda _: False, purpose="without credentials")
            if address == self._proof or is_challenge(await send(request)):
                answer = await self._with_credentials(send, request)
                self._proof = address
                return _got_past_the_login(answer)
        return False
