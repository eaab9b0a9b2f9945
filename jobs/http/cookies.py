"""A site's cookies, as they are stored from one turn to the next."""

import re
import time
from collections.abc import Iterable, Sequence

import aiohttp
from yarl import URL

from jobs.policy.addresses.urls import origin_of, path_of

Cookies = dict[str, list[str]]
"""For each cookie: the address that set it, the Set-Cookie header, and when that was."""

# The keys of the stored entries that are not cookies: see `login_memory`, `login_proof` and
# `app_session` in `auth`.
LOGIN, PROOF, APPLICATION = NO_COOKIES = "login", "proof", "application"

_MOST_STORED = 300
_MAX_AGE = re.compile(r"(?i);\s*max-age\s*=\s*(\d{1,20})\s*(?=;|$)")
_EXPIRES_IN_1970 = re.compile(r"(?i);\s*expires\s*=[^;]*\b(?:19)?70\b")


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
        return len(_path(cookie[0], cookie[1])), -_set_at(cookie)

    return {name: cookies[name] for name in sorted(cookies, key=rank)[:_MOST_STORED]}


def for_a_full_crawl(cookies: Cookies) -> Cookies:
    """Drops all cookies. The login's proof stays, so that a wrong password is not tried again."""
    return {name: entry for name, entry in cookies.items() if name == PROOF}


def _path(address: str, header: str) -> str:
    return _attribute(header, "path") or path_of(address).rpartition("/")[0] or "/"


def _attribute(header: str, name: str) -> str:
    found = re.search(rf"(?i);\s*{name}\s*=([^;]*)", header)
    return found[1].strip() if found else ""


class Jar(aiohttp.CookieJar):
    def __init__(self, stored: Iterable[list[str]]) -> None:
        super().__init__(unsafe=True, quote_cookie=False)
        for cookie in sorted(stored, key=_set_at):
            header = _aged(cookie[1], max(0, time.time() - _set_at(cookie)))
            self.update_cookies_from_headers([header], URL(cookie[0], encoded=True))

    def update_cookies_from_headers(self, headers: Sequence[str], response_url: URL) -> None:
        """Makes a cookie that expires in 1970 a deletion. aiohttp reads time 0 as "no date"."""
        headers = [
            f"{header}; Max-Age=0"
            if _EXPIRES_IN_1970.search(header) and not _MAX_AGE.search(header)
            else header
            for header in headers
        ]
        super().update_cookies_from_headers(headers, response_url)


def _set_at(cookie: list[str]) -> float:
    return float(cookie[2]) if len(cookie) > 2 else 0


def _aged(header: str, seconds: float) -> str:
    return _MAX_AGE.sub(lambda found: f"; Max-Age={round(int(found[1]) - seconds)}", header)
