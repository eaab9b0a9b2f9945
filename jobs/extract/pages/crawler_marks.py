"""The parts of a page that its site marks as not to be indexed."""

import re

from selectolax.lexbor import LexborNode

from jobs.extract.pages.markup_words import MarkupWords
from jobs.extract.pages.tree import remove

# The comments that start and end such a part, as search engines have defined them.
_COMMENTS = {
    r"googleoff:\s*(?:index|all)": r"googleon:\s*(?:index|all)",
    "noindex": "/noindex|endnoindex",
    "htdig_noindex": "/htdig_noindex",
    "sphider_noindex": "/sphider_noindex",
    "udmcomment": "/udmcomment",
    "stopindex": "startindex",
    "zoomstop": "zoomrestart",
    r"(?:freefind )?begin ?no ?index": r"(?:freefind )?end ?no ?index",
}
_OFF = re.compile("|".join(_COMMENTS), re.IGNORECASE)
_ON = re.compile("|".join(_COMMENTS.values()), re.IGNORECASE)
# Each comment that starts a part has one of these.
_IN_COMMENTS = ("googleoff:", "noindex", "no index", "udmcomment", "stopindex", "zoomstop")
_ELEMENTS = {
    "noindex": "noindex,.noindex,.robots-noindex",
    ".robots-nocontent": ".robots-nocontent",
    "pagefind-ignore": "[data-pagefind-ignore]",
    "swiftype-index": "[data-swiftype-index=false]",
    "elastic-exclude": "[data-elastic-exclude]",
}


def remove_marked(roots: list[LexborNode], words: MarkupWords) -> None:
    """Removes what is marked inside the roots."""
    selector = words.selector(_ELEMENTS)
    has_comments = "<!--" in words and any(word in words for word in _IN_COMMENTS)
    for root in roots:
        if has_comments:
            remove(_between_comments(root))
        if selector:
            remove(node for node in root.css(selector) if node.mem_id != root.mem_id)


def _between_comments(root: LexborNode) -> list[LexborNode]:
    """The texts in marked parts. A part that never ends is a mistake, and would lose the page."""
    marked: list[LexborNode] = []
    part: list[LexborNode] | None = None
    for node in root.traverse(include_text=True):
        if node.is_comment_node:
            comment = (node.comment_content or "").strip()
            if part is None and _OFF.fullmatch(comment):
                part = []
            elif part is not None and _ON.fullmatch(comment):
                marked += part
                part = None
        elif part is not None and node.is_text_node:
            part.append(node)
    return marked
