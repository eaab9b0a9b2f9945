"""Making the tree hold what a reader sees: shadow trees, streamed parts, and no scripts."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from jobs.extract.pages.markup_words import MarkupWords, by_tag
from jobs.extract.pages.tree import attribute, outermost, remove

_TAGS = "script style template svg iframe noframes noembed title rt rp video audio noscript"
_NOT_TEXT = by_tag(_TAGS.split())
_DEEPEST_TEMPLATE = 20
_REACT_SEGMENT = re.compile(r"(.*)S:([0-9a-f]+)")
_NOTICE = re.compile(
    r"(?i)java\s?script|\bjs\b|scripting|(?:your|ihr|uw|votre) (?:web ?)?(?:browser|navigateur)"
    r"|(?:enabl|disabl|allow|support|turn)\w* (?:\w+ ){0,2}(?:scripts|frames)\b"
)
_LONGEST_NOTICE = 400
_FEWEST_CHARACTERS = 12
_MOST_COMPARED = 50


def unfold_templates(tree: LexborHTMLParser) -> None:
    """Puts in place what a browser would before it shows the page."""
    for _ in range(_DEEPEST_TEMPLATE):
        shown = [template for template in tree.tags("template") if _is_shown(template)]
        if not shown:
            break
        for template in shown:
            _unfold(template)
    _place_segments(tree)


def _is_shadow_root(template: LexborNode) -> bool:
    return "shadowrootmode" in template.attrs or "shadowroot" in template.attrs


def _is_shown(template: LexborNode) -> bool:
    """A streamed template is followed by a script that takes it by its id, to show it once."""
    if _is_shadow_root(template):
        return True
    script, key = template.next, attribute(template, "id")
    if not (key and script and script.tag == "script"):
        return False
    code = script.text()
    return re.search(rf"""\(["']{re.escape(key)}["']""", code) is not None and (
        "cloneNode" not in code and "importNode" not in code and "innerHTML" not in code
    )


def _unfold(template: LexborNode) -> None:
    host, is_shadow_root = template.parent, _is_shadow_root(template)
    light = [] if not (host and is_shadow_root) else list(host.iter(include_text=True))
    slots: dict[str, LexborNode] = {}
    content = template.template_fragments()[0]
    for child in list(content.iter(include_text=True)):
        template.insert_before(child, move=True)
        if light and (placed := template.prev) and placed.is_element_node:
            for slot in placed.css("slot"):
                slots.setdefault(attribute(slot, "name"), slot)
    filled = {}
    for child in light:
        name = attribute(child, "slot") if child.is_element_node else ""
        if child.mem_id != template.mem_id and not child.is_empty_text_node and name in slots:
            slots[name].insert_before(child, move=True)
            filled[name] = slots[name]
    remove([template, *filled.values()])


def _place_segments(tree: LexborHTMLParser) -> None:
    """React streams a part as a hidden element at the end, and marks its place with a template."""
    places = {attribute(template, "id"): template for template in tree.css("template[id*=':']")}
    for segment in tree.css("div[hidden][id*='S:']") if places else ():
        if found := _REACT_SEGMENT.fullmatch(attribute(segment, "id")):
            prefix, number = found.groups()
            place = places.pop(f"{prefix}B:{number}", None) or places.pop(
                f"{prefix}P:{number}", None
            )
            if place and not _holds(segment, place):
                if attribute(place, "id").startswith(f"{prefix}B:"):
                    remove(_fallback_after(place))
                del segment.attrs["hidden"]
                place.insert_before(segment, move=True)


def _holds(outer: LexborNode, node: LexborNode | None) -> bool:
    while node is not None and node.mem_id != outer.mem_id:
        node = node.parent
    return node is not None


def _fallback_after(place: LexborNode) -> list[LexborNode]:
    """What is shown while a part loads. Comments open and close it, and may be nested."""
    nodes: list[LexborNode] = []
    depth, node = 1, place.next
    while node is not None:
        mark = (node.comment_content or "") if node.is_comment_node else ""
        depth += mark.startswith("$") - (mark == "/$")
        if not depth:
            return nodes
        nodes.append(node)
        node = node.next
    return []


def remove_unseen(tree: LexborHTMLParser, words: MarkupWords) -> bool:
    """Removes what is no text to a reader. Returns whether there were scripts."""
    found = tree.css(selector) if (selector := words.selector(_NOT_TEXT)) else []
    has_scripts = any(node.tag == "script" for node in found)
    for node in outermost(node for node in found if node.tag != "noscript"):
        if node.tag == "svg" and "<text" in words:  # the labels of a chart
            for label in outermost(node.css("text")):
                node.insert_before(f" {label.text(separator=' ')} ")
        node.decompose(recursive=False)
    if tree.body and any(node.tag == "noscript" for node in found):
        _settle_fallbacks(tree.body, tree.tags("noscript"))
    return has_scripts


def _settle_fallbacks(body: LexborNode, fallbacks: list[LexborNode]) -> None:
    """Keeps each `noscript` that says something of its own, other than to turn JavaScript on."""
    texts = [(node, " ".join(node.text().split())) for node in outermost(fallbacks)]
    whole, unwanted, compared = "", [], 0
    for node, text in texts:
        is_notice = len(text) < _LONGEST_NOTICE and _NOTICE.search(text)
        if is_notice or len(text.encode(errors="replace")) < _FEWEST_CHARACTERS:
            unwanted.append(node)
        elif (compared := compared + 1) <= _MOST_COMPARED:
            whole = whole or " ".join(body.text().split())
            if whole.count(text) > sum(text in other for _, other in texts):
                unwanted.append(node)
    remove(unwanted)
