"""Logging in through a form, and again whenever the login has expired."""

import asyncio
import json
import time
from dataclasses import asdict
from functools import partial

from jobs.http.auth import login_forms
from jobs.http.auth.app_session import AppSession
from jobs.http.auth.login_browser import LoginBrowser, wrong_login
from jobs.http.auth.login_memory import LoginMemory
from jobs.http.auth.login_proof import LoginProof
from jobs.http.auth.login_walk import LoginWalk, visit
from jobs.http.client import Client
from jobs.http.cookies import LOGIN
from jobs.http.messages import FOR_THE_PAGE, Request, Response, Send
from jobs.http.statuses import REDIRECTS, redirect_target
from jobs.policy.addresses.urls import resolve_route, route_of
from jobs.policy.content.results import ErrorCause, Failed
from jobs.policy.logins.signs import ShownForm

# A login older than this is repeated. Its expiry may give no sign, since a site may simply show its
# public pages to a visitor who is logged out.
_TRUSTED_SECONDS = 15 * 60
# This soon after a login, a 401 or 403 is taken to be about one document, and not an expiry.
_RECENT_SECONDS = 60
_NO_PROOF = (
    "with it the site shows nothing that it does not show to everybody, so the password may be "
    "wrong. If it is right, give a text that shows success."
)


class FormLogin:
    """`attempts` counts the logins. `application` is what a login in the browser has left."""

    def __init__(self, client: Client, browser: LoginBrowser, is_trial: bool) -> None:
        """`is_trial`: a test logs in only once, so it needs no proof before a next login."""
        self._client, self._browser = client, browser
        self.application = AppSession(client)
        self._credentials = client.profile.access.credentials
        self._lock = asyncio.Lock()
        self.attempts = 0
        self._refusal: Failed | None = None
        self._known = LoginMemory(**json.loads(client.stored_cookies.get(LOGIN, ["{}"])[0]))
        self._proof = LoginProof(client, self._is_logged_out)
        self._needs_proof = not (is_trial or self._credentials.success_text)
        self._first_check = asyncio.Lock()
        self._has_sought_proof = False

    async def ask(self, send: Send, request: Request) -> Response | Failed:
        is_needed, is_fresh, known = self._age > _TRUSTED_SECONDS, False, self._known
        was_shut, at_first = False, self.attempts
        while True:
            seen = self.attempts
            async with self._lock:
                is_ours = (is_needed and seen == self.attempts) or not known.logged_in_at
                if failure := self._refusal or (await self._log_in(send) if is_ours else None):
                    return failure
                is_fresh, seen = is_fresh or is_needed or is_ours, self.attempts
            sent = self.application.signed(request._replace(purpose="with the login"))
            answer = await send(sent)
            if isinstance(answer, Failed):
                return answer
            # Another request logged in meanwhile, so this one may have been sent while logged out.
            if seen != self.attempts or self._lock.locked():
                is_needed = False
                continue
            is_for_a_page = request.purpose == FOR_THE_PAGE
            is_logged_out = self._is_logged_out(request.address, answer, is_for_a_page)
            is_shut = bool(known.opened) if is_logged_out else answer.status in (401, 403)
            if is_shut and (verdict := await self._check_login(send, request.address, answer)):
                return verdict
            if not is_logged_out:
                if is_for_a_page and answer.status < 300:
                    self.application.learn(sent)
                if request.verb == "GET":
                    await self._got_in(send, request, answer, is_fresh, was_shut)
                return self._refusal or answer
            has_had_one = bool(known.home) and at_first != self.attempts
            if is_fresh or not await self._is_worth_another_try(send, has_had_one):
                return self._shut_out(is_fresh)
            is_needed = was_shut = True

    async def wait(self) -> None:
        """Waits for a login that is under way."""
        async with self._lock:
            pass

    def shows_logged_out(self, address: str, redirect: str, form: ShownForm) -> bool:
        """Whether a rendered page went to the login page, or shows the login's form."""
        known, login_page = self._known, self._credentials.login_page
        if known.leads_to_login(address, address, login_page):
            return False  # it is the login page
        targets = filter(None, (redirect, form.address))
        if any(known.leads_to_login(address, target, login_page) for target in targets):
            return True
        return form.is_one_of([*known.shown_forms, known.fields])

    async def renew(self, send: Send, seen: int, is_fresh: bool) -> Failed | None:
        """Logs in again for a rendered page that was logged out. None: render it again.

        `seen` were the `attempts` when the page opened. `is_fresh`: it has had a new login already.
        """
        async with self._lock:
            if self._refusal or seen != self.attempts:
                return self._refusal
            if is_fresh or not await self._is_worth_another_try(send):
                return self._shut_out(is_fresh)
            return await self._log_in(send)

    async def _got_in(
        self, send: Send, request: Request, answer: Response, is_fresh: bool, was_shut: bool
    ) -> None:
        if answer.status in (200, 304):
            self._proof.note_opened(request.address)
            # An application's shell and scripts open for everybody, and would never show an expiry.
            is_telling = was_shut if self._known.home else is_fresh
            if is_telling or not self._known.opened:
                self._known.opened = request.address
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
            return self._refuse(wrong_login(_NO_PROOF))
        if answer.status in (401, 403):
            return answer
        return Failed(
            "It leads to the login page, and nothing shows yet that the login worked.",
            cause=ErrorCause.LOGIN,
        )

    async def _seek_proof(self, send: Send) -> Failed | None:
        signing = partial(self._send_signed, send)
        failure = await self._proof.seek(signing, is_fresh=self._age < _TRUSTED_SECONDS)
        return self._refuse(wrong_login(_NO_PROOF)) if self._proof.is_lost else failure

    async def _send_signed(self, send: Send, request: Request) -> Response | Failed:
        return await send(self.application.signed(request))

    def _refuse(self, failure: Failed) -> Failed:
        self._refusal, self._known.logged_in_at = failure, 0
        self._proof.settle()
        self._remember()
        return failure

    @property
    def logged_in_at(self) -> float:
        return self._known.logged_in_at

    @property
    def _age(self) -> float:
        return abs(time.time() - self._known.logged_in_at)  # the clock may have been set back

    def _remember(self) -> None:
        self._client.new_cookies[LOGIN] = [json.dumps(asdict(self._known))]

    async def _is_worth_another_try(self, send: Send, has_had_one: bool = False) -> bool:
        """Whether to log in again. `has_had_one`: another request has just done so.

        If a recent login did not help, it is repeated only when a page that it opened is shut too.
        """
        known = self._known
        if not has_had_one and time.time() - known.fruitless_at > _TRUSTED_SECONDS:
            return True
        proof = self._proof.address if known.home else ""
        for address in [proof] if proof else dict.fromkeys([known.opened, *known.data]):
            request = visit(address, "to see whether the login has expired")
            answer = await self._send_signed(send, request) if address else None
            if isinstance(answer, Response) and self._is_logged_out(address, answer):
                return True
        return False

    def _shut_out(self, is_fresh: bool) -> Failed:
        if not self._known.opened:
            return self._refuse(wrong_login("after it, the site still leads to the login page."))
        if is_fresh:
            self._known.fruitless_at = time.time()
            self._remember()
        return Failed(
            "It leads to the login page even after a new login.", final=True, cause=ErrorCause.LOGIN
        )

    def _is_logged_out(self, address: str, answer: Response, is_for_a_page: bool = False) -> bool:
        if answer.status in REDIRECTS:
            target = redirect_target(address, answer, self._client.limits)
            if isinstance(target, Failed):
                return False
            target += route_of(resolve_route(address, answer.headers["Location"]) or "")
            return self._known.leads_to_login(address, target, self._credentials.login_page)
        if answer.status == 401 and (is_for_a_page or self._known.home):
            return True  # an application's token may last for less than a minute
        if answer.status in (401, 403):
            return self._age > _RECENT_SECONDS
        form = login_forms.login_form(answer, address, self._credentials.user_field)
        return form is not None and form.names == self._known.fields

    async def _log_in(self, send: Send) -> Failed | None:
        failure = await self._seek_proof(send)
        if self._refusal:
            return self._refusal
        if self._proof.forbids_a_login:
            is_open = failure and self._proof.is_checked
            return failure if is_open else self._refuse(wrong_login(_NO_PROOF))
        self._client.forget_login()
        self.application.forget()
        self._known.logged_in_at = 0
        walk = LoginWalk(self._client, self._known, self._browser, self.application)
        try:
            failure = await walk.run(send)
        finally:
            self.attempts += 1
        if failure is None:
            self._known.logged_in_at = time.time()
            if self._needs_proof:
                self._proof.expect(*self._known.data, walk.landing)
                self._has_sought_proof = False
        elif failure.refused:
            self._refuse(failure)
        self._remember()
        return failure
