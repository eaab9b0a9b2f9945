"""aiohttp's cookie jar, filled with the stored cookies."""

import re
import time
from collections.abc import Iterable, Sequence

import aiohttp
from yarl import URL

from jobs.http.cookies import set_at

_MAX_AGE = re.compile(r"(?i);\s*max-age\s*=\s*(\d{1,20})\s*(?=;|$)")
_EXPIRES_IN_1970 = re.compile(r"(?i);\s*expires\s*=[^;]*\b(?:19)?70\b")


class Jar(aiohttp.CookieJar):
    def __init__(self, stored: Iterable[list[str]]) -> None:
        super().__init__(unsafe=True, quote_cookie=False)
        for cookie in sorted(stored, key=set_at):
            header = _aged(cookie[1], max(0, time.time() - set_at(cookie)))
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


def _aged(header: str, seconds: float) -> str:
    return _MAX_AGE.sub(lambda found: f"; Max-Age={round(int(found[1]) - seconds)}", header)
