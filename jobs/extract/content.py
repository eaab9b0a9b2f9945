"""From a response's bytes to a `Page`, whatever the file type."""

import json
import re
from urllib.parse import unquote

from jobs.extract import crawled
from jobs.extract.documents import RawFile, read_document, recognise
from jobs.extract.html import extract_html
from jobs.extract.listings import read_listing
from jobs.policy.addresses.identity import digest
from jobs.policy.addresses.urls import path_of, resolve
from jobs.policy.common.decoding import decode
from jobs.policy.common.limits import Limits, variable
from jobs.policy.common.text import one_line, paragraphs
from jobs.policy.content.properties import managed
from jobs.policy.content.results import Absent, Answer, Content, ExtractOptions, Failed, Page
from jobs.policy.content.scans import FoundScan
from jobs.policy.politeness.robots import directives
from jobs.policy.scope.file_types import MAY_BE_LISTINGS, TEXT_TYPES, media_type, not_listed

_SIGNATURES = (b"PK\x03\x04", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"\x1f\x8b\x08")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_CANONICAL = re.compile(r"""<([^>]*)>[^,<]*;\s*rel=["']?canonical""", re.IGNORECASE)
_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
_FILE_NAME = re.compile(r"""filename\*?=(?:utf-8''|")?([^";]+)""", re.IGNORECASE)
_HEAD_BYTES = 4096
_LONGEST_TITLE = 1000
_MOST_LEFT_OUT = 200_000

Extracted = Page | Absent | Failed


def extract(content: Content, reading: ExtractOptions, limits: Limits) -> Extracted:
    file_type = _real_type(content)
    if file_type in MAY_BE_LISTINGS and reading.follows_links:
        listing = read_listing(content.body, content.address, content.content_type, limits)
        if isinstance(listing, Failed):
            return listing
        if listing:
            return Page(listing=listing, fingerprint=digest(repr(listing.entries)))
    if file_type not in reading.file_types:
        declared = one_line(media_type(content.content_type))[:100]
        return Absent(Answer.OTHER_TYPE, not_listed(file_type or declared))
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
    page.crawled["file:type"] = [file_type]
    page.properties, reasons = managed(page.crawled, reading.mappings)
    page.title = page.properties.pop("title", "")[:_LONGEST_TITLE]
    facts = [page.title, page.properties, *((s.key, s.name, s.pages) for s in page.scans)]
    page.fingerprint = digest(json.dumps(facts, sort_keys=True) + page.structure + page.text)
    page.note = " ".join([page.note, *reasons]).strip()
    _limit_links(page, limits)
    return page


def _real_type(content: Content) -> str:
    declared, found = content.file_type, recognise(content.body)
    if found == "encrypted":
        return declared if declared in ("xlsx", "pptx") else "docx"
    if found:
        return found
    if declared not in TEXT_TYPES and _HTML.match(decode(content.body[:_HEAD_BYTES]).text):
        return "html"
    return declared


def _read(
    content: Content, file_type: str, tags: set[str], reading: ExtractOptions, limits: Limits
) -> Page | Failed:
    metadata: dict[str, list[str]] = {}
    scans: tuple[FoundScan, ...]
    if file_type in ("html", "txt"):
        text = decode(content.body, content.content_type, content.address).text
        if content.body.startswith(_SIGNATURES) or _is_binary(text):
            served_as = "HTML" if file_type == "html" else "text"
            return Failed(f"It is a binary file, though it was served as {served_as}.", final=True)
        if file_type == "html":
            return extract_html(text, content.address, tags, reading)
        text, note, is_damaged, structure, scans = paragraphs(text, "\n"), "", False, "", ()
    else:
        document = read_document(file_type, RawFile(content.body, limits, content.content_type))
        if isinstance(document, Failed):
            return document
        text, metadata, note, is_damaged, structure, scans = document
    found = [("file:name", _name(content))]
    found += [
        (f"file:{name}", value)
        for name, values in metadata.items()
        if text or name != "title"  # with nothing else to go by, it is found by its name
        for value in values
    ]
    return Page(
        text=text,
        structure=structure,
        crawled=crawled.gathered(found),
        noindex="noindex" in tags,
        is_damaged=is_damaged,
        note=note,
        scans=scans,
    )


def _name(content: Content) -> str:
    given = _FILE_NAME.search(" ".join(content.header("content-disposition")))
    return unquote(given[1] if given else path_of(content.address).rpartition("/")[2])


def _is_binary(text: str) -> bool:
    """Random bytes are one tenth control characters; a real page may hold a stray one."""
    sample = text[:1024]
    controls = len(_CONTROLS.findall(sample))
    return controls >= 8 and controls > len(sample) * 0.04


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
    page.links = links[: limits.links_per_page]
    page.note = " ".join(filter(None, notes))
