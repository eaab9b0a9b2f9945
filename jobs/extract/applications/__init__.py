"""Recognising the application that has made a web page, by the signs in known.toml."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from jobs.extract.pages.tree import attribute
from jobs.policy.addresses.urls import origin_of, path_of, resolve, server_of, without_route
from jobs.policy.scope.applications import Application, Clue, Sighting, Sign

# A place becomes part of a pattern, in which * and $ have a meaning.
_PLACE = re.compile(r"(?:(?!%2[4Aa])[!-#%-)+-~]){0,300}")
_MOST_NODES = 5


@cache
def known() -> dict[str, Application]:
    """By their keys."""
    tables = tomllib.loads((files(__name__) / "known.toml").read_text("utf-8"))
    return {key: Application.from_table(table) for key, table in tables.items()}


def recognise(tree: LexborHTMLParser, address: str, base: str) -> Sighting | None:
    """`base` is what the page's links are relative to."""
    for key, application in known().items():
        if any(_shows(tree, sign, address) for sign in application.signs):
            places = {
                name: place
                for name, clues in application.places.items()
                if (place := next(_places(tree, clues, address, base), None)) is not None
            }
            if "home" in places:
                return Sighting(key, address, places | {"home": places["home"].rstrip("/") + "/"})
    return None


def _shows(tree: LexborHTMLParser, sign: Sign, address: str) -> bool:
    if (node := tree.css_first(sign.select)) is None or not sign.text:
        return node is not None
    if not (found := re.fullmatch(sign.text, node.text()[:1000].strip())):
        return False
    # A proxy may have put a folder in front of the path that the server knows.
    path, named = unquote(path_of(address)), found["path"]
    return path.endswith("/") and any(
        path.rstrip("/").endswith(spelling.rstrip("/")) for spelling in (named, unquote(named))
    )


def _places(
    tree: LexborHTMLParser, clues: tuple[Clue, ...], address: str, base: str
) -> Iterator[str]:
    for clue in clues:
        for text in _texts(tree, clue, address, base):
            if (found := re.match(clue.take, text[:1000])) and _PLACE.fullmatch(found[1]):
                yield found[1]


def _texts(tree: LexborHTMLParser, clue: Clue, address: str, base: str) -> Iterator[str]:
    """A meta tag's content, or else the path and query of an address on the page's server."""
    links: list[str | None] = [] if clue.select else [address]
    for node in tree.css(clue.select)[:_MOST_NODES] if clue.select else ():
        if node.tag == "meta":
            yield attribute(node, "content")
        else:
            links.append(resolve(base, attribute(node, "href") or attribute(node, "action")))
    for link in links:
        if link and server_of(link) == server_of(address):
            yield without_route(link).removeprefix(origin_of(link))
