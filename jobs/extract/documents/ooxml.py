"""Word and PowerPoint files, and the properties that they share with Excel's."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from jobs.extract.documents.archive import Archive, Vocabulary
from jobs.extract.documents.document import ParsedFile, document
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.raw_file import RawFile

# `Fallback` repeats a text box for old programs, `fld` is a slide's number or date, and `rt` is
# a pronunciation that would split its word.
_VOCABULARY = Vocabulary(
    holding_text=frozenset({"t"}),
    skipped=frozenset({"Fallback", "del", "moveFrom", "fld", "rt"}),
    separators={"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "ptab": " ", "noBreakHyphen": "-"},
)
_DRAWINGS = ("diagramData", "chart")
_CORE = {"creator": "author"} | {
    name: name
    for name in ("title", "subject", "keywords", "description", "language", "created", "modified")
}


def read_docx(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    main = _related(archive, "", "officeDocument")[0]
    others = _related(archive, main, *_DRAWINGS, "footnotes", "endnotes", "header", "footer")
    # The first, odd and even pages of each section often have the same header.
    texts = dict.fromkeys(archive.text(part, _VOCABULARY).strip() for part in [main, *others])
    return document(texts, properties(archive))


def read_pptx(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    texts = (
        archive.text(part, _VOCABULARY)
        for slide in _slides(archive)
        for part in [slide, *_related(archive, slide, *_DRAWINGS, "notesSlide")]
    )
    return document(texts, properties(archive))


def properties(archive: Archive) -> Fields:
    for part in _related(archive, "", "core-properties"):
        for name, element in archive.elements(part):
            if name in _CORE:
                yield _CORE[name], element.text or ""
    for part in _related(archive, "", "custom-properties", "customProperties"):
        for name, element in archive.elements(part):
            if name == "property":
                yield element.get("name", ""), element.findtext("*") or ""


def _slides(archive: Archive) -> list[str]:
    """In the order of the show, which the parts' names need not follow."""
    main = _related(archive, "", "officeDocument")[0]
    parts = {key: part for key, _, part in _relationships(archive, main)}
    return [
        parts[key]
        for name, element in archive.elements(main)
        if name == "sldId"
        for key in element.values()
        if key in parts
    ]


def _related(archive: Archive, source: str, *kinds: str) -> list[str]:
    found = list(_relationships(archive, source))
    return [part for wanted in kinds for _, kind, part in found if kind == wanted]


def _relationships(archive: Archive, source: str) -> Iterator[tuple[str, str, str]]:
    """The id, kind and name of each part that `source` refers to; "" is the file itself."""
    folder, name = posixpath.split(source)
    for _, element in archive.elements(posixpath.join(folder, "_rels", f"{name}.rels")):
        target = posixpath.join("/", folder, unquote(element.get("Target", "")))
        if (part := posixpath.normpath(target).lstrip("/")) in archive.names:
            yield element.get("Id", ""), element.get("Type", "").rpartition("/")[2], part
