"""One tab with storage of its own: opening a page, waiting for its scripts, and reading it."""

import asyncio
import contextlib
import json
import time
from base64 import b64decode
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from playwright.async_api import Browser, CDPSession, Error, Page

from jobs.browser import program
from jobs.browser.interception import Interception
from jobs.browser.messages import Answerer, BrowserError, Snapshot
from jobs.browser.sockets import SocketRelay
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line
from jobs.policy.rendering.shells import WAITING

T = TypeVar("T")

_HOOKS = "\n".join(
    (Path(__file__).parent / name).read_text("utf-8")
    for name in ("clock.js", "login.js", "sockets.js", "page.js")
)
_WIDTH, _HEIGHT, _SCREENSHOT_HEIGHT = 1280, 2000, 900
# A tab is replaced after this many pages, so that what they have leaked is freed.
_MOST_PAGES = 50
_MOST_ERRORS = 5
_CLOSING_SECONDS = 10
# How long a page that shows nothing yet, or says that it is loading, may stay idle.
_PATIENCE_SECONDS = 2.0


class Tab:
    def __init__(self, page: Page, session: CDPSession, frame: str) -> None:
        self.page = page
        self.session = session
        self._requests = Interception(session, frame, self._pause_the_timeout)
        self._pages = 0
        self._origins: set[str] = set()
        self._errors: list[str] = []
        self._timeout: asyncio.Timeout | None = None
        self._seconds_left = 0.0
        self._limits = Limits()
        self._has_crashed = False
        page.on("pageerror", self._note_error)
        page.on("crash", self._note_crash)
        page.on("framenavigated", lambda frame: self._note_origin(frame.url))
        page.on("popup", lambda popup: popup.close())

    @classmethod
    async def open(cls, browser: Browser) -> "Tab":
        context = await browser.new_context(
            proxy=cast(Any, program.NO_NETWORK),
            viewport={"width": _WIDTH, "height": _HEIGHT},
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
        try:
            await context.add_init_script(f"(() => {{{_HOOKS}}})()")
            page = await context.new_page()
            session = await context.new_cdp_session(page)
            tree = await session.send("Page.getFrameTree")
            tab = cls(page, session, tree["frameTree"]["frame"]["id"])
            await tab._requests.start()
        except BaseException:
            await _closed(context.close())
            raise
        return tab

    async def run(self, script: Callable[["Tab"], Awaitable[T]], answer: Answerer) -> T:
        """Runs the script within the time limit, which its call of `visit` sets."""
        self._requests.answer, self._errors = answer, []
        self._pages += 1
        try:
            async with asyncio.timeout(Limits().render_seconds) as self._timeout:
                return await script(self)
        except TimeoutError:
            self._pages = _MOST_PAGES
            if self._has_crashed:
                raise BrowserError("The page crashed the browser’s tab.", is_final=True) from None
            limit = f"{self._limits.render_seconds:g} s ({variable('render_seconds')})"
            raise BrowserError(f"Its scripts were still running after {limit}.", True) from None
        finally:
            self._timeout = None
            self._requests.stop()

    async def visit(self, address: str, user_agent: str, limits: Limits) -> None:
        self._limits = limits
        self._reschedule(limits.render_seconds)
        await self.session.send("Emulation.setUserAgentOverride", {"userAgent": user_agent})
        await self.session.send("Page.navigate", {"url": address})

    async def settle(self, selector: str = "", is_over: Callable[[], bool] = bool) -> bool:
        """Waits until the page has loaded all that it will. False if it never showed `selector`.

        `is_over` ends the wait early.
        """
        patience = self._limits.render_seconds / 2 if selector else _PATIENCE_SECONDS
        idle_since, seen = time.monotonic(), -1
        sockets = SocketRelay(self.call, self._requests.ask, self._limits.render_seconds)
        while True:
            await self._requests.idle()
            if is_over():
                return True
            if seen != self._requests.activity:
                idle_since, seen = time.monotonic(), self._requests.activity
            state = await self.call("step", selector, WAITING)
            if await sockets.attend(state):
                seen = -1
            if seen != self._requests.activity or state not in ("done", "unfinished"):
                continue
            if state == "done":
                return True
            if time.monotonic() - idle_since > patience:
                return not selector
            await asyncio.sleep(0.05)

    async def snapshot(self, with_screenshot: bool = False) -> Snapshot:
        screenshot = await self._screenshot() if with_screenshot else b""
        match await self.call("read", self._limits.body_bytes):
            case [str(address), str(markup)]:
                return Snapshot(address, markup, tuple(self._errors), screenshot)
            case [str(), None]:
                limit = f"{self._limits.body_mb:g} MB ({variable('body_mb')})"
                raise BrowserError(f"Its scripts made it larger than {limit}.", is_final=True)
        raise BrowserError("Its scripts left no page that can be read.")

    async def reset(self) -> bool:
        """Removes all that the page has left behind. False if the tab must be closed instead.

        An application that found its data in storage would not ask for it, and no later crawl would
        see that data change.
        """
        if self._pages >= _MOST_PAGES or len(self._origins) != 1:
            return False
        stored = {"origin": self._origins.pop(), "storageTypes": "all"}
        try:
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self.call("leave")
                await self.session.send("Page.navigate", {"url": "about:blank"})
                await self.session.send("Storage.clearDataForOrigin", stored)
                await self.session.send("Network.clearBrowserCookies")
        except (Error, TimeoutError):
            return False
        self._origins.clear()
        return True

    def retire(self) -> None:
        """No other page gets this tab."""
        self._pages = _MOST_PAGES

    async def close(self) -> None:
        await _closed(self.page.context.close())

    async def call(self, name: str, *arguments: object) -> object:
        """Calls a function of page.js. None if the page went away meanwhile."""
        call = f"globalThis[Symbol.for('crawladmin')].{name}(...{json.dumps(arguments)})"
        options = {"expression": call, "awaitPromise": True, "returnByValue": True}
        try:
            result = await self.session.send("Runtime.evaluate", options)
        except Error:
            await self.session.send("Browser.getVersion")  # raises if more than the page has gone
            result = {}
        if (value := result.get("result", {}).get("value")) is None and name != "leave":
            await asyncio.sleep(0.02)
        return value

    async def _screenshot(self) -> bytes:
        await self.call("rewind")
        clip = {"x": 0, "y": 0, "width": _WIDTH, "height": _SCREENSHOT_HEIGHT, "scale": 1}
        options = {"format": "jpeg", "quality": 70, "clip": clip}
        return b64decode((await self.session.send("Page.captureScreenshot", options))["data"])

    def _pause_the_timeout(self, is_waiting: bool) -> None:
        """The time that a request waits for the pace or the server is not the page's fault."""
        if self._timeout is None or self._has_crashed:
            return
        deadline = self._timeout.when()
        if is_waiting and deadline is not None:
            self._seconds_left = deadline - asyncio.get_running_loop().time()
            self._reschedule(None)
        elif not is_waiting and deadline is None:
            self._reschedule(self._seconds_left)

    def _reschedule(self, seconds: float | None) -> None:
        now = asyncio.get_running_loop().time()
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(None if seconds is None else now + seconds)

    def _note_crash(self, _: Page) -> None:
        self._has_crashed = True
        self._reschedule(0)

    def _note_error(self, error: Error) -> None:
        if len(self._errors) < _MOST_ERRORS:
            self._errors.append(one_line(error.message[:200]))

    def _note_origin(self, address: str) -> None:
        if address.startswith(("http://", "https://")):
            self._origins.add(origin_of(address))


async def _closed(closing: Awaitable[None]) -> None:
    with contextlib.suppress(Exception):
        await asyncio.wait_for(closing, _CLOSING_SECONDS)
