"""Sending an alert through apprise: to mail, Slack, Teams, a webhook and many others."""

import errno
import re
import socket
import ssl
import sys
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import unquote

from jobs.http import tls
from jobs.policy.addresses.ip_guard import refusal
from jobs.policy.common.masking import secrets_in, without_secrets
from jobs.policy.common.text import one_line

_SECONDS = 60
_refusals: ContextVar[list[str] | None] = ContextVar("refusals", default=None)


def service_of(url: str) -> str:
    """The name of the URL's service. Raises ValueError, whose message never holds the URL."""
    return str(_messenger(url).service_name)


def send(url: str, title: str, text: str, is_good: bool) -> str:
    """Sends a message. Returns "", or the reason for failing with the URL's secrets masked."""
    import apprise

    _guard_connections()
    _trust_as_crawls_do()
    refusals: list[str] = []
    token = _refusals.set(refusals)
    try:
        result = apprise.Apprise(_messenger(url)).notify(
            text, title, "success" if is_good else "failure", "text", timeout=_SECONDS
        )
    except ValueError as error:
        return str(error)
    finally:
        _refusals.reset(token)
    told = refusals[:1] or [entry.message for entry in result.logs()]
    reason = without_secrets(" ".join(told), secrets_in(url.partition("://")[2]))
    return "" if result else one_line(reason)[:500] or "It was not accepted."


def _messenger(url: str) -> Any:
    import apprise  # imported late: it takes a third of a second, and few processes need it

    if re.search(r"(?i)[?&;]\s*(template|keyfile|pgp\w*)\s*=", unquote(url)):
        raise ValueError("An address that has apprise read a file, such as a template, is refused.")
    asset = apprise.AppriseAsset(app_id="crawladmin", app_desc="crawladmin", http_redirects=False)
    if (messenger := apprise.Apprise.instantiate(url, asset)) is None:
        raise ValueError(
            "apprise cannot read that address. For mail, write mailtos://user:password@host?to=…; "
            "for a webhook of your own, jsons://host/path or json://host/path."
        )
    return messenger


@cache
def _guard_connections() -> None:
    """Applies the address guard to apprise's connections.

    apprise connects in many ways, so an audit hook is the one place that sees them all.
    """

    def guard(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "socket.connect" or (refusals := _refusals.get()) is None:
            return
        connection, address = arguments
        if connection.family in (socket.AF_INET, socket.AF_INET6):
            for *_, (ip, *_) in socket.getaddrinfo(address[0], None, connection.family):
                if reason := refusal(str(ip), True, ()):
                    refusals.append(reason)
                    raise OSError(errno.EACCES, reason)

    sys.addaudithook(guard)


@cache
def _trust_as_crawls_do() -> None:
    """Makes apprise trust the system's CAs, as crawls do.

    apprise accepts no TLS context, and most of the contexts that it makes know only certifi's CAs.
    """
    wrap = ssl.SSLContext.wrap_socket

    def wrap_socket(context: ssl.SSLContext, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        if _refusals.get() is not None:  # only while a message is being sent
            tls.trust_the_system(context)
        return wrap(context, *arguments, **options)

    ssl.SSLContext.wrap_socket = wrap_socket  # type: ignore[method-assign,assignment]
