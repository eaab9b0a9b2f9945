"""Reading a list of quotas in Yioop's format: each line is `site#N`, for N fetches an hour."""

import re
from collections.abc import Iterable

from jobs.policy.addresses.patterns import PatternError
from jobs.policy.common.text import one_line
from jobs.policy.politeness.quotas import MOST_PER_HOUR, Line, line_for

MOST_LINES = 100_000
LONGEST_SITE = 2000

_MOST_ERRORS = 10
_NUMBER = re.compile(r"\+?([0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\s+#.*)?")


class ListError(ValueError):
    """A list cannot be read. Each argument is a message that names the line at fault."""


def numbered(text: str, first: int = 1) -> list[tuple[int, str]]:
    """The lines of a text, each with the number that an editor shows for it."""
    return list(enumerate(re.split(r"\r\n?|\n", text), first))


def read_list(texts: Iterable[tuple[int, str]]) -> list[Line]:
    """The quotas in (line number, text) pairs, each site once. Raises ListError."""
    lines: dict[int, tuple[int, Line]] = {}
    errors = []
    for number, text in texts:
        text = text.replace("\ufeff", "").replace("\u200b", "").strip()
        if not text or text.startswith("#"):
            continue
        try:
            line = _read_line(text)
        except ValueError as error:
            errors.append(f"Line {number}: {error}")
        else:
            first, twin = lines.setdefault(line.key, (number, line))
            if twin.per_hour != line.per_hour:
                errors.append(
                    f"Line {number}: {line.site} {_allowance(line)} here, but {_allowance(twin)} "
                    f"on line {first}. Keep one of them."
                )
        if len(lines) > MOST_LINES:
            raise ListError(f"Line {number}: a list may hold {MOST_LINES:,} sites.")
        if len(errors) == _MOST_ERRORS:
            break
    if errors:
        raise ListError(*map(one_line, errors))
    return [line for _, line in lines.values()]


def read_site(site: str, per_hour: int | None) -> Line:
    """One site's quota. A `per_hour` of None disallows the site. Raises PatternError."""
    if len(site) > LONGEST_SITE:
        raise PatternError(f"The site is longer than {LONGEST_SITE:,} characters.")
    if "\ufffd" in site or not "".join(site.split()).isprintable():
        raise PatternError("The site holds unreadable characters. Save the list as UTF-8.")
    if "#" in site:
        raise PatternError("A site cannot hold a #, since addresses are fetched without that part.")
    if re.search(r"\s", re.sub(r"(?i)^(regex|domain):\s*", "", site)):
        raise PatternError(
            f"“{site[:80]}” holds a space. Give each site its own line, a quota as site#100, and a "
            "space in an address as %20."
        )
    return line_for(site, per_hour)


def _read_line(text: str) -> Line:
    site, has_quota, count = (part.strip() for part in text.partition("#"))
    if re.match(r"/.*\\.*/[a-z]*$", site):
        raise ValueError("Write a regular expression as regex:…, without slashes around it.")
    if not has_quota and re.search(r"/[,;][0-9]+$|＃", site):
        raise ValueError("Put a # before the number. Without one, the site would be disallowed.")
    if not has_quota:
        return read_site(site, None)
    if not (number := _NUMBER.fullmatch(count)):
        fault = "is negative" if re.fullmatch(r"[-−][0-9]+", count) else "is not a whole number"
        raise ValueError(
            f"“{count[:40]}” after the # {fault}. Give the fetches an hour, as in {site[:80]}#100, "
            "or leave out the # to disallow the site."
        )
    if (per_hour := int(number[1].replace(",", "").lstrip("0")[:12] or 0)) > MOST_PER_HOUR:
        raise ValueError(f"A quota may be {MOST_PER_HOUR:,} at most.")
    return read_site(site, per_hour)


def _allowance(line: Line) -> str:
    return "is disallowed" if line.per_hour is None else f"has a quota of {line.per_hour:,}"
