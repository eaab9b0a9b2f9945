"""The process's one browser, and its tabs.

The browser lives in a thread of its own, since it must outlast the event loop of a turn, and go on
while the turn saves. It ends when it has been idle for a while. If the worker is killed, the pipe
to Playwright closes, and Playwright then ends the browser. If Playwright is killed too, the browser
ends by itself.
"""

import asyncio
import atexit
import contextlib
import threading
import time
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from playwright.async_api import Browser, Error, Playwright, async_playwright

from jobs.browser import program
from jobs.browser.folder import BrowserFolder
from jobs.browser.messages import Answerer, BrowserError, BrowserUnavailable, PageRequest, Reply
from jobs.browser.tab import Tab
from jobs.policy.common.text import one_line

T = TypeVar("T")
Script = Callable[[Tab], Awaitable[T]]

_MOST_TABS = 8
_IDLE_SECONDS = 30
_CLOSING_SECONDS = 10
_STARTING_SECONDS = 60
# A browser that would not start is not tried again for every page.
_FAILURE_SECONDS = 5

_pools: dict[str, "_Pool"] = {}
_pools_lock = threading.Lock()


async def in_a_tab(
    setting: str, owner: Hashable, script: Script[T], answer: Answerer, is_urgent: bool = False
) -> T:
    """Runs `script` in the browser's thread, and `answer` on the caller's event loop.

    No two owners get the same tab. Raises BrowserError, or whatever `answer` raises.
    With `is_urgent` it waits for no free tab, since the pages in all of them may be waiting for it.
    """
    with _pools_lock:
        pool = _pools[setting] = _pools.get(setting) or _Pool(setting)
    relay = _Relay(answer)
    run = pool.run(owner, script, relay.ask, is_urgent)
    started = asyncio.run_coroutine_threadsafe(run, pool.loop)
    work = asyncio.wrap_future(started)
    try:
        either: list[asyncio.Future[Any]] = [work, relay.broken]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if relay.broken.done():
            raise relay.broken.result()
        return work.result()
    finally:
        work.cancel()
        await relay.close()


class _Relay:
    """Carries a page's requests from the browser's thread to the caller's, and the replies back."""

    def __init__(self, answer: Answerer) -> None:
        self._answer = answer
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Future[Reply | None]] = set()
        self._is_closed = False
        self.broken: asyncio.Future[BaseException] = self._loop.create_future()

    async def ask(self, request: PageRequest) -> Reply | None:
        reply: Future[Reply | None] = Future()
        reply.set_running_or_notify_cancel()
        try:
            self._loop.call_soon_threadsafe(self._start, request, reply)
        except RuntimeError:  # the caller's loop has been closed
            return None
        return await asyncio.wrap_future(reply)

    def _start(self, request: PageRequest, reply: Future[Reply | None]) -> None:
        if self._is_closed:
            reply.set_result(None)
            return
        self._tasks.add(task := asyncio.ensure_future(self._answer(request)))
        task.add_done_callback(partial(self._done, reply))

    def _done(self, reply: Future[Reply | None], task: asyncio.Future[Reply | None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not self.broken.done():
            self.broken.set_result(error)
        reply.set_result(None if error or task.cancelled() else task.result())

    async def close(self) -> None:
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)


class _Pool:
    def __init__(self, setting: str) -> None:
        self._setting = setting
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._folder: BrowserFolder | None = None
        self._idle: list[tuple[Hashable, Tab]] = []
        self._busy = 0
        self._room = asyncio.Semaphore(_MOST_TABS)
        self._changing = asyncio.Lock()  # held while the browser starts or ends
        self._idle_timer: asyncio.TimerHandle | None = None
        self._closing: asyncio.Task[None] | None = None
        self._failure: tuple[float, str] = (0, "")
        self.loop = asyncio.new_event_loop()
        self.loop.set_exception_handler(_log_unless_playwright_has_gone)
        threading.Thread(target=self.loop.run_forever, name="browser", daemon=True).start()
        atexit.register(self._close_at_exit)

    async def run(self, owner: Hashable, script: Script[T], answer: Answerer, is_urgent: bool) -> T:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._busy += 1
        try:
            async with contextlib.nullcontext() if is_urgent else self._room:
                try:
                    return await self._run_once(owner, script, answer)
                except _BrowserEnded:  # another page may have caused that
                    return await self._run_once(owner, script, answer)
        finally:
            self._busy -= 1
            if not self._busy:
                self._idle_timer = self.loop.call_later(_IDLE_SECONDS, self._close_if_idle)

    async def _run_once(self, owner: Hashable, script: Script[T], answer: Answerer) -> T:
        browser, tab = await self._started(), None
        try:
            tab = await self._tab(browser, owner)
            result = await tab.run(script, answer)
            if await tab.reset():
                self._idle.append((owner, tab))
                tab = None
            return result
        except (Error, BrowserError, TimeoutError) as error:
            if not await _answers(browser):
                await self._end(browser)
                raise _BrowserEnded("The browser ended while it read the page.") from None
            if isinstance(error, BrowserError):
                raise
            raise BrowserError(f"The browser could not read the page: {_said(error)}") from None
        finally:
            if tab:
                await asyncio.shield(tab.close())

    async def _tab(self, browser: Browser, owner: Hashable) -> Tab:
        if found := next((entry for entry in reversed(self._idle) if entry[0] == owner), None):
            self._idle.remove(found)
            return found[1]
        while self._idle and len(self._idle) + self._busy > _MOST_TABS:
            await self._idle.pop(0)[1].close()
        async with asyncio.timeout(_STARTING_SECONDS):
            return await Tab.open(browser)

    async def _started(self) -> Browser:
        async with self._changing:
            if self._browser and self._browser.is_connected():
                return self._browser
            await self._close()
            if time.monotonic() < self._failure[0]:
                raise BrowserUnavailable(self._failure[1])
            try:
                self._browser = await self._start()
            except BrowserUnavailable as error:
                self._failure = time.monotonic() + _FAILURE_SECONDS, str(error)
                raise
            return self._browser

    async def _start(self) -> Browser:
        if (place := program.find(self._setting)) is None:
            raise BrowserUnavailable(program.problem(self._setting), is_final=True)
        self._playwright = await async_playwright().start()
        chromium, timeout = self._playwright.chromium, 1000 * _STARTING_SECONDS
        try:
            self._folder = folder = await BrowserFolder.make()
            options: dict[str, Any] = {"timeout": timeout, "artifacts_dir": folder.path / "saved"}
            if program.is_remote(place):
                return await chromium.connect_over_cdp(place, **options)
            options |= program.launch_options(place, folder.path)
            # No page is opened in this context. It is the only way to choose the profile's place.
            context = await chromium.launch_persistent_context(folder.profile, **options)
            program.limit_memory(folder.profile)
            assert context.browser
            return context.browser
        except (Error, OSError) as error:
            raise BrowserUnavailable(_why_not_started(place, error)) from None

    async def _end(self, browser: Browser) -> None:
        async with self._changing:
            if browser is self._browser:
                await self._close()

    def _close_if_idle(self) -> None:
        self._closing = self.loop.create_task(self._close_unless_busy())

    async def _close_unless_busy(self) -> None:
        async with self._changing:
            if not self._busy:
                await self._close()

    async def _close(self) -> None:
        playwright, self._playwright, self._browser, self._idle = self._playwright, None, None, []
        if playwright:
            # Playwright closes its browser as it stops, and kills one that does not answer.
            with contextlib.suppress(Exception):
                await asyncio.wait_for(playwright.stop(), _CLOSING_SECONDS)
        folder, self._folder = self._folder, None
        if folder:
            await folder.remove()

    def _close_at_exit(self) -> None:
        with contextlib.suppress(Exception):
            asyncio.run_coroutine_threadsafe(self._close(), self.loop).result(_CLOSING_SECONDS)


class _BrowserEnded(BrowserError):
    pass


def _log_unless_playwright_has_gone(loop: asyncio.AbstractEventLoop, event: dict[str, Any]) -> None:
    """Playwright then leaves errors in futures of its own. The pages that it read are read anew."""
    error = event.get("exception")
    if not ("future" in event and (isinstance(error, Error) or type(error) is Exception)):
        loop.default_exception_handler(event)


async def _answers(browser: Browser) -> bool:
    try:
        async with asyncio.timeout(_CLOSING_SECONDS):
            await (await browser.new_browser_cdp_session()).detach()
    except Exception:  # Playwright raises a plain one if its own process has gone
        return False
    return True


def _why_not_started(place: str, error: Exception) -> str:
    if program.is_remote(place):  # the error would repeat the address, which may hold a token
        return f"The remote browser that {program.VARIABLE} names cannot be reached."
    told = f"{place} did not start: {_said(error).rstrip('.')}."
    if not program.has_sandbox():
        return told
    return (
        f"{told} Its sandbox needs user namespaces. Where those are forbidden, as in most "
        f"containers, name a remote browser in {program.VARIABLE}."
    )


def _said(error: Exception) -> str:
    return one_line(str(error).partition("\n")[0].split(": ", 1)[-1])[:200] or "it gave no answer."
