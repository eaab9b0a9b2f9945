"""From a page's tree to its measured blocks.

Only elements that lay out the page are opened. The parser measures the rest, such as a paragraph
or a table of data, in one call each.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from selectolax.lexbor import LexborNode

from jobs.extract.html_text import INLINE
from jobs.extract.pages import markup_words
from jobs.extract.pages.markup_words import MarkupWords
from jobs.extract.pages.tree import Enclosing, ancestors, attribute, empty
from jobs.policy.pages.blocks import (
    Headline,
    PageBlock,
    Purpose,
    children_of,
    size_of,
    with_ancestors,
)
from jobs.policy.pages.layout import LONG_TEXT
from jobs.policy.pages.purposes import (
    is_cookie_notice,
    is_permalink,
    is_sites_name,
    may_be_cookie_notice,
    purpose_of,
    speaks_of_cookies,
)

_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_LANDMARK_TAGS = (
    "div section article main aside nav header footer form dialog search center table th dl "
    "h1 h2 h3 h4 input button"
)
_LANDMARKS = markup_words.by_tag(_LANDMARK_TAGS.split()) | {"role": "[role]", "<a": "a[href]"}
_TABLE_PARTS = frozenset(("tbody", "tr", "td"))
_INLINE = frozenset(INLINE.split(",")) | {"br", "img"}
# Their classes and ids tell what they say, not what they are for.
_NEVER_NAMED = frozenset(("body", "pre", "code", "dt", "dd", "dl", *_HEADINGS))
_PERMALINK = re.compile(r"\s*(?:[¶#§🔗⚓\u200b\ufe0f\ue000-\uf8ff]{1,2}|(?i:permalink))\s*")
_HIDDEN = re.compile(r"(?i)display\s*:\s*none")
_WORD = re.compile(r"[^\W_]+")
_HOME = re.compile(r"(?:(?:https?:)?//[^/]*)?/(?:index\.\w+)?")
_DETAIL_LINK = re.compile(
    r"(?i)mailto:[^?]|tel:|[^?#]*\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|csv|zip|epub)(?:$|[?#])"
)
_DETAILS = frozenset(("table", "dl", "pre", "address"))
_TOGGLED = ("tab", "pill", "collapse")
_PRICE = re.compile(r"\d[.,]\d\d\b|[€$£¥] ?\d|\d ?[€円元]")
_TELLING_ATTRIBUTES = frozenset(("id", "hidden", "style", "aria-modal"))
_BY_LEVEL = {"h1": Headline.FIRST_LEVEL, "h2": Headline.SECOND_LEVEL, "h3": Headline.NO}
_SENTENCE, _FEW_WORDS = 60, 20
_LONGEST_NAMES = _LONGEST_TITLE = 300
_LONGEST_SIGN = 30
_DIALOG = "dialog"
_DEEPEST_NOTICE, _LONGEST_UNNAMED_NOTICE = 4, 600


class MeasuredPage:
    """`blocks[n]` stands for `nodes[n]`. Permalink signs, such as ¶, are taken out on the way."""

    def __init__(self, body: LexborNode, title: str, words: MarkupWords) -> None:
        self._has_panels = "-toggle=" in words or "tablist" in words
        self.blocks: list[PageBlock] = []
        self.nodes: list[LexborNode] = []
        self._title = f" {_plain(title[:1000])} "
        self._leading_away: set[PageBlock] = set()
        self._links: set[PageBlock] = set()
        self._notices: dict[PageBlock, str] = {}
        by_tag: dict[str | None, list[LexborNode]] = defaultdict(list)
        landmarks = words.selector(_LANDMARKS)
        for node in body.css(landmarks) if landmarks else ():
            by_tag[node.tag].append(node)
        links = by_tag.pop("a", [])
        controls = by_tag.pop("input", []) + by_tag.pop("button", [])
        enclosing = Enclosing(self._walk(body, _opened(by_tag) | {body.mem_id}))
        by_block: dict[PageBlock | None, list[LexborNode]] = defaultdict(list)
        for link in links:
            by_block[enclosing.of(link)].append(link)
        for block, its_links in by_block.items():
            if block:
                self._count_links(block, its_links)
        for control in controls:
            if attribute(control, "type") != "hidden" and (block := enclosing.of(control)):
                block.controls += 1
        self._add_up()
        self._check_names()

    def _walk(self, body: LexborNode, opened: set[int]) -> dict[int, PageBlock]:
        """Returns the blocks by their nodes' `mem_id`."""
        blocks, nodes, by_mem_id = self.blocks, self.nodes, {}
        stack: list[tuple[Iterator[LexborNode], PageBlock | None]] = [(iter([body]), None)]
        while stack:
            children, parent = stack[-1]
            for node in children:
                tag, index, key = node.tag or "", len(blocks), node.mem_id
                by_mem_id[key] = block = PageBlock(index, index, parent, tag)
                blocks.append(block)
                nodes.append(node)
                if tag not in _NEVER_NAMED and ((attributes := node.attributes) or tag != "p"):
                    self._name(block, attributes)
                is_opened = key in opened and not block.classes.startswith("highlight-")
                if is_opened or tag in _TABLE_PARTS:
                    stack.append((iter(_open(node, block, opened)), block))
                    break
                if tag in _HEADINGS:
                    block.text = text = _heading_text(node)
                    if size := size_of(text):
                        block.size, block.headings = size, 1
                        block.headline = self._as_headline(node, tag, text)
                else:
                    block.text = text = node.text()
                    block.size = size_of(text)
                    if tag in _DETAILS:
                        block.details += 1
            else:
                stack.pop()
        return by_mem_id

    def _name(self, block: PageBlock, attributes: dict[str, str | None]) -> None:
        tag, role = block.tag, attributes.get("role") or ""
        block.classes, block.purpose, notice = _by_class(tag, role, attributes.get("class"))
        if not _TELLING_ATTRIBUTES.isdisjoint(attributes):
            # A section's id is made from its heading.
            if (key := attributes.get("id")) and tag != "section" and "sect" not in block.classes:
                block.purpose = max(block.purpose, purpose_of(tag, role, key[:_LONGEST_NAMES]))
                notice = _as_notice(tag, role, f"{block.classes} {key[:_LONGEST_NAMES]}")
            if "hidden" in attributes or _HIDDEN.search(attributes.get("style") or ""):
                block.is_hidden = True
                if block.purpose == Purpose.MAIN:
                    block.purpose = Purpose.UNKNOWN
            if "aria-modal" in attributes:
                notice = _DIALOG
        if block.purpose and block.purpose == Purpose.PANEL:
            block.details = 1
        if notice:
            self._notices[block] = notice

    def _as_headline(self, heading: LexborNode, tag: str, text: str) -> Headline:
        if tag not in _BY_LEVEL:
            return Headline.NO
        if tag == "h1" and (parent := heading.parent):
            names = [attribute(n, name) for n in (heading, parent) for name in ("class", "id")]
            if parent.tag not in ("body", "section") and is_sites_name(" ".join(names)):
                return Headline.NO
        return Headline.IN_TITLE if self._is_in_title(text) else _BY_LEVEL[tag]

    def _is_in_title(self, text: str) -> bool:
        return len(words := _plain(text[:_LONGEST_TITLE])) > 3 and f" {words} " in self._title

    def _repeats_title(self, block: PageBlock) -> bool:
        """Whether it is the headline, though it is no heading."""
        if block.links or block.headings or block.size > _LONGEST_TITLE:
            return False
        text = self.nodes[block.index].text()
        return self._is_in_title(text) and not is_sites_name(block.classes)

    def _count_links(self, block: PageBlock, links: list[LexborNode]) -> None:
        texts, address = [], ""
        for link in links:
            address, text = link.attrs.get("href") or "", link.text() if block.tag != "a" else ""
            if ".html" not in address and address[:1] != "#" and _DETAIL_LINK.match(address):
                block.details += 1
            elif "#" not in address:
                texts.append(text)
            elif len(text) < _LONGEST_SIGN and _PERMALINK.fullmatch(text):
                empty(link)
            elif self._has_panels and _opens_a_panel(link):
                block.details += 1
            elif not block.headings:  # a heading's link opens its panel, or marks its post
                texts.append(text)
        if not texts:
            return
        if block.tag == "a":
            self._links.add(block)
        else:
            block.links, block.linked = len(texts), size_of("".join(texts))
        if block.headings or (block.tag == "a" and "#" not in address):
            self._leading_away.add(block)
            if _HOME.fullmatch(address):
                block.headline = Headline.NO

    def _add_up(self) -> None:
        """Adds each block to its parent. Until then, a block's figures are of its own lines."""
        for block in self.blocks:
            own = block.size - block.linked
            if own >= _SENTENCE and own > block.linked and not block.headings:
                block.prose = own
        for block in reversed(self.blocks):
            if block.tag == "a" and block in self._links:
                block.links, block.linked, block.prose = 1, block.size, 0
            if block.headings and block in self._leading_away and block.linked * 1.2 > block.size:
                block.title_link = block.linked
            if parent := block.parent:
                if block.end > parent.end:
                    parent.end = block.end
                parent.size += block.size
                parent.prose += block.prose
                parent.controls += block.controls
                parent.headings += block.headings
                parent.details += block.details
                if block.links:
                    parent.links += block.links
                    parent.linked += block.linked
                    parent.title_link = max(parent.title_link, block.title_link)

    def _check_names(self) -> None:
        """Settles what a name alone cannot. A wrapper may be named for one of its parts."""
        named = [block for block in self.blocks if block.purpose or "title" in block.classes]
        mains = [block for block in named if block.purpose == Purpose.MAIN]
        headed = with_ancestors([*mains, *[block for block in self.blocks if block.tag == "h1"]])
        menus_end, lists_dishes = -1, False
        for block in named:
            if block.purpose == Purpose.NEVER_CONTENT:
                is_a_section = block.headings and block.is_inert
                if block in headed or is_a_section or block.prose > 2 * _SENTENCE + block.linked:
                    block.purpose = Purpose.UNKNOWN
            elif block.purpose == Purpose.MENU:
                if block.index > menus_end:
                    menus_end, lists_dishes = block.end, self._has_prices(block)
                if lists_dishes:
                    block.purpose = Purpose.UNKNOWN
            elif block.purpose == Purpose.NAVIGATION and block.details and not block.links:
                block.purpose = Purpose.UNKNOWN  # the labels of tabs, or a list of downloads
            elif "title" in block.classes and self._repeats_title(block):
                block.headline = Headline.IN_TITLE
        body = self.blocks[0]
        for block in children_of(body, self.blocks):
            is_small = block.size < min(_LONGEST_UNNAMED_NOTICE, body.size - _FEW_WORDS)
            if is_small and block.controls and block.headings < 2:
                self._notices.setdefault(block, "")
        self._find_cookie_notices(headed)

    def _has_prices(self, block: PageBlock) -> bool:
        is_all_links = block.linked > 0.9 * block.size
        return not is_all_links and _PRICE.search(self.nodes[block.index].text()) is not None

    def _find_cookie_notices(self, headed: set[PageBlock]) -> None:
        nesting: dict[PageBlock | None, int] = {None: 0}
        for block in self.blocks if self._notices else ():
            nesting[block] = nesting[block.parent] + (block in self._notices)
        for block, names in self._notices.items():
            is_dialog = names == _DIALOG
            has_table = block.details > 0 and block.is_inert
            is_policy = not block.controls and (
                has_table or block.prose > LONG_TEXT or speaks_of_cookies(self._title)
            )
            is_content = not is_dialog and (is_policy or block in headed)
            if nesting[block] <= _DEEPEST_NOTICE and not is_content:
                text = self.nodes[block.index].text(separator=" ")
                if is_cookie_notice(names, text, is_dialog, block.controls > 0):
                    block.purpose = Purpose.NEVER_CONTENT


@lru_cache(maxsize=1024)
def _by_class(tag: str, role: str, classes: str | None) -> tuple[str, Purpose, str]:
    """An element's classes as they are kept, its purpose, and `_as_notice`."""
    names = (classes or "").strip()[:_LONGEST_NAMES]
    return names, purpose_of(tag, role, names), _as_notice(tag, role, names)


def _as_notice(tag: str, role: str, names: str) -> str:
    """What suggests that an element is a notice about cookies, or ""."""
    if "dialog" in role or tag == "dialog":
        return _DIALOG
    return names if names and may_be_cookie_notice(names) else ""


def _opened(by_tag: dict[str | None, list[LexborNode]]) -> set[int]:
    """The elements whose children are measured one by one."""
    header_cells = by_tag.pop("th", [])
    definitions = by_tag.pop("dl", [])
    headings = [node for tag in _HEADINGS for node in by_tag.pop(tag, [])]
    containers = [node for nodes in by_tag.values() for node in nodes]
    opened = {node.mem_id for node in containers} | ancestors(containers + headings)
    tables = by_tag.get("table", [])
    of_data = {node.mem_id for node in tables} & ancestors(header_cells) - ancestors(tables)
    if whole := of_data | {node.mem_id for node in definitions}:
        opened -= whole - ancestors(node for node in headings if node.tag in ("h1", "h2"))
    return opened - {node.mem_id for node in headings}


def _open(node: LexborNode, block: PageBlock, opened: set[int]) -> list[LexborNode]:
    """Measures the element's own lines, and returns the children that are blocks."""
    children, pieces = [], []
    for child in node.iter(include_text=True, skip_empty=True):
        if child.is_element_node:
            children.append(child)
        else:
            pieces.append(child.text_content or "")
    if pieces:
        block.size = size_of("".join(pieces))
    if block.size > _FEW_WORDS:
        inline = {c.mem_id: c for c in children if c.tag in _INLINE and c.mem_id not in opened}
        block.size += size_of("".join(child.text() for child in inline.values()))
        return [child for child in children if child.mem_id not in inline]
    return children


def _opens_a_panel(link: LexborNode) -> bool:
    given = link.attributes
    return any(given.get(name) in _TOGGLED for name in ("role", "data-toggle", "data-bs-toggle"))


def _heading_text(heading: LexborNode) -> str:
    """Its words. What stands beside them, such as "[edit]" or "Link to this", is emptied."""
    text = heading.text()
    for child in heading.iter():
        names = attribute(child, "class")
        is_beside = purpose_of("span", "", names) == Purpose.NEVER_CONTENT or (
            child.tag == "a" and is_permalink(names) and "#" in attribute(child, "href")
        )
        if is_beside and (rest := text.replace(child.text(), "", 1)).strip(" \n\t.0123456789"):
            empty(child)
            return rest
    return text


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))
