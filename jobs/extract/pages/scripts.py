"""What a page's scripts may do to it, as far as the markup tells."""

import re

import re2
from selectolax.lexbor import LexborHTMLParser, LexborNode

from jobs.extract.pages.markup_words import MarkupWords, by_tag
from jobs.extract.pages.tree import attribute
from jobs.policy.addresses.identity import digest
from jobs.policy.rendering.shells import Scripts, has_a_part_that_waits, trails_off
from jobs.policy.rendering.trackers import is_tracker

_CODE = re.compile(r"(?i)\s*(?:|module|(?:text|application)/(?:x-)?(?:java|ecma|j)script.*)\s*")
# The things that a script in the page may do to add content. The usual snippet of a tracker only
# inserts a script, so that is told apart. RE2 reads long scripts many times as fast.
_ABILITIES = {
    "loads": re2.compile(
        rb"fetch\s*\(|XMLHttpRequest|ajax|getJSON|axios|WebSocket|Worker\b|\.(?:get|post|load)\("
    ),
    "writes": re2.compile(
        rb"\b(?:inner|outer)(?:HTML|Text)\b|textContent|nodeValue|insertAdjacent|document\.write"
        rb"|\.(?:html|text|append|prepend|before|after|replace[A-Z]\w*|render|mount|setHTML\w*)\("
        rb"|createTextNode|attachShadow|customElements|document\.title\s*="
    ),
    "inserts": re2.compile(rb"appendChild|insertBefore|\bimport\b|\beval\b|\bFunction\("),
    "leaves": re2.compile(
        rb"location(?:\.\w+)?\s*=[^=]|location\.(?:assign|replace|reload)|\.href\s*=[^=]"
    ),
}
_ADDRESS_IN_CODE = re.compile(r"""["'`]((?:https?:)?//[^"'`\s]{4,200})""")
_LONGEST_READ = 200_000
_VARYING = re.compile(r"[0-9a-f]{8,}|\d+")
_CONTAINERS = frozenset(("div", "main", "section", "article", "tbody", "ul", "ol", "table"))
_MOUNT_IDS = "root app __next __nuxt ___gatsby svelte q-app swagger-ui redoc redoc-container"
_MOUNT_POINTS = {f"#{name}": f"#{name}" for name in _MOUNT_IDS.split()}
_MOUNT_POINTS |= by_tag(("app-root", "redoc", "ion-app"))
_MOUNT_POINTS |= {name: f"[{name}]" for name in ("ng-view", "ui-view", "data-app")}


def scripts_of(tree: LexborHTMLParser, words: MarkupWords, encoding: str) -> Scripts | None:
    """None if the page has no script that a browser would run."""
    found = tree.tags("script") if "<script" in words else []
    running = [node for node in found if _CODE.fullmatch(attribute(node, "type"))]
    on_load = attribute(tree.body, "onload") if tree.body else ""
    if not (running or on_load):
        return None
    marks = _abilities(on_load)
    for node in running:
        if not (source := attribute(node, "src")):
            marks |= _abilities(node.text()[:_LONGEST_READ])
        elif not is_tracker(source):
            marks.add(_VARYING.sub("0", source.partition("?")[0].rpartition("/")[2]))
    named = tree.css("[id]") if marks else []
    empty = (node for node in named if node.tag in _CONTAINERS and not _holds_an_element(node))
    slots = {_VARYING.sub("0", attribute(node, "id")) for node in empty}
    sources = {attribute(node, "src") for node in running}
    return Scripts(_key(marks), _key(slots), bool(marks), encoding, _key(sources))


def with_its_gaps(scripts: Scripts, text: str, has_mount_point: bool) -> Scripts:
    """Adds what the page's main text tells. A line that says "Loading…" counts as a slot."""
    if not scripts.may_add:
        return scripts
    waits = has_a_part_that_waits(text)
    has_only_slots = not text and scripts.slots != _key(set())
    return scripts._replace(
        slots=~scripts.slots if waits else scripts.slots,
        has_a_gap=waits or has_mount_point or has_only_slots or trails_off(text),
    )


def has_empty_mount_point(tree: LexborHTMLParser, words: MarkupWords) -> bool:
    """Whether the page has the element into which a well-known framework puts its content."""
    found = tree.css(selector) if (selector := words.selector(_MOUNT_POINTS)) else []
    return not all(map(_holds_an_element, found))


def _holds_an_element(node: LexborNode) -> bool:
    return any(child.is_element_node for child in node.iter())


def _abilities(code: str) -> set[str]:
    encoded = code.encode(errors="replace")
    found = {name for name, pattern in _ABILITIES.items() if encoded and pattern.search(encoded)}
    is_a_snippet = found == {"inserts"} and any(map(is_tracker, _ADDRESS_IN_CODE.findall(code)))
    return set() if is_a_snippet else found


def _key(names: set[str]) -> int:
    return digest(" ".join(sorted(names)))
