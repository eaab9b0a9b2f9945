"""E-books (EPUB): web pages in a zip, and a list that puts them in order."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from jobs.extract.documents.archive import Archive
from jobs.extract.documents.document import ParsedFile, UnreadableFile, WhyNoText, parsed, partial
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.html_text import write_html
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.decoding import decode

_PROTECTED = WhyNoText("It is protected against copying (DRM)", is_damaged=False)
# XHTML may close any element at once. To an HTML parser, <title/> would hide all that follows.
_CLOSED_AT_ONCE = re.compile(r"<(?!br\b)([\w:]++)([^<>]*+)(?<=/)>")
_NAMES = {"creator": "author", "subject": "keywords", "date": "created"} | {
    name: name for name in ("title", "description", "language", "publisher")
}


def read_epub(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    name = archive.tree("META-INF/container.xml").findall(".//{*}rootfile")[0].attrib["full-path"]
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    package = etree.fromstring(archive.read(name), parser)  # old ones have a DOCTYPE
    chapters = dict.fromkeys(_chapters(package, posixpath.dirname(name)))
    # Many books that anyone can read have their fonts encrypted.
    encrypted = archive.tree("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
    if any(unquote(reference.get("URI", "")) in chapters for reference in encrypted):
        raise UnreadableFile(_PROTECTED)
    writer = TextWriter()
    for chapter in chapters:
        if chapter in archive.names:
            page = _CLOSED_AT_ONCE.sub(r"<\1\2></\1>", decode(archive.read(chapter)).text)
            if body := LexborHTMLParser(page).body:
                # No address leads to a chapter's anchors.
                write_html(own := TextWriter(), body)
                writer.include(own.text, own.structure, below=0)
    found = parsed(writer, _properties(package))
    return found if chapters.keys() <= archive.names else partial(found)


def _chapters(package: etree._Element, folder: str) -> Iterator[str]:
    items = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
    for reference in package.iterfind("{*}spine/{*}itemref"):
        item = items.get(reference.get("idref"))
        if item is not None and "ml" in item.get("media-type", "html"):  # not a picture
            path = posixpath.join("/", folder, unquote(item.get("href", "").partition("#")[0]))
            yield posixpath.normpath(path).lstrip("/")


def _properties(package: etree._Element) -> Fields:
    for element in package.iterfind("{*}metadata//*"):
        if (name := etree.QName(element).localname.lower()) in _NAMES:
            yield _NAMES[name], element.text or ""
        elif element.get("property") == "dcterms:modified":
            yield "modified", element.text or ""
