"""The properties that a document offers, by the names that an administrator maps."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from jobs.extract.html_text import write_html
from jobs.extract.pages.markup_words import MarkupWords
from jobs.extract.pages.microdata import of_elements
from jobs.extract.pages.tree import remove
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.text import one_line
from jobs.policy.content.escapes import is_garbled, unescaped
from jobs.policy.content.file_titles import is_left_by_an_editor
from jobs.policy.content.properties import Crawled

Found = Iterator[tuple[str, str]]

PREFIXES = (
    *("html:", "meta:", "og:", "jsonld:", "microdata:", "feed:"),
    *("header:", "file:", "field:", "css:"),
)

_MOST_NAMES, _MOST_VALUES = 300, 100
_LONGEST_NAME, _LONGEST_VALUE = 100, 2000
_DEEPEST = 3
_MOST_HEADLINES = 5
_SECRET = re.compile(r"cookie|auth(?!or$)|token|[cx]srf|nonce|key(?!word)|secret|session")


def gathered(found: Iterable[tuple[str, str]]) -> Crawled:
    crawled: Crawled = {}
    for name, value in found:
        name = _plain_name(name[:_LONGEST_NAME])
        value = one_line(value[: 10 * _LONGEST_VALUE])[:_LONGEST_VALUE]
        if value and (name in crawled or len(crawled) < _MOST_NAMES):
            values = crawled.setdefault(name, [])
            if len(values) < _MOST_VALUES:
                values.append(value)
    return crawled


def of_headers(headers: Iterable[tuple[str, str]]) -> Found:
    return ((f"header:{name}", value) for name, value in headers if not _is_secret(name))


@lru_cache(maxsize=256)
def _is_secret(header: str) -> bool:
    return _SECRET.search(header) is not None


@lru_cache(maxsize=1024)
def _plain_name(name: str) -> str:
    return one_line(name).lower().replace(" ", "_").replace(",", "_")


def of_html(
    tree: LexborHTMLParser,
    words: MarkupWords,
    meta: dict[str, list[str]],
    selectors: Iterable[tuple[str, str]],
) -> Found:
    headlines = (_headline(heading, words) for heading in tree.tags("h1")[:_MOST_HEADLINES])
    headline = next(filter(None, headlines), "")
    if title := tree.css_first("title:not(svg title)"):
        text = unescaped(title.text()[:_LONGEST_VALUE])
        is_useless = is_garbled(text) or is_left_by_an_editor(text)
        if not (is_useless and headline and not is_garbled(headline)):
            yield "html:title", text
    yield "html:h1", headline
    if tree.root:
        yield "html:lang", tree.root.attrs.get("lang") or ""
    for name, selector in selectors:
        for node in tree.css(selector)[:_MOST_VALUES]:
            given = node.attrs.get("content") or node.attrs.get("datetime")
            yield f"css:{name}", given or node.text(separator=" ")
    for name, values in meta.items():
        if name and "csrf" not in name:
            for value in values:
                given = unescaped(value[:_LONGEST_VALUE]) if name.endswith("title") else value
                yield name if name.startswith("og:") else f"meta:{name}", given
    for node in (
        tree.css("script[type='application/ld+json' i]") if "application/ld" in words else ()
    ):
        try:
            yield from list(_of_json(json.loads(node.text(), strict=False), ()))
        except (ValueError, RecursionError):
            continue
    yield from of_elements(tree, words)


def _headline(heading: LexborNode, words: MarkupWords) -> str:
    copy, writer = heading.clone(), TextWriter()
    remove(link for link in copy.css("a[href*='#']") if len(link.text().strip()) == 1)
    write_html(writer, copy, words)
    return unescaped(writer.text[:_LONGEST_VALUE]).removesuffix("¶")


def _of_json(value: object, path: tuple[str, ...]) -> Found:
    if isinstance(value, list):
        for item in value:
            yield from _of_json(item, path)
    elif isinstance(value, dict) and len(path) < _DEEPEST:
        for key, item in value.items():
            if key != "@context":
                yield from _of_json(item, path if key in ("@graph", "@value") else (*path, key))
    elif path and isinstance(value, str | int | float):
        yield f"jsonld:{'.'.join(path)}", value if isinstance(value, str) else json.dumps(value)
