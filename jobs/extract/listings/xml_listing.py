"""XML sitemaps, RSS and Atom, read as a stream."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from lxml import etree

from jobs.extract.listings.entries import Entries
from jobs.extract.listings.xml_repair import OwnEntityError, repaired
from jobs.policy.addresses.urls import is_web, resolve
from jobs.policy.common.limits import Limits
from jobs.policy.common.text import one_line
from jobs.policy.content.listing import Listing, ListingKind
from jobs.policy.content.results import Failed

_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_ATOM = "http://www.w3.org/2005/Atom"
_DATE_NAMESPACES = (_ATOM, "http://purl.org/dc/elements/1.1/", "http://purl.org/dc/terms/")
_ALTERNATE = ("", "alternate", "http://www.iana.org/assignments/relation/alternate")
_UPDATED = ("updated", "modified")
_PUBLISHED = ("published", "pubdate", "issued", "date")


def read_xml(
    text: str, root: int, kind: ListingKind, address: str, limits: Limits
) -> Listing | Failed:
    """`root` is where the root element starts in the text."""
    what = "feed" if kind == ListingKind.FEED else "sitemap"
    reader = _Reader(kind, address, limits)
    # `repaired` leaves no DTD, so there are no entities but XML's own five.
    parser = etree.XMLParser(target=reader, encoding="utf-8", no_network=True)
    try:
        for part in repaired(text, root):
            parser.feed(part)
        parser.close()
    except etree.XMLSyntaxError as error:
        cause = one_line(error.msg)[:200]
        return Failed(f"The {what} is cut short or is not valid XML ({cause}).", final=True)
    except OwnEntityError as error:
        return Failed(
            f"The {what} uses an XML entity of its own ({str(error)[:40]}), and those are never "
            "resolved.",
            final=True,
        )
    return reader.listing()


@dataclass(slots=True)
class _Element:
    namespace: str
    name: str
    base: str
    attributes: Mapping[str, str]
    text_from: int
    # For each name, the text and base address of the first child that has any text.
    children: dict[str, tuple[str, str]] = field(default_factory=dict)

    def text_of(self, *names: str) -> str:
        for name in names:
            if name in self.children:
                return self.children[name][0]
        return ""


class _Reader:
    """A target for lxml's parser. It holds the open elements, never a tree."""

    def __init__(self, kind: ListingKind, address: str, limits: Limits) -> None:
        self._is_feed = kind == ListingKind.FEED
        self._item_names = ("item", "entry") if self._is_feed else ("url", "sitemap")
        self._entries = Entries(kind, limits)
        self._channel = _Element("", "", address, {}, 0)
        self._open = [self._channel]
        self._item: _Element | None = None
        self._text: list[str] = []
        self._misplaced = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        namespace, _, name = tag.lstrip("{").rpartition("}")
        parent = self._open[-1]
        base = parent.base
        if attributes and _BASE in attributes:
            base = resolve(base, attributes[_BASE]) or base
        element = _Element(namespace, name.lower(), base, attributes, len(self._text))
        if self._item is None:
            if element.name in self._item_names:
                self._item = element
            elif self._is_feed and element.name in ("channel", "feed"):
                self._channel = element
            elif not self._is_feed and element.name == "loc":
                self._misplaced = "a <loc> stands outside any <url>"
        elif parent is self._item and (namespace, element.name) == (parent.namespace, parent.name):
            self._misplaced = f"one <{parent.name}> stands inside another"
        self._open.append(element)

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, tag: str) -> None:
        element = self._open.pop()
        parent = self._open[-1]
        if element is self._item:
            self._add(element)
            self._item = None
        elif parent is self._item or parent is self._channel:
            name, text = _field(element, parent, "".join(self._text[element.text_from :]).strip())
            if text:
                parent.children.setdefault(name, (text, element.base))
        elif len(self._open) > 2:
            return  # markup inside a field, whose text belongs to that field
        del self._text[element.text_from :]

    def close(self) -> None:
        self._text.clear()

    def listing(self) -> Listing | Failed:
        if self._misplaced or len(self._open) > 1:
            cause = self._misplaced or "it is cut short"
            return Failed(f"Its entries cannot be told apart: {cause}.", final=True)
        listing = self._entries.listing(self._channel.text_of("title"))
        minutes = self._channel.text_of("ttl")
        if isinstance(listing, Listing) and re.fullmatch(r"[0-9]{1,7}", minutes):
            listing.ttl = timedelta(minutes=int(minutes)) or None
        return listing

    def _add(self, item: _Element) -> None:
        names = ("link", "alternate", "other format", "guid", "id") if self._is_feed else ("loc",)
        link, base = next((item.children[n] for n in names if n in item.children), ("", ""))
        if self._is_feed:
            self._entries.add(base, link, item.text_of(*_UPDATED), item.text_of(*_PUBLISHED))
        else:
            self._entries.add(base, link, item.text_of("lastmod"))


def _field(element: _Element, parent: _Element, text: str) -> tuple[str, str]:
    """What an element says about its parent. An extension's element says nothing."""
    name, attributes = element.name, element.attributes
    own = element.namespace in (parent.namespace, "")
    if name == "link" and "href" in attributes and (own or element.namespace == _ATOM):
        if attributes.get("rel", "").strip().lower() not in _ALTERNATE:
            return name, ""
        is_page = "html" in attributes.get("type", "html")
        return "alternate" if is_page else "other format", attributes["href"].strip()
    if name == "guid" and own:
        claim = {key.lower(): value.lower() for key, value in attributes.items()}.get("ispermalink")
        # RSS makes every guid a permalink by default, but many are mere numbers.
        absolute = is_web(text.lower())
        is_link = claim != "false" and (absolute or (claim == "true" and text.startswith("/")))
        return name, text if is_link else ""
    if name == "id" and own:
        return name, text if is_web(text.lower()) else ""
    is_date = element.namespace in _DATE_NAMESPACES and name in _UPDATED + _PUBLISHED
    return name, text if own or is_date else ""
