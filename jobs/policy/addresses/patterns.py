"""Address patterns: a prefix with `*` and `$`, `domain:example.com`, or `regex:…`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import re2

from jobs.policy.addresses.urls import AddressError, is_web, name_of, server_of, typed_address

LONGEST_PATTERN = 2000
MOST_RULES = 1000

_SCHEME = re.compile(r"(?:[a-z][a-z0-9+.-]*|\*)://", re.IGNORECASE)
_ANY_SCHEME = re.compile(r"(?:https?|file|\*)://", re.IGNORECASE)
# Recognises a pattern for subdomains, but not *.txt or *.min.js, which are meant for files.
_SUBDOMAINS = re.compile(
    r"(?i)\*\.[^*#]+\.(?!(?:gz|js|css|html?|php|aspx?|xml|txt|pdf|json)$)[^*.#]+"
)
_MEANT_AS_REGEX = re.compile(r"^[-+]?(?:\^|\.\*)|\\[.?]|\\[dw][+*{]")
_SET_SIZE = 2500


class PatternError(ValueError):
    """The text is not a pattern. The message says why."""


@dataclass(frozen=True)
class Pattern:
    """A parsed pattern.

    `spelling` is `text` in a normal form, which is the same for patterns that mean the same.
    `path` is the path part of a prefix pattern.
    `scheme` is set if the pattern is for one kind of source from another package, such as notes://.
    """

    text: str
    expression: Any = field(compare=False)
    match_case: bool = False
    is_regex: bool = False
    server: str = ""
    domain: str = ""
    path: str = ""
    spelling: str = ""
    scheme: str = ""

    def matches(self, address: str) -> bool:
        return self.expression.search(address if self.is_regex else unquote(address)) is not None

    def covers(self, origin: str) -> bool:
        """Whether the pattern matches every address of the host."""
        sees_the_end = re.search(r"\$|\\[zB]", self.text)
        return not sees_the_end and self.matches(f"{origin}/")

    def names(self, server: str) -> bool:
        """Whether the pattern names this server or its domain outright, without a wildcard."""
        if self.domain:
            return f".{name_of(server)}".endswith(f".{self.domain}")
        return self.server in (server, name_of(server))


def parse_pattern(text: str, match_case: bool = False) -> Pattern:
    text = text.strip()
    kind, colon, rest = text.partition(":")
    if not text or (colon and kind.lower() in ("regex", "domain") and not rest.strip()):
        raise PatternError("The pattern is empty.")
    if colon and kind.lower() == "regex":
        expression, spelling = _compile(rest.strip(), match_case), f"regex:{rest.strip()}"
        return Pattern(text, expression, match_case, is_regex=True, spelling=spelling)
    if colon and kind.lower() == "domain":
        return _domain(text, rest.strip().lstrip("*."))
    return _prefix(text, match_case)


def parse_site(text: str) -> Pattern:
    """For quotas and host rules, which go by the server whatever its scheme is."""
    if (pattern := parse_pattern(text)).scheme:
        raise PatternError(
            f"“{pattern.text}” does not start with a server. Leave out {pattern.scheme}://"
        )
    return pattern


def regex_advice(text: str) -> str:
    """Advice if the text looks like a regular expression that lacks its `regex:`, or ""."""
    if not _MEANT_AS_REGEX.search(text):
        return ""
    # Nutch puts + or - before a regular expression, and Yioop puts slashes around it. Here it is
    # matched against the whole address, so a leading ^/ must skip the server.
    bare = text[1:-1] if text[0] == text[-1] == "/" else text.lstrip("+-")
    whole = re.sub(r"^\^/", "^[a-z]+://[^/]*/", bare)
    return f"“{text}” is read as plain text. For a regular expression, write regex:{whole}"


def _domain(text: str, name: str) -> Pattern:
    domain = _server(name)
    if not domain or "/" in name or domain != name_of(domain):
        raise PatternError(f"“{name}” is not a domain. Write it like domain:example.com.")
    expression = rf"^[^:/]+://(?:[^/]*\.)?{re2.escape(domain)}(?::\d+)?/"
    compiled = _compile(expression, match_case=False)
    return Pattern(text, compiled, domain=domain, spelling=f"domain:{domain}")


def _prefix(text: str, match_case: bool) -> Pattern:
    scheme = _SCHEME.match(text)
    body = text[scheme.end() :] if scheme else text
    end = "$" if body.endswith("$") else ""
    body = re.sub(r"^([^/*?#]+)\?", r"\1/?", body)
    before = re.match(r"[^/#]+(?=#[/!])", body)
    if before and ("*" not in before[0] or _SUBDOMAINS.fullmatch(before[0])):
        body = f"{before[0]}/{body[before.end() :]}"  # a route straight after a server
    host, slash, path = body.removesuffix("$").partition("/")
    tail = _wildcards(unquote(slash + path)) + end
    server = domain = ""
    if not host:
        head = "[^/]*"
    elif _SUBDOMAINS.fullmatch(host) and (slash or not end) and (under := _server(host[2:])):
        domain, host = name_of(under), f"*.{under}"
        head = rf"[^/]*\.{re2.escape(under)}(?::\d+)?"
        tail = tail if slash else "/"
    elif "*" in host:
        head = _wildcards(unquote(host))
    elif server := _server(scheme[0] + host if scheme and is_web(text.lower()) else host):
        head = re2.escape(server) + (r"(?::\d+)?" if server == name_of(server) else "")
        tail = tail if slash else f"/{end}"
    else:
        raise PatternError(
            regex_advice(text)
            or f"“{text}” does not start with a server, a / or a *. "
            f"To match it anywhere in an address, write *{text}"
        )
    only = scheme[0].lower()[:-3] if scheme and not _ANY_SCHEME.match(text) else ""
    expression = _compile(rf"^{re2.escape(only) or '[^:/]+'}://(?:www\.)?{head}{tail}", match_case)
    path = slash + path if end else (slash + path).rstrip("*")
    spelling = (server or host) + ("" if server and path == "/" else path) + end
    spelling = spelling if match_case else spelling.lower()
    return Pattern(text, expression, match_case, False, server, domain, path, spelling, only)


def _server(text: str) -> str:
    try:
        return server_of(typed_address(text)).removesuffix(".")
    except AddressError:
        return ""


def _wildcards(text: str) -> str:
    return ".*".join(re2.escape(part) for part in text.split("*"))


class PatternSet:
    """Many patterns that ignore case, matched against an address in one pass."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._sets: list[tuple[Any, list[int], bool]] = []
        for is_regex in (False, True):
            numbers = [n for n, pattern in enumerate(patterns) if pattern.is_regex == is_regex]
            while numbers:
                some, numbers = numbers[:_SET_SIZE], numbers[_SET_SIZE:]
                self._add(patterns, some, is_regex)

    def _add(self, patterns: Sequence[Pattern], numbers: list[int], is_regex: bool) -> None:
        options = _options(match_case=False)
        options.max_mem *= 8
        group = re2.Set.SearchSet(options)
        for number in numbers:
            group.Add(patterns[number].expression.pattern)
        try:
            group.Compile()
            self._sets.append((group, numbers, is_regex))
        except re2.error:  # together they need too much memory
            if not (half := len(numbers) // 2):
                raise
            self._add(patterns, numbers[:half], is_regex)
            self._add(patterns, numbers[half:], is_regex)

    def matching(self, address: str) -> list[int]:
        """The positions of the patterns that match."""
        return [
            numbers[found]
            for group, numbers, is_regex in self._sets
            for found in group.Match(address if is_regex else unquote(address)) or ()
        ]


def _options(match_case: bool) -> Any:
    options = re2.Options()
    options.case_sensitive = match_case
    options.dot_nl = True
    options.log_errors = False
    return options


def _compile(expression: str, match_case: bool) -> Any:
    try:
        return re2.compile(expression, _options(match_case))
    except re2.error as error:
        cause = error.args[0]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
        hint = ""
        if re.search(r"\(\?<?[=!]|\\[1-9]", expression):
            hint = " Look-around and back-references are not supported; use two rules instead."
        raise PatternError(f"The regular expression is not valid: {cause}.{hint}") from None
