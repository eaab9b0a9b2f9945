"""Telling a page that asks for a password from a page with a box for signing in beside it."""

from selectolax.lexbor import LexborNode

from jobs.extract.pages.tree import Enclosing, ancestors, remove
from jobs.policy.logins.login_pages import speaks_of_login

_AROUND = (
    "nav,footer,aside,header,"
    "[role=navigation],[role=banner],[role=contentinfo],[role=complementary]"
)
_MAIN = ":is(main,[role=main]):not([hidden])"
_CONTENT = "main,[role=main],article,[id*=content i],[class*=content i],[id*=main i]"
_ASIDE = "[id*=side i],[class*=side i],[id*=header i],[class*=header i],[id^=top i],[class^=top i]"
_FEWEST_CHARACTERS, _LONGEST_BOX = 20, 200
_MOST_TRIED = 20


def password_fields(root: LexborNode) -> list[LexborNode]:
    """Those in the page's `main` element or, without one, outside its header, footer and menus."""
    if not (fields := root.css("input[type=password i]")):
        return []
    around = Enclosing({node.mem_id: True for node in root.css(_AROUND)})
    if mains := [main for main in root.css(_MAIN)[:_MOST_TRIED] if main.text().strip()]:
        in_main = Enclosing({main.mem_id: True for main in mains})
        return [field for field in fields if in_main.of(field)]
    return [field for field in fields if not around.of(field)]


def remove_sign_in_box(root: LexborNode, fields: list[LexborNode], title: str) -> bool:
    """Removes the box with these fields, if content of another kind stands apart from it."""
    holding = ancestors(fields)
    around = Enclosing({node.mem_id: True for node in root.css(_AROUND)})
    headings = [heading for heading in root.css("h1,h2") if not around.of(heading)]
    regions = [*root.css(_CONTENT), *(heading.parent or root for heading in headings)]
    regions = [node for node in regions if node.mem_id not in holding and not around.of(node)]
    if regions:
        content = max(regions[:_MOST_TRIED], key=lambda region: len(_words(region)))
        shared, text = ancestors([content]), _words(content)
        boxes = [_highest_apart(field, shared) for field in fields[:_MOST_TRIED]]
    else:  # the content is not wrapped, so the box must be named as standing aside
        shared = ancestors(headings[:1])
        aside = {node.mem_id for node in root.css(_ASIDE)}
        boxes = [_highest_apart(field, shared) for field in fields[:_MOST_TRIED]]
        if not headings or any(box.mem_id not in aside for box in boxes):
            return False
        text = _words(root).replace(_words(boxes[0]), "", 1)
    if len(text) < _FEWEST_CHARACTERS or speaks_of_login(f"{title} {text}"):
        return False
    remove(box for box in boxes if len(_words(box)) < _LONGEST_BOX)
    return True


def _words(node: LexborNode) -> str:
    return " ".join(node.text(separator=" ").split())


def _highest_apart(node: LexborNode, shared: set[int]) -> LexborNode:
    while node.parent and node.parent.mem_id not in shared:
        node = node.parent
    return node
