"""A site's cookies, as they are stored from one turn to the next."""

import re
import time
from collections.abc import Iterable

from jobs.policy.addresses.urls import origin_of, path_of

Cookies = dict[str, list[str]]
"""For each cookie: the address that set it, the Set-Cookie header, and when that was."""

# The keys of the stored entries that are not cookies: see `login_memory`, `login_proof` and
# `app_session` in `auth`.
LOGIN, PROOF, APPLICATION = NO_COOKIES = "login", "proof", "application"

_MOST_STORED = 300


def to_store(address: str, headers: Iterable[str]) -> Cookies:
    cookies = {}
    for header in headers:
        if header.isascii() and header.isprintable():
            name = header.partition("=")[0].strip()
            place = f"{_path(address, header)} {_attribute(header, 'domain')}"
            cookies[f"{origin_of(address)} {name} {place}"] = [address, header, str(time.time())]
    return cookies


def most_needed(cookies: Cookies) -> Cookies:
    """Trims the cookies to the limit, keeping site-wide ones first and then the newest."""
    if len(cookies) <= _MOST_STORED:
        return cookies

    def rank(name: str) -> tuple[int, float]:
        cookie = cookies[name]
        if name in NO_COOKIES:
            return 0, 0
        return len(_path(cookie[0], cookie[1])), -set_at(cookie)

    return {name: cookies[name] for name in sorted(cookies, key=rank)[:_MOST_STORED]}


def for_a_full_crawl(cookies: Cookies) -> Cookies:
    """Drops all cookies. The login's proof stays, so that a wrong password is not tried again."""
    return {name: entry for name, entry in cookies.items() if name == PROOF}


def set_at(cookie: list[str]) -> float:
    return float(cookie[2]) if len(cookie) > 2 else 0


def _path(address: str, header: str) -> str:
    return _attribute(header, "path") or path_of(address).rpartition("/")[0] or "/"


def _attribute(header: str, name: str) -> str:
    found = re.search(rf"(?i);\s*{name}\s*=([^;]*)", header)
    return found[1].strip() if found else ""
