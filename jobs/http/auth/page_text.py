"""The visible text and words of a page, for checking whether a login has worked."""

import re

from selectolax.lexbor import LexborHTMLParser

from jobs.http.messages import Response
from jobs.policy.common.decoding import decode
from jobs.policy.common.text import one_line
from jobs.policy.scope.file_types import media_type

_QUOTES = str.maketrans("‘’“”", "''\"\"")
_MARKUP = re.compile(r"""</?\w|\w=["']|&#?\w+;""")


def holds(answer: Response, text: str) -> bool:
    """Whether the page shows `text`, ignoring spaces and the style of quotes.

    If `text` looks like markup, the page's source is searched too.
    """
    source = _source(answer)
    is_text = media_type(answer.headers.get("Content-Type", "")) == "text/plain"
    places = [_text(LexborHTMLParser(source))]
    places += [source] if is_text or _MARKUP.search(text) else []
    return any(_plain(text) in _plain(place) for place in places)


def words(answer: Response) -> set[str]:
    """The words of a page's text and links, without numbers, which are often times or counts."""
    return set(re.findall(r"[^\W\d_]+", _text_and_links(_source(answer))))


def plain_words(markup: str) -> set[str]:
    """The words of a page's text and links, except those with a digit, which may be tokens."""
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
