"""What styles make of a page's text: gaps between words, lines of code, and raised numbers."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborNode

from jobs.extract.pages.markup_words import MarkupWords
from jobs.extract.pages.tree import attribute, empty, outermost

# The classes by which Tailwind and Bootstrap set an element's children apart.
_ROWS = (".flex", ".inline-flex", ".grid", ".d-flex", ".d-inline-flex")
_IN_A_ROW = ":is(span,a,time,b,strong,small)"
_KEEPS_LINES = re.compile(r"(?i)white-space\s*:\s*(?:pre|break-spaces)")
_WORDS_END = re.compile(r"[^\W\d_]{4}")


def write_out_appearance(body: LexborNode, words: MarkupWords) -> None:
    """Changes the tree so that its text reads as the page looks."""
    for change, by_word in _CHANGES:
        if selector := words.selector(by_word):
            found = body.css(selector)
            for node in found if change is _set_apart else outermost(found):
                change(node)


def _set_apart(node: LexborNode) -> None:
    """Single letters in a row are one word, spelled out for an effect."""
    if len(node.text(deep=False)) != 1:
        node.insert_before(" ")
        node.insert_after(" ")


def _drop_line_numbers(node: LexborNode) -> None:
    if "".join(node.text().split()).isdecimal():
        empty(node)


def _end_line(line: LexborNode) -> None:
    """Some highlighters wrap each line, and leave the break between them to a style."""
    if (after := line.next) and after.tag == "span" and not line.text().endswith("\n"):
        line.insert_after("\n")


def _keep_lines(node: LexborNode) -> None:
    if not _KEEPS_LINES.search(attribute(node, "style")) or node.css_first("pre"):
        return
    for text in [part for part in node.traverse(include_text=True) if part.is_text_node]:
        first, *others = (text.text_content or "").split("\n")
        if others:
            text.insert_before(first)
            for line in others:
                text.insert_before(node.parser.create_node("br"))
                text.insert_before(line)
            text.decompose()


def _raise_number(raised: LexborNode) -> None:
    """10³ is not 103, and a footnote's number is no part of a word. The unit m² stays one word."""
    if raised.text().lstrip("-−")[:1].isdecimal() and (before := raised.prev):
        end = before.text()[-4:]
        if end[-1:].isdecimal():
            raised.insert_before("^")
        elif _WORDS_END.fullmatch(end):
            raised.insert_before(" ")


def _name_icon(picture: LexborNode) -> None:
    """A cell may say "yes" with nothing but a picture of a tick."""
    if (cell := picture.parent) and not cell.text().strip():
        picture.insert_before(attribute(picture, "alt"))


# Each change, with its selectors by a word that the markup must have for them to match.
_CHANGES: list[tuple[Callable[[LexborNode], None], dict[str, str]]] = [
    (
        _drop_line_numbers,
        {
            **{name: name for name in (".linenos", ".lineno", ".linenodiv")},
            **{name: f"pre {name}" for name in (".line-number", ".linenumber", ".ln", ".lnt")},
            ".gutter": "td.gutter",
        },
    ),
    (empty, {"<button": "pre>button", "<annotation": "semantics>annotation"}),
    (_end_line, {".line": "pre span.line"}),
    (_keep_lines, {"white-space": "[style*=white-space]:not(pre *)"}),
    (_raise_number, {"<sup": "sup"}),
    (_name_icon, {"<th": "td>img[alt]:only-child"}),
    (
        _set_apart,
        {
            **{name: f"{name}>{_IN_A_ROW}:not(pre *)" for name in _ROWS},
            **{name: f"{name}:not(pre *)" for name in (".block", ".d-block", ".badge")},
        },
    ),
]
