"""What a form login asks of a browser. The web connector supplies it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from jobs.http.auth.app_session import AppSession
from jobs.http.messages import Response, Send
from jobs.policy.content.results import ErrorCause, Failed


class Arrival(NamedTuple):
    """Where the browser was after the site had taken the password.

    `pages` are the last page as it was shown and as it was sent, or none if the login led away to
    another origin. `has_stayed`: the browser has opened no page since the one with the form.
    `data` are the addresses that scripts have read since, those most likely to need a login first.
    """

    address: str
    pages: Sequence[Response]
    form_page: str
    forms: Sequence[str]
    has_stayed: bool
    data: Sequence[str]


class Untried(NamedTuple):
    """The password was not typed, so another way may be tried. `why` is one or more sentences."""

    why: str
    is_final: bool = True


class LoginBrowser(Protocol):
    async def log_in(
        self, send: Send, address: str, page: Response, kept: AppSession
    ) -> Arrival | Untried | Failed:
        """Logs in from a page that has been fetched, and sends the password once.

        The cookies go to the client's jar, and all else that makes the session to `kept`.
        """


def wrong_login(cause: str) -> Failed:
    return Failed(
        f"The login does not work: {cause}", final=True, refused=True, cause=ErrorCause.LOGIN
    )


def login_outage(reason: str) -> Failed:
    return Failed(reason, of_host=True, cause=ErrorCause.LOGIN)
