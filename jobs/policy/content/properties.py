"""From the properties that a crawl finds to the typed ones that outputs get."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from jobs.policy.content.dates import read_date
from jobs.policy.content.typed_values import UnreadableValue, read_number

Crawled = dict[str, list[str]]
Properties = dict[str, Any]

_MOST_IN_A_LIST = 100
# What programs write where no date was set.
_UNSET_DATE = re.compile(r"0001-01-01|1970-01-01[T ]0[01]:00:00")
_BARE_NUMBER = re.compile(r"\d{10}|\d{13}")


class PropertyType(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    LIST = "list"


class PropertyMapping(NamedTuple):
    """`crawled`: names of crawled properties, in order of preference."""

    name: str
    type: str
    crawled: tuple[str, ...]


def _default(name: str, crawled: str, kind: PropertyType = PropertyType.TEXT) -> PropertyMapping:
    return PropertyMapping(name, kind.value, tuple(crawled.split()))


# No default uses the file system's date or Last-Modified. Otherwise merely touching a file would
# count as a change.
DEFAULT_MAPPINGS = (
    _default("title", "field:title html:title html:h1 og:title file:title file:name"),
    _default(
        "description",
        "field:description meta:description og:description file:description file:subject",
    ),
    _default("author", "field:author meta:author jsonld:author.name jsonld:author file:author"),
    _default(
        "date",
        "field:date meta:article:published_time jsonld:datepublished meta:date meta:dc.date "
        "microdata:datepublished meta:dcterms.issued meta:dc.date.issued meta:dcterms.date "
        "meta:dcterms.created meta:dc.date.created meta:pubdate meta:publishdate "
        "meta:citation_publication_date jsonld:datecreated microdata:datecreated feed:date "
        "html:published meta:article:modified_time jsonld:datemodified microdata:datemodified "
        "meta:dcterms.modified file:modified file:created",
        PropertyType.DATE,
    ),
    _default("language", "field:language html:lang file:language header:content-language"),
    _default("type", "file:type"),
)
BUILT_IN = {mapping.name: mapping for mapping in DEFAULT_MAPPINGS}


def with_defaults(own: Iterable[PropertyMapping]) -> tuple[PropertyMapping, ...]:
    return tuple((BUILT_IN | {mapping.name: mapping for mapping in own}).values())


def managed(crawled: Crawled, mappings: Sequence[PropertyMapping]) -> tuple[Properties, list[str]]:
    """The managed properties of a document, and the reasons why any were left empty.

    Each property takes the first crawled value that fits its type.
    """
    values, reasons = {}, []
    for name, kind, preferred in mappings:
        reason = ""
        for source in preferred:
            if found := crawled.get(source):
                if preferred == BUILT_IN["date"].crawled and _only_looks_dated(source, found[0]):
                    continue
                try:
                    values[name] = _typed(found, kind)
                    break
                except UnreadableValue as error:
                    reason = (
                        reason or f"The property “{name}” is left empty: “{found[0][:60]}” {error}."
                    )
        else:
            reasons += [reason] if reason else []
    return values, reasons


def _only_looks_dated(source: str, value: str) -> bool:
    """A long number may be an id. It counts seconds only under a name that says it is a time."""
    return bool(
        _UNSET_DATE.match(value) or (_BARE_NUMBER.fullmatch(value) and "time" not in source)
    )


def _typed(found: list[str], kind: str) -> object:
    if kind == PropertyType.LIST:
        items = re.split(r"[,;]", found[0]) if len(found) == 1 else found
        return list(dict.fromkeys(filter(None, map(str.strip, items))))[:_MOST_IN_A_LIST]
    if kind == PropertyType.DATE:
        return read_date(found[0]).iso
    return read_number(found[0]) if kind == PropertyType.NUMBER else found[0]


def named_selectors(text: str) -> tuple[tuple[str, str], ...]:
    """Reads one `name = selector` a line. Raises ValueError, which names the line."""
    pairs = []
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.fullmatch(r"\s*([\w-]+)\s*=\s*(\S.*?)\s*", line):
            pairs.append((found[1].lower(), found[2]))
        elif line.strip():
            raise ValueError(f"Line {number}: write a name and a selector, like price = .price")
    return tuple(pairs)
