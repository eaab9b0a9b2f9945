"""Properties that a page's elements carry: microdata, and the date that it shows as its own."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from jobs.extract.pages.markup_words import MarkupWords
from jobs.extract.pages.tree import Enclosing, attribute

_MARKED = {
    "itemprop": "[itemprop]",
    "itemtype": "[itemtype]",
    "<time": "time",
    "published": "abbr.published",
    "property=": "[property*=date i][content]",
}
_PUBLISHED = re.compile(r"(?i)publish|entry-date|post-?date|dc:date|date ?created")
# What readers have added to the page has dates and authors of its own.
_OF_OTHERS = ("/Comment", "/UserComments", "/Review", "/Answer")
_DATES = ("datepublished", "datecreated", "datemodified")
_MOST_ELEMENTS, _MOST_NAMES = 2000, 3


def of_elements(tree: LexborHTMLParser, words: MarkupWords) -> Iterator[tuple[str, str]]:
    """A page that lists several posts has a date for each, and none of them is its own."""
    if not (selector := words.selector(_MARKED)):
        return
    marked = list({node.mem_id: node for node in tree.css(selector)[:_MOST_ELEMENTS]}.values())
    scopes = Enclosing({node.mem_id: node for node in marked if "itemtype" in node.attrs})
    shown, dates = [], []
    for node in marked:
        scope = scopes.of(node.parent)
        if scope and attribute(scope, "itemtype").endswith(_OF_OTHERS):
            continue
        if "itemtype" in node.attrs:
            yield "microdata:@type", attribute(node, "itemtype").rpartition("/")[2]
        elif names := attribute(node, "itemprop").lower().split()[:_MOST_NAMES]:
            for name in names:
                if name in _DATES:
                    dates.append((name, _value(node), scope))
                else:
                    yield f"microdata:{name}", _value(node)
        elif node.tag != "meta":
            shown.append(node)
    is_a_list = len({scope.mem_id for _, _, scope in dates if scope}) > 2
    yield from ((f"microdata:{name}", value) for name, value, _ in dates if not is_a_list)
    if len(published := {_value(node) for node in _published(tree, shown)}) == 1:
        yield "html:published", published.pop()


def _published(tree: LexborHTMLParser, shown: list[LexborNode]) -> list[LexborNode]:
    """Those that are marked as the date of publication, else those in an article's header."""
    if not shown:
        return []
    around = Enclosing({node.mem_id: True for node in tree.css("aside,nav")})
    shown = [node for node in shown if not around.of(node)]
    if marked := [
        node
        for node in shown
        if "pubdate" in node.attrs
        or _PUBLISHED.search(f"{attribute(node, 'class')} {attribute(node, 'property')}")
    ]:
        return marked
    headers, articles = (
        Enclosing({node.mem_id: node for node in tree.tags(tag)}) for tag in ("header", "article")
    )
    return [node for node in shown if articles.of(headers.of(node))]


def _value(node: LexborNode) -> str:
    """What is given for machines, else the words that stand directly in it or its only child."""
    for name in ("content", "datetime", "title") if node.tag == "abbr" else ("content", "datetime"):
        if given := attribute(node, name):
            return given
    if (own := node.text(deep=False)).strip():
        return own
    inner = [child for child in node.iter() if child.is_element_node]
    return attribute(inner[0], "datetime") or inner[0].text(deep=False) if len(inner) == 1 else ""
