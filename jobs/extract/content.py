"""From a response's bytes to a `Page`, whatever the file type."""

import contextlib
import json
import re
from urllib.parse import unquote

from ada_url import URL

from jobs.extract import crawled
from jobs.extract.containers import CONTAINER_TYPES
from jobs.extract.documents import RawFile, read_document
from jobs.extract.documents.document import ParsedFile, WhyNoText, by_name
from jobs.extract.html import extract_html
from jobs.extract.listings import read_listing
from jobs.extract.real_types import is_binary, real_type, stored_type
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import is_web, path_of, resolve
from jobs.policy.common.decoding import decode
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line
from jobs.policy.content.properties import managed
from jobs.policy.content.results import Absent, Answer, Content, ExtractOptions, Failed, Page
from jobs.policy.politeness.robots import directives
from jobs.policy.scope.file_types import (
    MAY_BE_LISTINGS,
    media_type,
    member_type,
    not_listed,
    too_large,
    unread_type,
)

_CANONICAL = re.compile(r"""<([^>]*)>[^,<]*;\s*rel=["']?canonical""", re.IGNORECASE)
_FILE_NAME = re.compile(r"""filename\*?=(?:utf-8''|")?([^";]+)""", re.IGNORECASE)
_OTHER_TYPE = WhyNoText("Files of its type are not read", is_damaged=False)
_LONGEST_TITLE = 1000
_LONGEST_URL = 2000  # PostgreSQL cannot index much more
_MOST_LEFT_OUT = 200_000

Extracted = Page | Absent | Failed


def extract(content: Content, reading: ExtractOptions, limits: Limits) -> Extracted:
    file_type = _file_type(content, reading)
    if file_type in MAY_BE_LISTINGS and reading.follows_links:
        listing = read_listing(content.body, content.address, content.content_type, limits)
        if isinstance(listing, Failed):
            return listing
        if listing:
            return Page(listing=listing, fingerprint=digest(repr(listing.entries)))
    if file_type not in reading.file_types:
        declared = one_line(media_type(content.content_type))[:100]
        skipped = file_type or declared
        return Absent(Answer.OTHER_TYPE, not_listed(skipped), file_type=skipped)
    headers = content.header("x-robots-tag")
    tags = directives(headers, reading.token) if reading.obey_tags else set()
    if isinstance(page := _read(content, file_type, tags, reading, limits), Failed):
        return page
    if not reading.follows_links:
        page.links, page.canonical, page.refresh = [], None, None
        page.crawled = crawled.gathered([("file:name", _name(content))]) | page.crawled
    elif not page.canonical and (canonical := _CANONICAL.search(", ".join(content.header("link")))):
        page.canonical = resolve(content.address, canonical[1])
        if page.canonical and "nofollow" not in tags:
            page.links.append(page.canonical)
    page.crawled |= crawled.gathered(crawled.of_headers(content.headers))
    page.crawled |= crawled.gathered((f"field:{name}", value) for name, value in content.fields)
    page.crawled["file:type"], page.is_exact = [file_type], content.is_exact
    page.properties, reasons = managed(page.crawled, reading.mappings)
    page.title = page.properties.pop("title", "")[:_LONGEST_TITLE]
    facts: list[object] = [
        page.title,
        page.properties,
        *((s.key, s.name, s.pages) for s in page.scans),
    ]
    if content.url:
        page.url, reasons = _web_address(content.url, reasons)
        facts.append(page.url)
    page.fingerprint = digest(json.dumps(facts, sort_keys=True) + page.structure + page.text)
    page.note = " ".join([page.note, *reasons]).strip()
    _limit_links(page, limits)
    return page


def _web_address(url: str, reasons: list[str]) -> tuple[str | None, list[str]]:
    """It becomes a link in search results, so `javascript:` and its like are left out."""
    with contextlib.suppress(ValueError):
        parsed = URL(url)
        parsed.username = parsed.password = ""
        if is_web(parsed.href) and len(parsed.href) <= _LONGEST_URL:
            return parsed.href, reasons
    told = f"no http:// or https:// address of up to {_LONGEST_URL:,} characters"
    return None, [*reasons, f"Its url is not used, since it is {told}."]


def _file_type(content: Content, reading: ExtractOptions) -> str:
    if content.unread_size is not None:
        return unread_type(content.file_type, reading.file_types)
    if content.is_exact:
        return content.file_type
    if reading.follows_links:
        name = _name(content)
        return real_type(content.file_type or member_type("", name), name, content.body)
    path = content.name or unquote(path_of(content.address))
    return stored_type(content.file_type, path, content.body)


def _parsed(
    content: Content, file_type: str, reading: ExtractOptions, limits: Limits
) -> ParsedFile | Failed:
    if content.why_unread:
        return by_name(WhyNoText(content.why_unread, is_damaged=False))
    if file_type == "other":
        return by_name(_OTHER_TYPE)
    if content.unread_size is not None:
        return by_name(WhyNoText(too_large(limits)))
    file = RawFile(content.body, limits, content.content_type)
    if file_type in CONTAINER_TYPES:
        # Imported here, so that a crawl of plain pages never loads its libraries.
        from jobs.extract.containers.sections import read_container

        return read_container(file_type, file, reading.file_types)
    return read_document(file_type, file)


def _read(
    content: Content, file_type: str, tags: set[str], reading: ExtractOptions, limits: Limits
) -> Page | Failed:
    if file_type in ("html", "txt") and is_binary(content.body, content.content_type):
        served_as = "HTML" if file_type == "html" else "text"
        return Failed(f"It is a binary file, though it was served as {served_as}.", final=True)
    if file_type == "html" and content.unread_size is None:
        decoded = decode(content.body, content.content_type, content.address)
        return extract_html(decoded, content.address, tags, reading)
    if isinstance(document := _parsed(content, file_type, reading, limits), Failed):
        return document
    found = [("file:name", _name(content))]
    found += [
        (f"file:{name}", value)
        for name, values in document.metadata.items()
        if document.text or name != "title"  # with nothing else to go by, it is found by its name
        for value in values
    ]
    return Page(
        text=document.text,
        structure=document.structure,
        crawled=crawled.gathered(found),
        noindex="noindex" in tags,
        is_damaged=document.is_damaged,
        note=document.note,
        scans=document.scans,
    )


def _name(content: Content) -> str:
    if content.name:
        return content.name
    given = _FILE_NAME.search(" ".join(content.header("content-disposition")))
    return unquote(given[1] if given else path_of(content.address).rpartition("/")[2])


def _limit_links(page: Page, limits: Limits) -> None:
    notes = [page.note]
    if page.refresh and len(page.refresh) > limits.address_length:
        page.refresh = None
    links = [link for link in page.links if len(link) <= limits.address_length]
    if too_long := len(page.links) - len(links):
        notes.append(
            f"Links left out for being longer than {limits.address_length:,} characters "
            f"({variable('address_length')}): {too_long:,}."
        )
    if len(links) > limits.links_per_page:
        page.links_left_out = links[limits.links_per_page :][:_MOST_LEFT_OUT]
        notes.append(
            f"Only the first {limits.links_per_page:,} of its {len(links):,} links are followed "
            f"({variable('links_per_page')})."
        )
    if too_long or page.links_left_out:
        page.links = links[: limits.links_per_page]
        page.link_texts = {a: page.link_texts[a] for a in page.links if a in page.link_texts}
    page.note = " ".join(filter(None, notes))
