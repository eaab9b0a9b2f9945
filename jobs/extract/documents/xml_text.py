"""Any XML, as its text and the values of its attributes. No entity or DTD is ever loaded."""

import re
from collections.abc import Mapping
from html import unescape

from lxml import etree

from jobs.extract.documents.document import ParsedFile, parsed
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.decoding import decode
from jobs.policy.content.secret_files import (
    names_a_secret,
    without_connection_passwords,
    without_private_keys,
)

_DECLARATION = re.compile(r"\s*<\?xml[^>]*>")
_DOCTYPE = re.compile(r"<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>", re.DOTALL)
_NAMED_ENTITY = re.compile(r"&(?!(?:lt|gt|amp|quot|apos);)([A-Za-z_][\w.-]*+;)")
_TAG = re.compile(r"<!\[CDATA\[|\]\]>|<[A-Za-z_/?!][^<>]*+>")
_LEAF = re.compile(r"<([\w:.-]++)[^<>]*+(?<!/)>[^<]*+")
_BASE64 = re.compile(r"(?<![\w+/])(?:[A-Za-z0-9+/]{60,}+\s*+){4,}+[A-Za-z0-9+/]*+={0,2}")
_INLINE = frozenset(("a", "b", "em", "emphasis", "hi", "i", "span", "strong", "sub", "sup", "u"))
_TECHNICAL = frozenset(("class", "style", "d", "points", "transform", "version"))
_KEYS = ("key", "name")
_PROLOG_CHARACTERS = 2**16
_CHUNK = 2**16


def read_xml(file: RawFile) -> ParsedFile:
    source = _without_entities(without_private_keys(decode(file.body, file.content_type).text))
    lines = _XmlLines()
    parser = etree.XMLParser(target=lines, resolve_entities=False, no_network=True)
    try:
        for start in range(0, len(source), _CHUNK):
            parser.feed(source[start : start + _CHUNK])
        parser.close()
    except etree.XMLSyntaxError as error:
        return _without_tags(source, error.lineno)
    return parsed(lines.writer, [("title", lines.title)])


def _without_entities(source: str) -> str:
    """Takes the DTD out. An entity becomes the character that HTML has for it, or stays as text."""
    if declaration := _DECLARATION.match(source):
        source = source[declaration.end() :]
    start = source.find("<!DOCTYPE", 0, _PROLOG_CHARACTERS)
    if start >= 0 and (doctype := _DOCTYPE.match(source, start)):
        source = source[:start] + source[doctype.end() :]
    return _NAMED_ENTITY.sub(r"&amp;\1", source)


def _without_tags(source: str, line: int | None) -> ParsedFile:
    writer = TextWriter()
    source = _LEAF.sub(lambda leaf: "" if names_a_secret(leaf[1]) else leaf[0], source)
    writer.paragraphs(unescape(unescape(_BASE64.sub(" ", _TAG.sub("\n", source)))))
    if not (found := parsed(writer)).text:
        return found
    note = f"Its XML is not well-formed at line {line}, so only the text between its tags is read."
    return found._replace(note=note, is_damaged=True)


class _XmlLines:
    """A line for each element, except for those that stand in the midst of text.

    Passwords are left out: those in an element or attribute that is named so, and the values of
    pairs such as `<add key="password" value="…">` and `<key>Password</key><string>…</string>`.
    """

    def __init__(self) -> None:
        self.writer = TextWriter()
        self.title = ""
        self._pieces: list[str] = []
        self._holds_text = [False]  # for each open element: it, or one around it, has text
        self._secret_depth = 0  # of the open element that holds a password
        self._follows_a_secret_key = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        is_secret = self._follows_a_secret_key or names_a_secret(_name(tag))
        is_secret |= any(names_a_secret(attributes[name]) for name in _KEYS if name in attributes)
        if is_secret and not self._secret_depth:
            self._secret_depth = len(self._holds_text)
        self._follows_a_secret_key = False
        if not self._holds_text[-1]:
            self._end_line()
        elif _name(tag) not in _INLINE:
            self._pieces.append(" ")
        if _name(tag) not in _INLINE and not self._secret_depth:
            self._pieces += (
                f"{unescape(value)} "
                for name, value in attributes.items()
                if not (name.startswith("{") or name in _TECHNICAL or names_a_secret(name))
            )
        self._holds_text.append(self._holds_text[-1])

    def data(self, text: str) -> None:
        if not self._secret_depth:
            self._pieces.append(text)
        self._holds_text[-1] |= not text.isspace()

    def end(self, tag: str) -> None:
        self._holds_text.pop()
        if self._secret_depth == len(self._holds_text):
            self._secret_depth = 0
        is_a_key = _name(tag).lower() in _KEYS and bool(self._pieces)
        self._follows_a_secret_key = is_a_key and names_a_secret(self._pieces[-1])
        if _name(tag) == "title" and len(self._holds_text) == 2 and not self.title:
            self.title = unescape("".join(self._pieces))
        if _name(tag) not in _INLINE:
            self._pieces.append(" ")

    def close(self) -> None:
        self._end_line()

    def _end_line(self) -> None:
        text = "".join(self._pieces)
        self._pieces.clear()
        if "</" in text:  # exports hold their HTML as text
            text = _TAG.sub(" ", text)
        self.writer.paragraph(without_connection_passwords(unescape(_BASE64.sub(" ", text))))


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]
