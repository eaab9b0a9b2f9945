"""OpenDocument texts and spreadsheets. Both hold their text as it is shown."""

from dataclasses import replace

from jobs.extract.documents.archive import Archive, Vocabulary, attribute
from jobs.extract.documents.document import LOCKED, ParsedFile, UnreadableFile, document
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.raw_file import RawFile
from jobs.policy.common.limits import Limits

_SKIPPED = "tracked-changes annotation note-citation ruby-text binary-data page-number page-count"
_TEXT = Vocabulary(
    holding_text=frozenset({"p", "h"}),
    skipped=frozenset(_SKIPPED.split()),
    separators={"p": "\n", "h": "\n", "line-break": "\n", "s": " ", "tab": " ", "frame": " "}
    | {"desc": " "},
)
_SHEETS = replace(_TEXT, separators=dict.fromkeys(_TEXT.separators, " ") | {"table-row": "\n"})
_META = {
    "title": "title",
    "initial-creator": "author",
    "subject": "subject",
    "keyword": "keywords",
    "description": "description",
    "language": "language",
    "creation-date": "created",
    "date": "modified",
}


def read_odt(file: RawFile) -> ParsedFile:
    archive = _unlocked(file.body, file.limits)
    texts = [archive.text("content.xml", _TEXT)]
    if "styles.xml" in archive.names:  # it holds the headers and footers
        texts.append(archive.text("styles.xml", _TEXT))
    return document(texts, _properties(archive))


def read_ods(file: RawFile) -> ParsedFile:
    archive = _unlocked(file.body, file.limits)
    return document([archive.text("content.xml", _SHEETS)], _properties(archive))


def _unlocked(body: bytes, limits: Limits) -> Archive:
    archive, manifest = Archive(body, limits), "META-INF/manifest.xml"
    if manifest in archive.names and b"encryption-data" in archive.read(manifest):
        raise UnreadableFile(LOCKED)
    return archive


def _properties(archive: Archive) -> Fields:
    for name, element in archive.elements("meta.xml"):
        if name in _META:
            yield _META[name], element.text or ""
        elif name == "user-defined":
            yield attribute(element, "name"), element.text or ""
