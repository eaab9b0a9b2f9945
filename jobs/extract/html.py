"""A web page's main text, properties, links and robots tags."""

import re

from selectolax.lexbor import LexborHTMLParser

from jobs.extract import crawled
from jobs.extract.applications import recognise
from jobs.extract.html_text import write_html
from jobs.extract.pages.appearance import write_out_appearance
from jobs.extract.pages.link_texts import link_texts
from jobs.extract.pages.main_content import main_content
from jobs.extract.pages.markup_words import MarkupWords
from jobs.extract.pages.scripts import has_empty_mount_point, scripts_of, with_its_gaps
from jobs.extract.pages.tree import attribute
from jobs.extract.pages.unseen_text import remove_unseen, unfold_templates
from jobs.extract.text_writer import TextWriter
from jobs.policy.addresses.urls import (
    resolve,
    resolve_all,
    resolve_route,
    route_of,
    with_query_in,
    without_route,
)
from jobs.policy.common.decoding import Decoded
from jobs.policy.common.text import one_line
from jobs.policy.content.results import ExtractOptions, Obstacle, Page
from jobs.policy.logins.login_pages import is_login_page, is_logout_text
from jobs.policy.politeness.robots import directives
from jobs.policy.rendering.shells import may_be_a_notice, says_to_wait

_LINKS = {"<a": "a[href]", "<area": "area[href]"}
_LINKS["<link"] = "link[rel~=next i][href],link[rel~=prev i][href]"
_REFRESH = re.compile(r"""\s*([0-9.]+)\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)
_CLOSING_TAG = re.compile(r"</(?:body|html)\b", re.IGNORECASE)
_HALF_A_TAG = re.compile(r"</?[a-zA-Z][^<>]*\Z")
_MAY_BE_A_ROUTE = re.compile(r"#\s*[/!]")
_ENDING = 1000
_SHORT = 400


def extract_html(
    decoded: Decoded, address: str, header_tags: set[str], reading: ExtractOptions
) -> Page:
    encoding, markup = decoded
    tree = LexborHTMLParser(markup)
    words = MarkupWords(markup)
    if "<template" in words:
        unfold_templates(tree)
    base = address
    if "<base" in words and (node := tree.css_first("base[href]")):
        base = resolve(address, attribute(node, "href")) or address
    meta = _meta(tree)
    tags = header_tags
    if reading.obey_tags:
        tags = tags | directives(
            meta.get("robots", []) + meta.get(reading.token, []), reading.token
        )

    found = crawled.of_html(tree, words, meta, reading.property_selectors)
    page = Page(noindex="noindex" in tags, crawled=crawled.gathered(found))
    if reading.recognises and reading.follows_links:
        page.sighting = recognise(tree, address, base)
    page.is_closed = _CLOSING_TAG.search(markup[-_ENDING:]) is not None
    page.is_damaged = not page.is_closed and _HALF_A_TAG.search(markup[-_ENDING:]) is not None
    page.scripts = scripts_of(tree, words, encoding)
    if reading.has_login:
        _disarm_logout_links(tree)
    references = _references(tree, words, reading.obey_tags)
    if "canonical" in words and (node := tree.css_first("link[rel~=canonical i][href]")):
        page.canonical = resolve(base, with_query_in(encoding, attribute(node, "href")))
    if "refresh" in words and (refresh := _refresh(tree)):
        at_once, reference = refresh
        places = [
            *_routes(base, [reference], reading).values(),
            resolve(base, with_query_in(encoding, reference)),
        ]
        page.refresh = places[0] if at_once else None
        references.append(reference)
    page.nofollow = "nofollow" in tags and any(references)
    followed: dict[str, str | None] = {}
    if "nofollow" not in tags:
        targets = dict.fromkeys([reference.partition("#")[0] for reference in references])
        routes = _routes(base, references, reading) if "#/" in words or "#!" in words else {}
        # Without scripts nothing could show its own routes. The browser removes those that it ran.
        if routes and not (page.scripts or tree.css_first("base[data-rendered]")):
            routes = {r: route for r, route in routes.items() if without_route(route) != address}
        sent = [with_query_in(encoding, target) for target in targets]
        followed = dict(zip(targets, resolve_all(base, sent), strict=True))
        followed |= routes
        links = [*followed.values(), page.canonical]
        page.links = [link for link in dict.fromkeys(links) if link]

    scripted = remove_unseen(tree, words)
    is_mounted = bool(page.scripts) and has_empty_mount_point(tree, words)
    page.whole_text = tree.text(separator=" ")
    if tree.body:
        write_out_appearance(tree.body, words)
    roots, passwords, page.note = main_content(tree, words, page.crawled, reading, scripted)
    anchors = [(a, a.text()) for root in roots for a in root.css("a[href]")]
    page.link_text = one_line(" ".join(text for _, text in anchors))
    if reading.follows_links and not page.noindex:
        page.link_texts = link_texts(anchors, followed, reading.obey_tags and "nofollow" in words)
        page.link_texts.pop(address, None)
    writer = TextWriter()
    for root in roots:
        write_html(writer, root, words)
    page.text, page.structure = writer.text, writer.structure
    page.scripts = page.scripts and with_its_gaps(page.scripts, page.text, is_mounted)
    is_short = len(page.text) < _SHORT
    if is_login_page(address, passwords, is_short, reading.has_login):
        page.obstacle = Obstacle.LOGIN_PAGE
    elif page.scripts and _is_a_shell(page, is_mounted, bool(references)):
        page.obstacle = Obstacle.NEEDS_JAVASCRIPT
    return page


def _meta(tree: LexborHTMLParser) -> dict[str, list[str]]:
    meta: dict[str, list[str]] = {}
    for node in tree.tags("meta"):
        if "content" in (given := node.attributes):
            name = given.get("name") or given.get("property") or ""
            meta.setdefault(name.strip().lower(), []).append(given["content"] or "")
    return meta


def _disarm_logout_links(tree: LexborHTMLParser) -> None:
    for node in tree.css("a[href]"):
        if is_logout_text(node.text() or attribute(node, "aria-label") or attribute(node, "title")):
            del node.attrs["href"]


def _references(tree: LexborHTMLParser, words: MarkupWords, obey_tags: bool) -> list[str]:
    links = words.selector(_LINKS)
    if links and obey_tags:
        links = f":is({links}):not([rel~=nofollow i])"
    found = [node.attrs.get("href") or "" for node in tree.css(links)] if links else []
    if "<frame" in words or "<iframe" in words:
        found += [attribute(node, "src") for node in tree.css("frame[src],iframe[src]")]
    return found


def _refresh(tree: LexborHTMLParser) -> tuple[bool, str] | None:
    """Whether a meta refresh leaves at once, which makes it a redirect, and where to."""
    node = tree.css_first("meta[http-equiv=refresh i]:not(noscript meta)")
    if node and (refresh := _REFRESH.match(attribute(node, "content"))):
        return not refresh[1].strip("0."), refresh[2]
    return None


def _routes(base: str, references: list[str], reading: ExtractOptions) -> dict[str, str]:
    """By reference."""
    if not reading.may_render:
        return {}
    found = ((r, resolve_route(base, r)) for r in references if _MAY_BE_A_ROUTE.search(r))
    return {reference: address for reference, address in found if address and route_of(address)}


def _is_a_shell(page: Page, has_mount_point: bool, has_links: bool) -> bool:
    """A page of links alone, such as a gallery or a frameset, is empty on purpose."""
    if not page.text:
        return has_mount_point or not has_links
    return says_to_wait(page.text) or (has_mount_point and may_be_a_notice(page.text))
