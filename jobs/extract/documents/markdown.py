"""Markdown, with the front matter that site generators put before it."""

import gc
import re

import yaml
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from jobs.extract.documents.document import ParsedFile, parsed
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.plain_text import without_terminal_codes
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.html_text import write_html
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.decoding import decode_plain

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# A sentence that mentions <title> or <script> would otherwise hide all the text after it.
_PARSER.add_render_rule(
    "html_inline", lambda _, tokens, at, *__: " " if tokens[at].content.startswith("<br") else ""
)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_NAMES = {"date": "created", "lang": "language", "tags": "keywords"}


def read_md(file: RawFile) -> ParsedFile:
    source = without_terminal_codes(decode_plain(file.body, file.content_type).text)
    front, source = _split(re.sub(r"\r\n?", "\n", source))
    tree = LexborHTMLParser(_html(source))
    if "title" not in front and (heading := tree.css_first("h1,h2,h3,h4,h5,h6")):
        front["title"] = heading.text()
    writer = TextWriter()
    if tree.body:
        write_html(writer, tree.body)
    return parsed(writer, _properties(front))


def _html(source: str) -> str:
    # The collector would go over a long file's tokens again and again, and double the time.
    gc.disable()
    try:
        return _PARSER.render(source)
    finally:
        gc.enable()


def _split(source: str) -> tuple[dict[str, object], str]:
    if found := _FRONT_MATTER.match(source):
        try:
            front = yaml.load(found[1], yaml.BaseLoader)  # it builds only strings, lists and dicts
        except yaml.YAMLError:
            return {}, source
        if isinstance(front, dict):
            return front, source[found.end() :]
    return {}, source


def _properties(front: dict[str, object]) -> Fields:
    for name, values in front.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, str):
                yield _NAMES.get(name, name), value
