"""Which headers pass from the browser to a server, and back."""

import re
from collections.abc import Iterable, Mapping

from jobs.connectors.web.crawl_cache import CONDITIONS

# The client sets these itself.
_NOT_SENT = re.compile(
    r"host|cookie|user-agent|accept-encoding|accept-language|connection|content-length|referer"
    r"|upgrade-insecure-requests|sec-.*|proxy-.*|" + "|".join(CONDITIONS).lower()
)
# These describe the body as it travelled, or would make the browser connect or download.
_NOT_SHOWN = frozenset(
    [
        "content-encoding",
        "content-length",
        "transfer-encoding",
        "content-disposition",
        "cache-control",
        "link",
        "alt-svc",
        "refresh",
        "nel",
        "report-to",
        "reporting-endpoints",
        "strict-transport-security",
        "clear-site-data",
        "www-authenticate",
    ]
)
_HTTP_ONLY = re.compile(r"(?i);\s*httponly\b")


def headers_to_send(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if not _NOT_SENT.fullmatch(name)}


def headers_to_show(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The headers that the browser gets. A cookie that scripts may not read is kept from it."""
    lowered = ((name.lower(), value) for name, value in headers)
    return [
        (name, value)
        for name, value in lowered
        if name not in _NOT_SHOWN and not (name == "set-cookie" and _HTTP_ONLY.search(value))
    ]
