"""Logging in through a form, and again whenever the login has expired."""

import asyncio
import json
import time
from dataclasses import asdict, dataclass

from jobs.http.auth import login_forms, page_text
from jobs.http.auth.login_proof import LoginProof
from jobs.http.client import Client, Request, Response, Send
from jobs.http.cookies import LOGIN
from jobs.http.statuses import BUSY, REDIRECTS, redirect_target, status_of
from jobs.policy.addresses.urls import origin_of, without_route
from jobs.policy.content.results import ErrorCause, Failed
from jobs.policy.logins.login_pages import looks_like_login, same_page

_MOST_STEPS = 15
# A login older than this is repeated. Its expiry may give no sign, since a site may simply show its
# public pages to a visitor who is logged out.
_TRUSTED_SECONDS = 15 * 60
# This soon after a login, a 401 or 403 is taken to be about one document, and not an expiry.
_RECENT_SECONDS = 60
_FORM_TYPE = "application/x-www-form-urlencoded"
_TICKETS = {"SAMLRequest", "SAMLResponse", "wresult", "id_token", "code", "ticket"}
_NO_PROOF = (
    "with it the site shows nothing that it does not show to everybody, so the password may be "
    "wrong. If it is right, give a text that shows success."
)


@dataclass
class _Memory:
    """What the next turn must know of the login. It is stored with the cookies.

    `fruitless_at` is when a new login last failed to help, and `opened` is an address that a login
    has read.
    """

    logged_in_at: float = 0
    fruitless_at: float = 0
    form_page: str = ""
    fields: str = ""
    opened: str = ""


class FormLogin:
    def __init__(self, client: Client, is_trial: bool) -> None:
        """`is_trial`: a test logs in only once, so it needs no proof before a next login."""
        self._client = client
        self._credentials = client.profile.access.credentials
        self._lock = asyncio.Lock()
        self._attempts = 0
        self._refusal: Failed | None = None
        self._known = _Memory(**json.loads(client.stored_cookies.get(LOGIN, ["{}"])[0]))
        self._proof = LoginProof(client, self._is_logged_out)
        self._needs_proof = not (is_trial or self._credentials.success_text)
        self._first_check = asyncio.Lock()
        self._has_sought_proof = False
        self._landing = ""

    async def ask(self, send: Send, request: Request) -> Response | Failed:
        is_needed, is_fresh, known = self._age > _TRUSTED_SECONDS, False, self._known
        while True:
            seen = self._attempts
            async with self._lock:
                is_ours = (is_needed and seen == self._attempts) or not known.logged_in_at
                if failure := self._refusal or (await self._log_in(send) if is_ours else None):
                    return failure
                is_fresh, seen = is_fresh or is_needed or is_ours, self._attempts
            answer = await send(request._replace(purpose="with the login"))
            if isinstance(answer, Failed):
                return answer
            # Another request logged in meanwhile, so this one may have been sent while logged out.
            if seen != self._attempts or self._lock.locked():
                is_needed = False
                continue
            is_logged_out = self._is_logged_out(request.address, answer)
            is_shut = bool(known.opened) if is_logged_out else answer.status in (401, 403)
            if is_shut and (verdict := await self._check_login(send, request.address, answer)):
                return verdict
            if not is_logged_out:
                await self._got_in(send, request.address, answer, is_fresh)
                return self._refusal or answer
            if is_fresh or not await self._is_worth_another_try(send):
                return self._shut_out(is_fresh)
            is_needed = True

    async def _got_in(self, send: Send, address: str, answer: Response, is_fresh: bool) -> None:
        if answer.status in (200, 304):
            self._proof.note_opened(address)
            if is_fresh or not self._known.opened:
                self._known.opened = address
                self._remember()
        # All answers wait for the first check, so that a page's public version cannot replace the
        # version that an earlier login read.
        async with self._first_check:
            if not (self._has_sought_proof or self._proof.is_checked):
                self._has_sought_proof = True
                await self._seek_proof(send)

    async def _check_login(
        self, send: Send, address: str, answer: Response
    ) -> Response | Failed | None:
        """Checks the login after a page refused it. Returns None if the login is proven.

        An unproven login fails only this document at first. Another page may prove the login before
        the document is tried again.
        """
        if failure := await self._seek_proof(send) or self._refusal:
            return failure
        if not self._proof.is_lacking:
            return None
        if self._proof.was_shut_before(address):
            return self._refuse(_wrong(_NO_PROOF))
        if answer.status in (401, 403):
            return answer
        return Failed(
            "It leads to the login page, and nothing shows yet that the login worked.",
            cause=ErrorCause.LOGIN,
        )

    async def _seek_proof(self, send: Send) -> Failed | None:
        failure = await self._proof.seek(send, is_fresh=self._age < _TRUSTED_SECONDS)
        return self._refuse(_wrong(_NO_PROOF)) if self._proof.is_lost else failure

    def _refuse(self, failure: Failed) -> Failed:
        self._refusal, self._known.logged_in_at = failure, 0
        self._proof.settle()
        self._remember()
        return failure

    @property
    def _age(self) -> float:
        return abs(time.time() - self._known.logged_in_at)  # the clock may have been set back

    def _remember(self) -> None:
        self._client.new_cookies[LOGIN] = [json.dumps(asdict(self._known))]

    async def _is_worth_another_try(self, send: Send) -> bool:
        """Whether to log in again.

        If a recent login did not help, it is repeated only when a page that it opened is shut too.
        """
        if time.time() - self._known.fruitless_at > _TRUSTED_SECONDS:
            return True
        answer = await send(_visit(self._known.opened, "to see whether the login has expired"))
        return isinstance(answer, Response) and self._is_logged_out(self._known.opened, answer)

    def _shut_out(self, is_fresh: bool) -> Failed:
        if not self._known.opened:
            return self._refuse(_wrong("after it, the site still leads to the login page."))
        if is_fresh:
            self._known.fruitless_at = time.time()
            self._remember()
        return Failed(
            "It leads to the login page even after a new login.", final=True, cause=ErrorCause.LOGIN
        )

    def _is_logged_out(self, address: str, answer: Response) -> bool:
        if answer.status in REDIRECTS:
            target = redirect_target(address, answer, self._client.limits)
            if isinstance(target, Failed):
                return False
            pages = list(filter(None, (self._credentials.login_page, self._known.form_page)))
            if origin_of(target) != origin_of(address):
                return looks_like_login(target) or _plain(target) in map(_plain, pages)
            return any(same_page(without_route(target), without_route(page)) for page in pages)
        if answer.status in (401, 403):
            return self._age > _RECENT_SECONDS
        form = login_forms.login_form(answer, address, self._credentials.user_field)
        return form is not None and f"{form.user} {form.password}" == self._known.fields

    async def _log_in(self, send: Send) -> Failed | None:
        failure = await self._seek_proof(send)
        if self._refusal:
            return self._refusal
        if self._proof.forbids_a_login:
            is_open = failure and self._proof.is_checked
            return failure if is_open else self._refuse(_wrong(_NO_PROOF))
        self._client.forget_login()
        self._known.logged_in_at, self._landing = 0, ""
        try:
            failure = await self._walk(send)
        finally:
            self._attempts += 1
        if failure is None:
            self._known.logged_in_at = time.time()
            if self._needs_proof:
                self._proof.expect(self._landing)
                self._has_sought_proof = False
        elif failure.refused:
            self._refuse(failure)
        self._remember()
        return failure

    async def _walk(self, send: Send) -> Failed | None:
        """Follows the login's redirects and forms from the login page. Sends the password once."""
        credentials, has_sent = self._credentials, False
        request = _visit(without_route(credentials.login_page), "to get the login form")
        for _ in range(_MOST_STEPS):
            address = request.address
            if not credentials.are_for(address):
                if has_sent and request.form is None:
                    return None
                return _wrong(f"it leads to {origin_of(address)}. Add that to the other origins.")
            answer = await send(request)
            if isinstance(answer, Failed):
                return answer
            # After the password, a 500 may be the site's way to refuse it.
            if answer.status in BUSY or (answer.status >= 500 and not has_sent):
                return Failed(
                    f"The login at {_plain(address)} answered {status_of(answer)}.",
                    of_host=True,
                    cause=ErrorCause.LOGIN,
                )
            if answer.status in REDIRECTS:
                if isinstance(
                    target := redirect_target(address, answer, self._client.limits), Failed
                ):
                    return target
                request = _visit(target, "to follow the login’s redirect")
                continue
            form = login_forms.login_form(answer, address, credentials.user_field)
            if form and not has_sent:
                self._known.form_page, self._known.fields = address, f"{form.user} {form.password}"
                request, has_sent = self._submit(form, address, "with the password"), True
                continue
            step = None if form else login_forms.step_form(answer, address, credentials.user_field)
            if step and (_TICKETS.intersection(dict(step.fields)) or (step.user and not has_sent)):
                request = self._submit(step, address, "to take the login’s next step")
            elif not has_sent:
                return _wrong(f"{_plain(address)} answered {status_of(answer)} with no login form.")
            else:
                # The landing page is fetched again as a proof, but not if it has parameters: they
                # may hold a ticket that must not be used twice.
                is_page = request.form is None and address == _plain(address)
                self._landing = address if is_page else ""
                return self._verdict(request, answer, form)
        return _wrong(f"it has not ended after {_MOST_STEPS} requests.")

    def _submit(self, form: login_forms.Form, page: str, purpose: str) -> Request:
        return _visit(form.action, purpose)._replace(
            headers={"Referer": page, "Origin": origin_of(page), "Content-Type": _FORM_TYPE},
            form=form.filled(self._credentials.user, self._credentials.secret),
        )

    def _verdict(
        self, request: Request, answer: Response, form: login_forms.Form | None
    ) -> Failed | None:
        """Judges the login's last answer. A 404 passes, as a good login may land on one."""
        if form and f"{form.user} {form.password}" == self._known.fields:
            return _wrong("the form came back, so the user name or the password was refused.")
        if answer.status in (401, 403, 500) or (request.form and answer.status >= 400):
            return _wrong(f"{_plain(request.address)} answered {status_of(answer)}.")
        if (text := self._credentials.success_text) and not page_text.holds(answer, text):
            return _wrong(f"the page after it does not hold “{text}”.")
        return None


def _visit(address: str, purpose: str) -> Request:
    return Request(address, {}, lambda _: True, login_forms.MOST_BYTES, purpose=purpose)


def _wrong(cause: str) -> Failed:
    return Failed(
        f"The login does not work: {cause}", final=True, refused=True, cause=ErrorCause.LOGIN
    )


def _plain(address: str) -> str:
    """The address without its parameters, which may hold a secret ticket."""
    return without_route(address).partition("?")[0].partition(";")[0]
