"""Telling a page that asks for a password from a page with a box for signing in beside it."""

from selectolax.lexbor import LexborNode

from jobs.extract.pages.tree import Holders, ancestors, remove
from jobs.policy.logins.login_pages import speaks_of_login

_AROUND = "nav,footer,aside,header,[role=navigation],[role=banner],[role=contentinfo],[role=complementary]"
_MAIN = ":is(main,[role=main]):not([hidden])"
_CONTENT = "main,[role=main],article,[id*=content i],[class*=content i],[id*=main i]"
_FEWEST_CHARACTERS = 20
_MOST_TRIED = 20


def password_fields(root: LexborNode) -> list[LexborNode]:
    """Those in the page's `main` element or, without one, outside its header, footer and menus."""
    if not (fields := root.css("input[type=password i]")):
        return []
    around = Holders({node.mem_id: True for node in root.css(_AROUND)})
    if mains := [main for main in root.css(_MAIN)[:_MOST_TRIED] if main.text().strip()]:
        in_main = Holders({main.mem_id: True for main in mains})
        return [field for field in fields if in_main.of(field)]
    return [field for field in fields if not around.of(field)]


def remove_sign_in_box(root: LexborNode, fields: list[LexborNode], title: str) -> bool:
    """Removes the box with these fields, if content of another kind stands apart from it."""
    holding = ancestors(fields)
    headed = [heading.parent for heading in root.css("h1,h2") if heading.parent]
    regions = [node for node in (*root.css(_CONTENT), *headed) if node.mem_id not in holding]
    around = Holders({node.mem_id: True for node in root.css(_AROUND)})
    texts = {
        region: " ".join(region.text(separator=" ").split())
        for region in [region for region in regions if not around.of(region)][:_MOST_TRIED]
    }
    content = max(texts, key=lambda region: len(texts[region]), default=None)
    if content is None or len(texts[content]) < _FEWEST_CHARACTERS:
        return False
    if speaks_of_login(f"{title} {texts[content]}"):
        return False
    shared = ancestors([content])
    boxes = []
    for box in fields[:_MOST_TRIED]:
        while box.parent and box.parent.mem_id not in shared:
            box = box.parent
        boxes.append(box)
    remove(box for box in boxes if len(box.text().split()) < 40)
    return True
