"""Start addresses as a form takes them: typed one a line, or uploaded as a list."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.html import format_html

from jobs.connectors.base import Connector
from jobs.policy.common.decoding import decode
from jobs.policy.imports.address_list import address_lines
from jobs.policy.imports.quota_list import ListError, numbered

_LARGEST_LIST_MB = 100

Lines = list[tuple[int, str]]
"""Each address with the number of its line."""


def addresses_field() -> forms.CharField:
    return forms.CharField(
        label="Start addresses",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 2, "spellcheck": "false", "autocapitalize": "off"}),
    )


def addresses_help(kind: type[Connector]) -> str:
    """As HTML."""
    example = format_html(", such as <code>{}</code>", kind.example) if kind.example else ""
    listings = " A sitemap or a feed works too." if kind.traits.follows_links else ""
    return format_html("One a line{}.{}", example, listings)


def typed_lines(text: str) -> Lines:
    return [(number, line) for number, line in numbered(text) if line.strip()]


def uploaded_lines(file: Any) -> Lines:
    """Raises ValidationError."""
    if file.size > _LARGEST_LIST_MB * 2**20:
        raise ValidationError(f"The file is larger than {_LARGEST_LIST_MB} MB.")
    if "\x00" in (text := decode(file.read()).text):
        raise ValidationError("That is not a text file. Save the list as text or CSV, in UTF-8.")
    try:
        return [(number, line) for number, line in address_lines(text) if line.strip()]
    except ListError as error:
        raise ValidationError(list(error.args)) from None
