"""What a person would read on a page that a login meets, whatever its charset."""

import re

from selectolax.lexbor import LexborHTMLParser

from jobs.http.client import Response
from jobs.policy.common.decoding import decode
from jobs.policy.common.text import one_line
from jobs.policy.scope.file_types import media_type

_QUOTES = str.maketrans("‘’“”", "''\"\"")
_MARKUP = re.compile(r"""</?\w|\w=["']|&#?\w+;""")


def holds(answer: Response, text: str) -> bool:
    """Spaces and the style of quotes do not count. Markup is sought in the page's source too."""
    source = _source(answer)
    is_text = media_type(answer.headers.get("Content-Type", "")) == "text/plain"
    places = [_text(LexborHTMLParser(source))]
    places += [source] if is_text or _MARKUP.search(text) else []
    return any(_plain(text) in _plain(place) for place in places)


def words(answer: Response) -> set[str]:
    """Of its text and its links. Numbers are left out, as they tell times and counts."""
    return set(re.findall(r"[^\W\d_]+", _text_and_links(_source(answer))))


def plain_words(markup: str) -> set[str]:
    """Of its text and its links, less all that hold a digit and so may be a session's token."""
    return {word for word in re.findall(r"\w+", _text_and_links(markup)) if word.isalpha()}


def _text_and_links(markup: str) -> str:
    tree = LexborHTMLParser(markup)
    links = [node.attrs.get("href") or "" for node in tree.css("a[href]")]
    return " ".join([_text(tree), *links])


def _source(answer: Response) -> str:
    return decode(answer.body, answer.headers.get("Content-Type", "")).text


def _text(tree: LexborHTMLParser) -> str:
    tree.strip_tags(["script", "style", "template"])
    buttons = tree.css("input:is([type=submit i],[type=button i])")
    labels = [node.attrs.get("value") or "" for node in buttons]
    return " ".join([tree.text(separator=" "), *labels])


def _plain(text: str) -> str:
    return one_line(text).translate(_QUOTES).replace(" ", "")
