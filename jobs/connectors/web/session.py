"""One source's requests to web servers. Each goes through its login, then through the gate."""

import time
from dataclasses import replace
from datetime import datetime
from functools import partial

from django.conf import settings

from jobs.connectors.base import Context, Failed, Fetched, Gate, RequestRefused, Validators
from jobs.connectors.trace import Exchange, Trace
from jobs.connectors.web import responses
from jobs.connectors.web.browser_login import BrowserLogin
from jobs.connectors.web.crawl_cache import CrawlCache
from jobs.http.auth.authenticator import Authenticator
from jobs.http.client import Client
from jobs.http.cookies import Cookies
from jobs.http.messages import FOR_THE_PAGE, Request, Response, Send
from jobs.http.statuses import status_of
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.text import one_line
from jobs.policy.content.results import Breakdown, ErrorCause
from jobs.policy.politeness.robots import InForce


class WebSession:
    def __init__(self, context: Context, user_agent: str) -> None:
        self._profile, self._limits, self._trace = context.profile, context.limits, context.trace
        self._now = context.now
        self.context, self.user_agent = context, user_agent
        self.client = Client(
            self._profile,
            user_agent,
            self._limits,
            settings.ALLOWED_NETWORKS,
            dict(context.cookies),
        )
        browser = BrowserLogin(self.client, user_agent)
        self.login = Authenticator(self.client, browser, is_trial=self._trace is not None)
        form = self.login.form
        self.cache = CrawlCache(context.crawl, context.now, lambda: form and form.logged_in_at)

    def sender(self, gate: Gate) -> Send:
        return self.login.around(partial(self._send, gate))

    def robots_sender(self, gate: Gate) -> Send:
        return self.login.for_robots(partial(self._send, gate))

    async def log_in_again(self, gate: Gate, seen: int, is_fresh: bool) -> Failed | None:
        return await self.login.renew(partial(self._send, gate), seen, is_fresh)

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        send = self.sender(gate)
        return await responses.read_address(send, address, known, self._profile, self._limits)

    async def read_robots(
        self, origin: str, known: InForce, gate: Gate, now: datetime
    ) -> InForce | Failed:
        return await responses.read_robots(
            self.robots_sender(gate), origin, known, self._limits, now
        )

    def take_new_cookies(self) -> Cookies:
        taken = dict(self.client.new_cookies)
        self.client.new_cookies.clear()
        return taken

    async def _send(self, gate: Gate, request: Request) -> Response | Failed:
        """A hang-up is tried again, since the server may only have closed an idle connection."""
        try:
            answer = await self._send_once(gate, request)
            hung_up = isinstance(answer, Failed) and answer.breakdown == Breakdown.HANG_UP
            if hung_up and request.may_repeat and gate.can_repeat_soon:
                answer = await self._send_once(gate, request)
        except RequestRefused as refused:
            return refused.failure
        return answer

    async def _send_once(self, gate: Gate, request: Request) -> Response | Failed:
        async with gate.request(request.address) as ticket:
            started = time.monotonic()
            answer = await self.client.send(request, ticket)
            if isinstance(answer, Failed):
                ticket.failed(answer)
            else:
                retry_at = responses.asked_to_wait_until(answer, self._now())
                took = ticket.answered(answer.status, retry_at)
                answer = replace(answer, milliseconds=took)
        if self._trace is not None:
            await self._note(self._trace, request, answer, time.monotonic() - started)
        return answer

    async def _note(
        self, trace: Trace, request: Request, answer: Response | Failed, seconds: float
    ) -> None:
        shown = request.shown_as or request.address
        line, summary = f"{request.verb} {shown}", _summary(answer).replace(request.address, shown)
        trace.steps.append(Exchange(line, request.purpose, summary, round(1000 * seconds)))
        if request.purpose == FOR_THE_PAGE:
            return
        if isinstance(answer, Response):
            headers = () if request.shown_as else answer.headers.items()  # they may repeat it
            trace.status, trace.headers = answer.status, list(map(_shown, headers))
            return
        trace.status, trace.headers = None, []
        if answer.cause == ErrorCause.UNTRUSTED_CERTIFICATE:
            trace.origin = origin_of(request.address)
            trace.fingerprint = await self.client.fingerprint_of(request.address)


def _shown(header: tuple[str, str]) -> tuple[str, str]:
    """A cookie's value is hidden, since it may be as good as the password."""
    name, value = map(one_line, header)
    return name, f"{value.partition('=')[0]}=…" if name.lower() == "set-cookie" else value[:2000]


def _summary(answer: Response | Failed) -> str:
    if isinstance(answer, Failed):
        return answer.reason
    parts = [status_of(answer)]
    if target := answer.headers.get("Location"):
        parts.append(f"to {target.partition('?')[0]}")
    if offers := answer.headers.getall("WWW-Authenticate", ()):
        parts.append(f"asks for {' or '.join(offer.split(' ')[0] for offer in offers)}")
    if cookies := answer.headers.getall("Set-Cookie", ()):
        parts.append(f"sets {' and '.join(cookie.partition('=')[0] for cookie in cookies)}")
    return one_line(", ".join(parts))[:500]
