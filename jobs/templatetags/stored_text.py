"""Showing a document's text with its structure."""

from typing import Any, NamedTuple
from urllib.parse import quote

from django import template

from jobs.policy.content.markdown import markdown
from jobs.policy.content.structure import CELL_SEPARATOR, Section, blocks, sections

register = template.Library()

_MOST_CHARACTERS = 10_000
_MOST_SECTIONS = 300


class _ShownSection(NamedTuple):
    section: Section
    link: str


@register.inclusion_tag("parts/stored_text.html")
def stored_text(text: str, structure: str, web_address: str = "") -> dict[str, Any]:
    """The start of a text, as it reads and as Markdown, and the sections of all of it."""
    start, found = text[:_MOST_CHARACTERS], sections(text, structure)
    return {
        "blocks": [
            (block, [line.split(CELL_SEPARATOR) for line in block.lines])
            for block in blocks(start, structure)
        ],
        "markdown": markdown(start, structure),
        "sections": [_shown(section, web_address) for section in found[:_MOST_SECTIONS]],
        "section_count": len(found),
        "shown": len(start),
        "length": len(text),
    }


def _shown(section: Section, address: str) -> _ShownSection:
    anchor = quote(section["anchor"], safe="=")
    return _ShownSection(section, f"{address}#{anchor}" if address and anchor else "")
