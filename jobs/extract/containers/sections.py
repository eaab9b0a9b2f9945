"""Reading a container as one document, with a section for each file in it."""

import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from hashlib import blake2b
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from jobs.extract.containers import CONTAINER_TYPES, open_container
from jobs.extract.containers.container import Container, Member
from jobs.extract.containers.member_process import MemberCrashed, MemberProcess
from jobs.extract.documents import RawFile, read_document, reader_of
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

# The whole file fails when all its time has passed, so no member is begun after this share of it.
_SHARE_OF_THE_TIME = 0.8
# A member that hangs leaves the others some of the time that was left.
_SHARE_OF_A_MEMBER = 0.6
_MOST_NOTES, _MOST_NAMES, _LONGEST_NAME = 8, 5, 300
_NOTHING = ParsedFile("", {}, "")
_AS_A_FILE = ExtractOptions(obey_tags=False, follows_links=False)


def read_container(file_type: str, file: RawFile, wanted: frozenset[str]) -> ParsedFile:
    """`wanted`: the source's file types. A member of any other type gives only its name."""
    with closing(MemberProcess(_parse)) as process:
        return _Unpacking(file.limits, wanted, process).read(file_type, file)


class _Unpacking:
    """One document's limits and notes, which all the containers inside it share."""

    def __init__(self, limits: Limits, wanted: frozenset[str], process: MemberProcess) -> None:
        self._limits, self._wanted, self._process = limits, wanted, process
        self._end = time.monotonic() + limits.extract_seconds
        self._deadline = time.monotonic() + limits.extract_seconds * _SHARE_OF_THE_TIME
        self._bytes_left = MOST_EXPANSION * limits.body_bytes
        self._characters_left = limits.body_bytes
        self._scan_bytes_left = limits.body_bytes
        self._scans: list[FoundScan] = []
        self._seen: set[bytes] = set()
        self._names: Counter[str] = Counter()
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
            self._names[name] += 1
            found = self._member(member, (*path, name))
            # Recognised text finds its place by the heading, and scanners repeat their names.
            is_ambiguous = found.scans and self._names[name] > 1
            heading = f"{name} ({self._names[name]})" if is_ambiguous else name
            self._scans += (replace(scan, name=heading) for scan in found.scans)
            writer.heading(heading, 1)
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
            file_type = stored_type(declared, path[-1], body)
            if file_type == "other" or file_type not in self._wanted or not self._is_new(body):
                return _NOTHING
            file = RawFile(body, self._limits, member.content_type)
            if file_type in CONTAINER_TYPES:
                return self._with_members(open_container(file_type, file), path)
            return self._with_scans_kept(self._document(file_type, file))
        except UnreadableFile as error:
            return by_name(error.why)
        except TimeoutError:
            self._ran_out_of_time = True
            limit = f"{self._limits.extract_seconds:g} s ({variable('extract_seconds')})"
            return by_name(WhyNoText(f"Too little was left of the whole file’s {limit}"))
        except (MemoryError, MemberCrashed):
            limit = f"{self._limits.extract_mb:,} MB ({variable('extract_mb')})"
            return by_name(WhyNoText(f"It is damaged, or reading it needs more than {limit}"))
        except Exception:  # parsers raise anything on bad bytes
            return by_name(DAMAGED)

    def _check_limits(self, size: int, depth: int) -> None:
        limits = self._limits
        if depth > DEEPEST:
            raise UnreadableFile(WhyNoText(f"It lies more than {DEEPEST} archives or mails deep"))
        if size > limits.body_bytes:
            raise UnreadableFile(WhyNoText(too_large(limits)))
        if time.monotonic() > self._deadline:
            raise TimeoutError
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
        if file_type != "html":
            reader_of(file_type)  # loaded here, so that later forks have its libraries
        seconds = max((self._end - time.monotonic()) * _SHARE_OF_A_MEMBER, 0.001)
        found = self._process.read(file_type, file, seconds)
        if isinstance(found, Failed):
            return _NOTHING._replace(note=found.reason)
        if len(found.text) > self._characters_left:
            limit = f"{self._limits.body_mb:g} MB ({variable('body_mb')})"
            raise UnreadableFile(WhyNoText(f"With it, the whole file’s text would pass {limit}"))
        self._characters_left -= len(found.text)
        return found

    def _with_scans_kept(self, found: ParsedFile) -> ParsedFile:
        """OCR comes later, and needs their bytes."""
        size = sum(len(scan.body) for scan in found.scans)
        if size > self._scan_bytes_left:
            limit = f"{self._limits.body_mb:g} MB ({variable('body_mb')})"
            note = f"It gets no OCR, since the file’s scans pass {limit}."
            return found._replace(note=note, scans=())
        self._scan_bytes_left -= size
        return found

    def _notes(self) -> list[str]:
        notes = [f"{_listed(names)}: {note}" for note, names in self._names_by_note.items()]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"Notes left out: {len(notes) - _MOST_NOTES:,}."]
        return notes


def _listed(names: list[str]) -> str:
    shown = ", ".join(f"“{name[-_LONGEST_NAME:]}”" for name in names[:_MOST_NAMES])
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES:,} more"


def _parse(file_type: str, file: RawFile) -> ParsedFile | Failed:
    if file_type != "html":
        return read_document(file_type, file)
    page = extract_html(decode(file.body, file.content_type), "file:///", set(), _AS_A_FILE)
    return ParsedFile(page.text, {}, "", structure=page.structure)
