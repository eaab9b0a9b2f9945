"""The setting `query`: one SELECT, which is always run as a subquery."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.fields import PLAIN, Text

_QUOTED = re.compile(
    r"""'[^']*'|\$(\w*)\$.*?\$\1\$|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL
)
_MYSQL_COMMENTS = re.compile(r";(?:\s*+#[^\n]*+)++\s*+\Z")
_INNERMOST = re.compile(r"\([^()]*\)")
_FROM = re.compile(r"(?i)(?<!distinct )\bfrom\s+(?:[\w\"`\[\]]+\.)*[\"`\[]?(\w{1,64})")
_READS = re.compile(r"(?i)[\s(]*(select|with|table|values)\b")
_EXAMPLE = "SELECT id, title, body AS text, updated_at AS changed_at\nFROM articles"


def _bare(query: str) -> str:
    """As long as the query, with comments blanked and quoted text reduced to word characters."""

    def bare(found: re.Match[str]) -> str:
        text = found[0]
        if text.startswith(("--", "/*")):
            return " " * len(text)
        return '"' + re.sub(r"\W", "_", text[1:-1]) + '"'

    return _QUOTED.sub(bare, query)


def without_ending(query: str) -> str:
    """Without the semicolon and the comments that may follow the statement."""
    return query[: len(_MYSQL_COMMENTS.sub("", _bare(query)).rstrip("; \t\n"))]


def table_of(query: str) -> str:
    """The first table that it reads. It keeps the addresses of two tables' rows apart."""
    outer, count = _bare(query), 1
    while count:
        outer, count = _INNERMOST.subn("<>", outer)
    found = _FROM.search(outer) or _FROM.search(_bare(query))
    return found[1].lower() if found else "rows"


class QueryField(Text):
    def __init__(self, label: str, help_text: str) -> None:
        widget = forms.Textarea({**PLAIN, "rows": 6, "class": "code", "placeholder": _EXAMPLE})
        super().__init__(label, help_text, max_length=50_000, widget=widget)

    def to_python(self, value: Any) -> str:
        query = re.sub(r"\r\n?", "\n", super().to_python(value) or "").strip("\ufeff\u200b").strip()
        # Text that is copied from a web page or a chat is often indented with no-break spaces.
        bare = _bare(query)
        return "".join(" " if b == "\xa0" else sign for sign, b in zip(query, bare, strict=True))

    def validate(self, value: Any) -> None:
        super().validate(value)
        bare = _bare(without_ending(value))
        if not _READS.match(bare):
            raise ValidationError("Give a query that begins with SELECT or WITH.")
        # Databases disagree on what a backslash does to a quote, so then the server decides.
        if ";" in bare and "\\" not in value:
            raise ValidationError("Give one statement. Nothing may follow its semicolon.")
