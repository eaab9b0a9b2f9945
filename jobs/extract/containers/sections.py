"""Reading a container as one document, with a section for each file in it."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from jobs.extract.containers import CONTAINER_TYPES, open_container
from jobs.extract.containers.container import Container, Member
from jobs.extract.documents import RawFile, read_document
from jobs.extract.documents.document import (
    DAMAGED,
    NO_TEXT,
    ParsedFile,
    UnreadableFile,
    WhyNoText,
    by_name,
)
from jobs.extract.html import extract_html
from jobs.extract.real_types import is_binary, stored_type
from jobs.extract.text_writer import TextWriter
from jobs.policy.common.decoding import decode
from jobs.policy.common.limits import MOST_EXPANSION, Limits, variable
from jobs.policy.common.text import one_line
from jobs.policy.content.results import ExtractOptions, Failed
from jobs.policy.content.scans import FoundScan
from jobs.policy.scope.file_types import is_worth_opening, member_type, too_large

DEEPEST = 8

# The rest is for the member in hand, since the process is ended when all the time has passed.
_SHARE_OF_THE_TIME = 0.5
_MOST_NOTES, _MOST_NAMES, _LONGEST_NAME = 8, 5, 300
_NOTHING = ParsedFile("", {}, "")
_AS_A_FILE = ExtractOptions(obey_tags=False, follows_links=False)


def read_container(file_type: str, file: RawFile, wanted: frozenset[str]) -> ParsedFile:
    """`wanted`: the source's file types. A member of any other type gives only its name."""
    return _Unpacking(file.limits, wanted).read(file_type, file)


class _Unpacking:
    """One document's limits and notes, which all the containers inside it share."""

    def __init__(self, limits: Limits, wanted: frozenset[str]) -> None:
        self._limits, self._wanted = limits, wanted
        self._deadline = time.monotonic() + limits.extract_seconds * _SHARE_OF_THE_TIME
        self._bytes_left = MOST_EXPANSION * limits.body_bytes
        self._characters_left = limits.body_bytes
        self._scan_bytes_left = limits.body_bytes
        self._scans: list[FoundScan] = []
        self._seen: set[bytes] = set()
        self._names_by_note: dict[str, list[str]] = defaultdict(list)
        self._ran_out_of_time = False

    def read(self, file_type: str, file: RawFile) -> ParsedFile:
        self._is_new(file.body)
        try:
            found = self._with_members(open_container(file_type, file), ())
        except UnreadableFile as error:
            return by_name(error.why)
        except (MemoryError, ImportError):
            raise
        except Exception:  # parsers raise anything on bad bytes
            return by_name(DAMAGED)
        note = " ".join(filter(None, [found.note, *self._notes()]))
        return found._replace(
            note=note or ("" if found.text else by_name(NO_TEXT).note),
            is_damaged=found.is_damaged or self._ran_out_of_time,
            scans=tuple(self._scans),
        )

    def _with_members(self, container: Container, path: tuple[str, ...]) -> ParsedFile:
        writer, own = TextWriter(), container.own
        writer.include(own.text, own.structure, below=0)
        for member in container.members:
            name = one_line(member.name)[-_LONGEST_NAME:]
            found = self._member(member, (*path, name))
            writer.heading(name, 1)
            writer.include(found.text, found.structure)
            if found.note:
                self._names_by_note[found.note].append("/".join((*path, name)))
        return own._replace(text=writer.text, structure=writer.structure)

    def _member(self, member: Member, path: tuple[str, ...]) -> ParsedFile:
        name = path[-1].rpartition("/")[2]
        declared = member_type(member.content_type, name)
        if not is_worth_opening(declared, name, self._wanted):
            return _NOTHING
        try:
            self._check_limits(member.size, len(path))
            body = member.load()
            if isinstance(body, Container):
                return self._with_members(body, path)
            file_type = stored_type(declared, name, body)
            if file_type == "other" or file_type not in self._wanted or not self._is_new(body):
                return _NOTHING
            file = RawFile(body, self._limits, member.content_type)
            if file_type in CONTAINER_TYPES:
                return self._with_members(open_container(file_type, file), path)
            return self._with_scans_kept(self._document(file_type, file), path[-1])
        except UnreadableFile as error:
            return by_name(error.why)
        except MemoryError:
            limit = f"{self._limits.extract_mb:,} MB ({variable('extract_mb')})"
            return by_name(WhyNoText(f"Reading it needs more than {limit}"))
        except Exception:  # parsers raise anything on bad bytes
            return by_name(DAMAGED)

    def _check_limits(self, size: int, depth: int) -> None:
        limits = self._limits
        if depth > DEEPEST:
            raise UnreadableFile(WhyNoText(f"It lies more than {DEEPEST} archives or mails deep"))
        if size > limits.body_bytes:
            raise UnreadableFile(WhyNoText(too_large(limits)))
        if time.monotonic() > self._deadline:
            self._ran_out_of_time = True
            limit = f"{limits.extract_seconds:g} s ({variable('extract_seconds')})"
            raise UnreadableFile(WhyNoText(f"Too little was left of the whole file’s {limit}"))
        self._take_bytes(size)

    def _take_bytes(self, size: int) -> None:
        if size > self._bytes_left:
            raise UnreadableFile(
                WhyNoText(
                    f"With it, the whole file would unpack to more than {MOST_EXPANSION} times "
                    f"the size limit ({variable('body_mb')})"
                )
            )
        self._bytes_left -= size

    def _is_new(self, body: bytes) -> bool:
        """Equal files are read once, which also ends an archive that holds itself."""
        known = len(self._seen)
        self._seen.add(blake2b(body, digest_size=16).digest())
        return len(self._seen) > known

    def _document(self, file_type: str, file: RawFile) -> ParsedFile:
        with suppress(BadZipFile), ZipFile(BytesIO(file.body)) as office_file:
            self._take_bytes(sum(part.file_size for part in office_file.infolist()))
        if file_type in ("html", "txt") and is_binary(file.body, file.content_type):
            raise UnreadableFile(WhyNoText("It is a binary file"))
        found = _read_html(file) if file_type == "html" else read_document(file_type, file)
        if isinstance(found, Failed):
            return _NOTHING._replace(note=found.reason)
        if len(found.text) > self._characters_left:
            limit = f"{self._limits.body_mb:g} MB ({variable('body_mb')})"
            raise UnreadableFile(WhyNoText(f"With it, the whole file’s text would pass {limit}"))
        self._characters_left -= len(found.text)
        return found

    def _with_scans_kept(self, found: ParsedFile, name: str) -> ParsedFile:
        """OCR comes later, and needs their bytes."""
        size = sum(len(scan.body) for scan in found.scans)
        if size > self._scan_bytes_left:
            limit = f"{self._limits.body_mb:g} MB ({variable('body_mb')})"
            return found._replace(note=f"It gets no OCR, since the file’s scans pass {limit}.")
        self._scan_bytes_left -= size
        self._scans += (replace(scan, name=name) for scan in found.scans)
        return found

    def _notes(self) -> list[str]:
        notes = [f"{_listed(names)}: {note}" for note, names in self._names_by_note.items()]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"Notes left out: {len(notes) - _MOST_NOTES:,}."]
        return notes


def _listed(names: list[str]) -> str:
    shown = ", ".join(f"“{name[-_LONGEST_NAME:]}”" for name in names[:_MOST_NAMES])
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES:,} more"


def _read_html(file: RawFile) -> ParsedFile:
    page = extract_html(decode(file.body, file.content_type), "file:///", set(), _AS_A_FILE)
    return ParsedFile(page.text, {}, "", structure=page.structure)
