"""robots.txt (RFC 9309) and the robots tags of a page."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from http import HTTPStatus

from protego import Protego

from jobs.policy.addresses.urls import resolve, without_route
from jobs.policy.common.decoding import UTF_8, decode

KEPT_FOR = timedelta(hours=24)
OLD_RULES_FOR = timedelta(days=30)
MOST_BYTES = 512 * 1024
LONGEST_CRAWL_DELAY = 300.0

_MOST_SITEMAPS = 1000
_RULE = re.compile(r"(?i)\s*(di[as]+)?al+[oa]w\s*[:\s]\s*([^#\s][^#]*?)\s*(?:#|$)")
_AGENT = re.compile(r"(?i)\s*user[- ]?agent\s*[:\s]\s*([^#/]*)")
_OTHER_LINE = re.compile(r"(?i)\s*(?:site-?maps?|crawl-delay|(?:dis)?allow)\s*:")
_DIRECTIVES_WITH_VALUES = ("unavailable_after", "max-")


def product_token(user_agent: str) -> str:
    """The name that robots.txt knows a crawler by: `Bot` of `Mozilla/5.0 (compatible; Bot/1)`."""
    token = re.search(r"compatible; *([A-Za-z_-]+)", user_agent) or re.match(
        r"\s*([A-Za-z0-9_-]+)", user_agent
    )
    return token[1].lower() if token else "*"


def robots_text(body: bytes) -> str:
    """RFC 9309 fixes the encoding as UTF-8, whatever charset the server names."""
    text = decode(body, UTF_8).text
    # Unreadable bytes at the start would hide the first line, and with it a whole group of rules.
    return text.lstrip("\ufffd").replace("\x00", "")


def must_read(read_at: datetime | None, full_crawl_start: datetime | None, now: datetime) -> bool:
    if read_at is None or now - read_at > KEPT_FOR:
        return True
    return full_crawl_start is not None and read_at < full_crawl_start


@dataclass(frozen=True)
class RobotsResponse:
    """How a request for robots.txt ended. Only a success has a `text`."""

    status: int
    text: str = ""


@dataclass(frozen=True)
class InForce:
    """The robots.txt that holds for a host.

    `kept_since` is set if `text` is an old copy: since then the host has sent no real robots.txt.
    """

    text: str = ""
    kept_since: datetime | None = None


def in_force(known: InForce, reply: RobotsResponse, now: datetime) -> InForce | None:
    """The rules that hold after this reply. None: the host is failing, so nothing is fetched."""
    if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return None
    if reply.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return InForce()
    if reply.status < HTTPStatus.MULTIPLE_CHOICES and _is_a_robots_file(reply.text):
        return InForce(reply.text)
    since = known.kept_since or now
    if _has_directives(known.text) and now - since < OLD_RULES_FOR:
        return InForce(known.text, since)
    return None if reply.status == HTTPStatus.TOO_MANY_REQUESTS else InForce()


def _is_a_robots_file(text: str) -> bool:
    """Whether the text is a robots.txt and not an error page. Media types are often wrong."""
    lines = [line for line in text.splitlines() if line.partition("#")[0].strip()]
    if lines and lines[0].lstrip().startswith("<"):  # it may quote the request's User-Agent
        return any(map(_AGENT.match, lines)) and any(map(_RULE.match, lines))
    return not lines or _has_directives(text)


def _has_directives(text: str) -> bool:
    lines = (line for line in text.splitlines() if ":" in line)
    return any(_AGENT.match(line) or _OTHER_LINE.match(line) for line in lines)


class Robots:
    """A parsed robots.txt.

    A group applies if its User-agent, without any version, equals the crawler's token. Protego
    alone would also accept a prefix of the token.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._names: set[str] = set()
        lines = text.splitlines()
        for number, line in enumerate(lines):
            if agent := _AGENT.match(line):
                self._names.add(name := agent[1].strip().lower())
                lines[number] = f"User-agent: {name}"
        self._rules = Protego.parse("\n".join(lines))

    def _group(self, token: str) -> str:
        return token if token in self._names else "*"

    def allows(self, address: str, token: str) -> bool:
        return not self._text or self._rules.can_fetch(without_route(address), self._group(token))

    def deciding_line(self, address: str, token: str) -> tuple[int, str] | None:
        """The line number and text of the rule that decides, if one does.

        Protego does not report it. So each rule is tried alone, as a Disallow in its own group.
        """
        lines = self._text.splitlines()
        rules = {n: found for n, line in enumerate(lines) if (found := _RULE.match(line))}
        wanted = self.allows(address, token)
        for number, rule in sorted(rules.items(), key=lambda item: -len(item[1][2])):
            ban = f"Disallow: {rule[2]}"
            if (not rule[1]) == wanted and not Robots(f"User-agent: *\n{ban}").allows(
                address, token
            ):
                alone = (
                    ban if n == number else "Disallow:" if n in rules else t
                    for n, t in enumerate(lines)
                )
                if not Robots("\n".join(alone)).allows(address, token):
                    return number + 1, lines[number].strip()
        return None

    def sitemaps(self, origin: str) -> list[str]:
        found = (resolve(f"{origin}/", address) for address in self._rules.sitemaps)
        return list(dict.fromkeys(filter(None, found)))[:_MOST_SITEMAPS]

    def crawl_delay(self, token: str) -> float:
        delay = self._rules.crawl_delay(self._group(token)) or 0.0
        return min(delay, LONGEST_CRAWL_DELAY) if delay > 0 else 0.0


def directives(values: Iterable[str], token: str) -> set[str]:
    """What robots tags or X-Robots-Tag headers say to this crawler: `noindex`, `nofollow`."""
    found: set[str] = set()
    for value in values:
        applies = True
        for part in value.lower().split(","):
            agent, colon, rest = part.partition(":")
            agent = agent.strip()
            if colon and re.fullmatch(r"[a-z_-]+", agent):
                if agent.startswith(_DIRECTIVES_WITH_VALUES):
                    continue
                applies, part = agent == token, rest
            if applies:
                found.update(re.split(r"[\s;]+", part))
    return {"noindex", "nofollow"} if "none" in found else found & {"noindex", "nofollow"}
