"""Logging in through a form that needs JavaScript, in the browser that renders the pages."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from django.conf import settings
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from jobs.browser import program
from jobs.browser.login_page import LoginPage, WebStorage
from jobs.browser.messages import BrowserError, BrowserUnavailable
from jobs.connectors.base import Failed
from jobs.connectors.web.login_traffic import LoginExchange, LoginTraffic
from jobs.http.auth.app_session import AppSession
from jobs.http.auth.login_browser import Arrival, Untried, wrong_login
from jobs.http.client import Client
from jobs.http.messages import Response, Send
from jobs.http.statuses import REDIRECTS, status_of
from jobs.policy.addresses.urls import route_of, without_route
from jobs.policy.common.decoding import UTF_8_HTML
from jobs.policy.logins.signs import ShownForm

if TYPE_CHECKING:
    from jobs.browser.tab import Tab

_MOST_STEPS = 4
# Hashing a password takes real time, in which the page seems idle.
_REACTION_SECONDS = 5.0
_SECOND_LOOK_SECONDS = 0.5
_MOST_DATA = 4
_IS_OF_THE_SESSION = re.compile(r"(?i)auth|token|user|session|login|account|profile|jwt|oidc|msal")
_PHRASE = re.compile(r"(?:\w{1,30}[,.]? ){3}\w{1,30}")
_NEVER = "Set “Run JavaScript” to “Automatically”, or paste a session cookie into “Cookies”."


class BrowserLogin:
    """See `http.auth.login_browser.LoginBrowser`."""

    def __init__(self, client: Client, user_agent: str) -> None:
        self._client, self._user_agent = client, user_agent

    async def log_in(
        self, send: Send, address: str, page: Response, kept: AppSession
    ) -> Arrival | Untried | Failed:
        if not self._client.profile.reading.may_render:
            return Untried(f"The source never runs JavaScript. {_NEVER}")
        if problem := program.problem(settings.BROWSER):
            return Untried(problem)
        from jobs.browser.pool import in_a_tab  # most crawls never need Playwright

        traffic = LoginTraffic(self._client, send, page)
        steps = _LoginSteps(self._client, self._user_agent, address, traffic)
        try:
            await in_a_tab(settings.BROWSER, object(), steps.take, traffic.answer, is_urgent=True)
        except BrowserError as error:
            if traffic.is_typed:  # the error might repeat it, and the site may have counted it
                return wrong_login("the browser failed after the password had been typed.")
            is_final = error.is_final or not isinstance(error, BrowserUnavailable)
            return traffic.outage or Untried(str(error), is_final)
        if not traffic.is_typed:
            return _why_not_typed(traffic)
        if failure := _refusal(traffic, steps):
            return failure
        self._keep_cookies(traffic, steps.cookies)
        _keep_session(kept, traffic, steps.storages.values())
        return _arrival(traffic, steps)

    def _keep_cookies(self, traffic: LoginTraffic, cookies: list[tuple[str, str, str]]) -> None:
        pages = [page.request.address for page in reversed(traffic.pages)]
        for domain, pair, attributes in cookies:
            at_home = (p for p in pages if f".{URL(p).raw_host}".endswith(f".{domain.lstrip('.')}"))
            if pair not in traffic.given_cookies and (page := next(at_home, "")):
                self._client.set_cookie(page, pair + attributes)


class _LoginSteps:
    """What is done in the tab, and what was seen there. It runs in the browser's thread."""

    def __init__(
        self, client: Client, user_agent: str, address: str, traffic: LoginTraffic
    ) -> None:
        self.forms: list[ShownForm] = []
        self.last = ShownForm()
        self.markup = ""
        self.pages_before = 0
        self.storages: dict[str, WebStorage] = {}
        self.cookies: list[tuple[str, str, str]] = []
        self._credentials, self._limits = client.profile.access.credentials, client.limits
        self._user_agent, self._address, self._traffic = user_agent, address, traffic

    @property
    def has_form_again(self) -> bool:
        return self.last.is_one_of([form.names for form in self.forms])

    async def take(self, tab: "Tab") -> None:
        if self._traffic.count:  # the pool starts a script again if the browser has ended
            raise BrowserUnavailable("The browser ended during the login.")
        tab.retire()
        page, traffic = LoginPage(tab, self._credentials.user_field), self._traffic
        await tab.visit(self._address, self._user_agent, self._limits)
        await self._look(tab, page)
        for _ in range(_MOST_STEPS):
            form = self.last
            if traffic.is_over() or not (form.address and self._credentials.are_for(form.address)):
                return
            if not (form.asks_for_password or form.asks_for_user or form.has_starter):
                return
            if not form.asks_for_password and form in self.forms:
                return
            await self._fill_in(tab, page, form)
            await self._send(tab, page, form)
            if traffic.is_typed:
                self.cookies = await page.open_cookies()
                self.markup = (await tab.snapshot()).markup
                return

    async def _fill_in(self, tab: "Tab", page: LoginPage, form: ShownForm) -> None:
        if form.asks_for_user or form.asks_for_password:
            self.forms.append(form)
        if form.asks_for_user:
            await page.type_user(form, self._credentials.user)
            await tab.settle(is_over=self._traffic.is_over)
        if form.asks_for_password and not self._traffic.is_over():
            self._traffic.is_typed, self.pages_before = True, len(self._traffic.pages)
            await page.type_password(form, self._credentials.secret)
            await tab.settle(is_over=self._traffic.is_over)

    async def _send(self, tab: "Tab", page: LoginPage, form: ShownForm) -> None:
        if any(exchange.has_password for exchange in self._traffic.exchanges):
            await self._look(tab, page)  # some forms send themselves once they are filled in
            if not self.has_form_again:
                return
        count = self._traffic.count
        if not await page.press_button():
            await page.press_enter()
        loop = asyncio.get_running_loop()
        until = loop.time() + _REACTION_SECONDS
        await self._look(tab, page)
        while self._traffic.count == count and self.last == form and loop.time() < until:
            await asyncio.sleep(0.1)
            await self._look(tab, page)
        if self.has_form_again and not self._traffic.is_over():
            await asyncio.sleep(_SECOND_LOOK_SECONDS)
            await self._look(tab, page)

    async def _look(self, tab: "Tab", page: LoginPage) -> None:
        """Looks again if the page has moved on meanwhile."""
        count = -1
        while count != self._traffic.count:
            await tab.settle(is_over=self._traffic.is_over)
            count, self.last = self._traffic.count, await page.form()
            if storage := await page.storage():
                self.storages[storage.origin] = storage


def _leads_to(origin: str) -> Failed:
    return wrong_login(f"it leads to {origin}. Add that to the other origins.")


def _why_not_typed(traffic: LoginTraffic) -> Untried | Failed:
    if traffic.left_for:
        return Untried(f"It leads to {traffic.left_for}. Add that to the other origins.")
    return traffic.outage or Untried("Its scripts led to no field for the password.")


def _refusal(traffic: LoginTraffic, steps: _LoginSteps) -> Failed | None:
    """Only a server that cannot have checked the password gets it again without a person's word."""
    tries = [one for one in traffic.exchanges if one.has_password] or [
        one for one in traffic.exchanges if one.request.form is not None
    ]
    if tries and all(one.outage for one in tries):
        return tries[0].outage
    if tries and not any(0 < one.status < 400 for one in tries):
        return _answered(next(one for one in tries if not one.outage))
    if traffic.left_for:
        return _leads_to(traffic.left_for) if traffic.has_withheld_a_form or not tries else None
    if traffic.outage:
        return traffic.outage
    if steps.has_form_again:
        if traffic.kept_from and not tries:
            return _leads_to(traffic.kept_from)
        if not traffic.exchanges:
            return wrong_login("the form was filled in, but its scripts sent nothing.")
        elsewhere = f" Or it needs {traffic.kept_from} among the other origins."
        told = "the form came back, so the user name or the password was refused."
        return wrong_login(told + (elsewhere if traffic.kept_from else ""))
    if steps.last.asks_for_code:
        return wrong_login("it asks for a second factor. Paste a session cookie into “Cookies”.")
    is_new_page = len(traffic.pages) > steps.pages_before
    if is_new_page and traffic.pages[-1].status in (401, 403, 500):
        return _answered(traffic.pages[-1])
    return None


def _answered(exchange: LoginExchange) -> Failed:
    assert isinstance(exchange.answer, Response)
    told = f"{exchange.shown} answered {status_of(exchange.answer)}"
    if exchange.status in (400, 401, 403, 422):
        told += ", so the user name or the password was refused"
    return wrong_login(f"{told}.")


def _keep_session(kept: AppSession, traffic: LoginTraffic, storages: Iterable[WebStorage]) -> None:
    kept.open()
    bodies = [one.answer.body for one in traffic.data if isinstance(one.answer, Response)]
    for origin, *areas in storages:
        kept.keep_storage(origin, *(_without_cached(area, bodies) for area in areas))
    for exchange in traffic.exchanges:  # after the storage, which shows a token to be current
        if 200 <= exchange.status < 300 and not exchange.has_password:
            kept.learn(exchange.request)


def _without_cached(area: Mapping[str, str], bodies: list[bytes]) -> dict[str, str]:
    """A page that found its content in storage would not ask for it, and never seem to change."""

    def is_cached(key: str, value: str) -> bool:
        if _IS_OF_THE_SESSION.search(key) or re.search(r"(?i)token", value):
            return False
        phrases = _PHRASE.findall(value[:20_000])[:20]
        return any(phrase.encode(errors="replace") in body for phrase in phrases for body in bodies)

    return {key: value for key, value in area.items() if not is_cached(key, value)}


def _arrival(traffic: LoginTraffic, steps: _LoginSteps) -> Arrival:
    last = next(page for page in reversed(traffic.pages) if page.status not in REDIRECTS)
    has_stayed = len(traffic.pages) == steps.pages_before
    headers = CIMultiDictProxy(CIMultiDict({"Content-Type": UTF_8_HTML}))
    pages = [Response(200, headers, steps.markup.encode(errors="replace"))]
    if not has_stayed and isinstance(last.answer, Response):
        pages.append(last.answer)
    read = [one for one in traffic.data if one in traffic.exchanges and not one.has_password]
    read.sort(key=lambda one: "authorization" not in one.request.headers)
    # An address with parameters may hold a ticket that works only once.
    data = dict.fromkeys(one.shown for one in read if one.request.address == one.shown)
    first = steps.forms[0].address
    return Arrival(
        steps.last.address or last.shown,
        [] if traffic.left_for else pages,
        without_route(first) + route_of(first).partition("?")[0],
        [form.names for form in steps.forms],
        has_stayed,
        list(data)[:_MOST_DATA],
    )
