"""What a login does in a tab: reading its form, typing, sending, and carrying its storage."""

import contextlib
import json
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from jobs.policy.addresses.urls import is_web, origin_of, resolve_route
from jobs.policy.logins.signs import ShownForm

if TYPE_CHECKING:
    from jobs.browser.tab import Tab

_ENTER = {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13}
# A page that reloads itself keeps what it has written meanwhile.
_FILL_STORAGE = """((origin, ...areas) => {
  if (location.origin !== origin) return;
  [localStorage, sessionStorage].forEach((area, n) => {
    for (const [key, value] of Object.entries(areas[n])) {
      if (area.getItem(key) === null) area.setItem(key, value);
    }
  });
})"""


class WebStorage(NamedTuple):
    """An origin's localStorage and sessionStorage."""

    origin: str
    local: Mapping[str, str]
    session: Mapping[str, str]


class LoginPage:
    """`user_field` is the name or id of the field for the user name, or ""."""

    def __init__(self, tab: "Tab", user_field: str) -> None:
        self._tab, self._user_field = tab, user_field

    async def form(self) -> ShownForm:
        match await self._tab.call("loginForm", self._user_field):
            case [str(address), str(names), *signs] if is_web(address):
                return ShownForm(resolve_route(address, address) or "", names, *map(bool, signs))
        return ShownForm()

    async def type_user(self, form: ShownForm, user: str) -> None:
        await self._tab.call("fillIn", self._user_field, "user", user, origin_of(form.address))

    async def type_password(self, form: ShownForm, password: str) -> None:
        origin = origin_of(form.address)
        await self._tab.call("fillIn", self._user_field, "password", password, origin)

    async def press_button(self) -> bool:
        """False if the page has no such button."""
        return await self._tab.call("pressButton", self._user_field) is not False

    async def press_enter(self) -> None:
        if await self._tab.call("focusField", self._user_field):
            for event in ({"type": "keyDown", "text": "\r"}, {"type": "keyUp"}):
                await self._tab.session.send("Input.dispatchKeyEvent", _ENTER | event)

    async def drop_hidden_passwords(self) -> None:
        """A form that is only hidden after the login would make the page count as a login page."""
        await self._tab.call("dropHiddenPasswords")

    async def storage(self) -> WebStorage | None:
        match await self._tab.call("storage"):
            case [str(address), dict(local), dict(session)] if is_web(address):
                return WebStorage(origin_of(address), local, session)
        return None

    async def open_cookies(self) -> list[tuple[str, str, str]]:
        """Each cookie that scripts may read: its host, its `name=value`, and its attributes."""
        found = []
        for cookie in await self._tab.page.context.cookies():
            attributes = f"; Path={cookie['path']}" + ("; Secure" if cookie["secure"] else "")
            if cookie["domain"].startswith("."):
                attributes += f"; Domain={cookie['domain'][1:]}"
            found.append((cookie["domain"], f"{cookie['name']}={cookie['value']}", attributes))
        return found


@contextlib.asynccontextmanager
async def with_storage(tab: "Tab", storage: WebStorage | None) -> AsyncIterator[None]:
    """Pages that open in the block find the storage, if they are of its origin."""
    if storage is None:
        yield
        return
    source = f"{_FILL_STORAGE}(...{json.dumps(storage)})"
    await tab.session.send("Page.enable")
    added = await tab.session.send("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    yield  # after an error the tab is closed
    await tab.session.send("Page.removeScriptToEvaluateOnNewDocument", added)
