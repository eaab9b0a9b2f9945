"""How the parts of a file refer to each other, and the file's properties."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from jobs.extract.documents.archive import Archive
from jobs.extract.documents.metadata import Fields

_CORE = {"creator": "author"} | {
    name: name
    for name in ("title", "subject", "keywords", "description", "language", "created", "modified")
}


def properties(archive: Archive) -> Fields:
    for part in related(archive, "", "core-properties"):
        for name, element in archive.elements(part):
            if name in _CORE:
                yield _CORE[name], element.text or ""
    for part in related(archive, "", "custom-properties", "customProperties"):
        for name, element in archive.elements(part):
            if name == "property":
                yield element.get("name", ""), element.findtext("*") or ""


def main_part(archive: Archive) -> str:
    return related(archive, "", "officeDocument")[0]


def related(archive: Archive, source: str, *kinds: str) -> list[str]:
    found = list(_relationships(archive, source))
    parts = (part for wanted in kinds for _, kind, part in found if kind == wanted)
    return list(dict.fromkeys(parts))


def parts_by_id(archive: Archive, source: str) -> dict[str, str]:
    return {key: part for key, _, part in _relationships(archive, source)}


def _relationships(archive: Archive, source: str) -> Iterator[tuple[str, str, str]]:
    """The id, kind and name of each part that `source` refers to; "" is the file itself."""
    folder, name = posixpath.split(source)
    for _, element in archive.elements(posixpath.join(folder, "_rels", f"{name}.rels")):
        target = posixpath.join("/", folder, unquote(element.get("Target", "")))
        if (part := posixpath.normpath(target).lstrip("/")) in archive.names:
            yield element.get("Id", ""), element.get("Type", "").rpartition("/")[2], part
