"""A form login's part in rendering one page: its storage, and noticing that it has expired."""

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

from jobs.browser.login_page import LoginPage, WebStorage, with_storage
from jobs.http.auth.form_login import FormLogin
from jobs.policy.addresses.urls import origin_of

if TYPE_CHECKING:
    from jobs.browser.tab import Tab


class PageLogin:
    """`opening` and `look` run in the browser's thread. `seen` counts the earlier logins."""

    def __init__(self, login: FormLogin, address: str, user_field: str) -> None:
        self._login, self._address, self._user_field = login, address, user_field
        self.seen, self._renewals = login.attempts, login.application.renewals
        areas = login.application.storage_of(origin := origin_of(address))
        self._given = WebStorage(origin, *areas) if areas and any(areas) else None
        self._left: WebStorage | None = None
        self.is_logged_out = False

    @property
    def is_outdated(self) -> bool:
        """Whether there was a new login meanwhile, so that the page may have begun without one."""
        return self.seen != self._login.attempts

    def opening(self, tab: "Tab") -> AbstractAsyncContextManager[None]:
        return with_storage(tab, self._given)

    async def look(self, tab: "Tab", redirect: str) -> None:
        """`redirect` is the page that a script wanted to open, or ""."""
        page = LoginPage(tab, self._user_field)
        self.is_logged_out = self._login.shows_logged_out(
            self._address, redirect, await page.form()
        )
        await page.drop_hidden_passwords()
        self._left = await page.storage() if self._given else None

    def keep_new_token(self) -> None:
        """If the page has renewed its token, the next pages must find the new one."""
        given, left, application = self._given, self._left, self._login.application
        if given and left and application.renewals != self._renewals:
            areas = [(given.local, left.local), (given.session, left.session)]
            if all(old.keys() <= new.keys() for old, new in areas) and given != left:
                renewed = ({key: new[key] for key in old} for old, new in areas)
                application.keep_storage(given.origin, *renewed)
