"""Nutch's settings as its users have them: -D options, `key=value` lines, or nutch-site.xml."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.sax.saxutils import unescape

from jobs.policy.politeness.host_rules import KEYS

EXPRESSIONS = {
    "generate.fetch.delay.expr": "delay_expression",
    "generate.max.count.expr": "count_expression",
}

_CLOSING = {"'": "'", '"': '"', "“": "”", "‘": "’"}
_OPTION = re.compile(
    r"""(?<!\S)(?P<before>["']?)[-–]D\s*(?P<after>["']?)(?P<key>[\w.-]+)[ \t]*=(?!=)[ \t]*"""
    r"|^[ \t]*(?P<plain>\w[\w-]*(?:\.[\w-]+)+)[ \t]*=(?!=)[ \t]*",
    re.MULTILINE,
)
_COMMAND = re.compile(r"""(?:[ \t]*+(?:-{0,2}[\w/.$"{}=:][\w/.$"{}=:-]*+|;))*+[ \t]*(?:#.*)?""")
_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+")
_SECRET = re.compile(r"(?i)pass|secret|token|key$")


class Pasted(NamedTuple):
    """The (key, value) settings in a pasted text.

    `rest` is whatever else the text holds, less a shell command that carried the settings.
    """

    settings: list[tuple[str, str]]
    rest: str = ""


def read_settings(text: str) -> Pasted:
    """Finds the settings in pasted text. Raises ValueError for an open quote or broken XML."""
    text = re.sub(r"\r\n?", "\n", text).replace("\ufeff", "")
    if "</name>" not in text:
        return _options(text)
    before, after = _options(text[: text.index("<")]), _options(text[text.rindex(">") + 1 :])
    settings = [*before.settings, *_properties(text), *after.settings]
    return Pasted(settings, f"{before.rest}\n{after.rest}".strip())


def table_line(key: str, value: str) -> str:
    """A setting as a line of a host rule's table.

    Only known keys and plain numbers keep their value, since any other may be a password.
    """
    is_of_use = key in KEYS or (_NUMBER.fullmatch(value) and not _SECRET.search(key))
    return f"{key} = {value}" if is_of_use else f"# {key} is not used"


def _properties(text: str) -> Iterator[tuple[str, str]]:
    """The settings in nutch-site.xml. People paste fragments, which an XML parser would refuse."""
    for part in re.sub(r"(?s)<!--.*?(?:-->|$)", "", text).split("</property>"):
        names = re.findall(r"<name>\s*([\w.-]+)\s*</name>", part)
        values = re.findall(r"(?s)<value\s*/>|<value>(.*?)(?:</value>|$)", part)
        if len(names) != len(values):
            raise ValueError("Each <property> needs one <name> and one <value>.")
        for name, value in zip(names, map(str.strip, values), strict=True):
            if literal := re.fullmatch(r"(?s)<!\[CDATA\[(.*)\]\]>", value):
                yield name, literal[1].strip()
            elif value:
                yield name, unescape(value, {"&quot;": '"', "&apos;": "'"})


def _options(text: str) -> Pasted:
    text = re.sub(r"(?m)^[ \t]*#.*-D.*", "", text)  # an option that is commented out
    text, at = re.sub(r"\\[ \t]*\n", " ", text), 0
    settings, rest = list[tuple[str, str]](), list[str]()
    while option := _OPTION.search(text, at):
        rest += _without_command(text[at : option.start()], follows_an_option=bool(settings))
        key = option["key"] or option["plain"]
        value, at = _value(text, option.end(), key, option["before"] or option["after"])
        settings.append((key, value.strip()))
    rest += _without_command(f"{text[at:]}\n", follows_an_option=bool(settings))
    return Pasted(settings, "\n".join(filter(str.strip, rest)))


def _without_command(between: str, follows_an_option: bool) -> list[str]:
    """The lines between two options, less the words of a command such as `bin/nutch generate`.

    Words count as a command only where they share a line with an option.
    """
    lines = between.split("\n")
    beside = {len(lines) - 1, *([0] if follows_an_option else [])}
    return [line for n, line in enumerate(lines) if not (n in beside and _COMMAND.fullmatch(line))]


def _value(text: str, start: int, key: str, quote: str | None) -> tuple[str, int]:
    """The value that begins at `start`, and the position after it.

    `quote` is the quotation mark that opened before the key, as in -D"key=value", if any did.
    """
    if not quote and text[start : start + 1] in _CLOSING:
        quote, start = text[start], start + 1
    if quote:
        if not (end := re.compile(rf"(?<!\\){_CLOSING[quote]}(?=[\s;]|$)").search(text, start)):
            raise ValueError(f"The quote around the value of {key[:60]} is not closed.")
        return re.sub(r"""'\\''|'"'"'""", "'", text[start : end.start()]), end.end()
    if key in EXPRESSIONS:
        end = _OPTION.search(text, start)
    else:
        end = re.compile(r"\n|\s+(?![\s\d])").search(text, start)
    stop = end.start() if end else len(text)
    return text[start:stop], stop
