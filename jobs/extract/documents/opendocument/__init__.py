"""OpenDocument texts, spreadsheets and slides. All hold their text as it is shown."""

from jobs.extract.documents.archive import Archive, attribute
from jobs.extract.documents.document import LOCKED, ParsedFile, UnreadableFile, parsed
from jobs.extract.documents.flow import each_once, written
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.opendocument.walks import SheetsWalk, SlidesWalk, TextWalk
from jobs.extract.documents.raw_file import RawFile
from jobs.extract.documents.sheets import written_sheets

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
    archive = _walked(file, walk := TextWalk())
    pieces = walk.flow.pieces + walk.notes + each_once(walk.all_margins())
    return parsed(written(pieces), _properties(archive))


def read_ods(file: RawFile) -> ParsedFile:
    archive = _walked(file, walk := SheetsWalk())
    return parsed(written_sheets(walk.sheets), _properties(archive))


def read_odp(file: RawFile) -> ParsedFile:
    archive = _walked(file, walk := SlidesWalk())
    return parsed(written(walk.flow.pieces + walk.footers), _properties(archive))


def _walked(file: RawFile, walk: TextWalk) -> Archive:
    archive, manifest = Archive(file.body, file.limits), "META-INF/manifest.xml"
    if manifest in archive.names and b"encryption-data" in archive.read(manifest):
        raise UnreadableFile(LOCKED)
    if "styles.xml" in archive.names:
        archive.stream("styles.xml", walk)
    archive.stream("content.xml", walk)
    return archive


def _properties(archive: Archive) -> Fields:
    for name, element in archive.elements("meta.xml"):
        if name in _META:
            yield _META[name], element.text or ""
        elif name == "user-defined":
            yield attribute(element.attrib, "name"), element.text or ""
