"""The zip of XML parts that office files are, opened with care."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from jobs.extract.documents.document import DAMAGED, OverLimit, UnreadableFile
from jobs.policy.common.limits import Limits, variable

MOST_EXPANSION = 4


@dataclass(frozen=True)
class Vocabulary:
    """What a format's elements mean for its text, by their names without a namespace."""

    holding_text: frozenset[str]
    skipped: frozenset[str]
    separators: Mapping[str, str]


class Archive:
    def __init__(self, body: bytes, limits: Limits) -> None:
        self._zip = ZipFile(BytesIO(body))
        self.names = dict.fromkeys(self._zip.namelist()).keys()
        parts = self._zip.infolist()
        if sum(part.file_size for part in parts) > MOST_EXPANSION * limits.body_bytes:
            raise OverLimit(
                f"It unpacks to more than {MOST_EXPANSION * limits.body_mb:,g} MB, "
                f"{MOST_EXPANSION} times the size limit ({variable('body_mb')})."
            )
        # Office formats allow no other method, and zipfile unpacks the others without a bound.
        if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in parts):
            raise UnreadableFile(DAMAGED)

    def read(self, name: str) -> bytes:
        # Asking for a size keeps a part that understates its own from being unpacked whole.
        with self._zip.open(name) as part:
            return part.read(self._zip.getinfo(name).file_size)

    def elements(self, name: str) -> Iterator[tuple[str, etree._Element]]:
        """The elements of a small part, with their names. A missing part has none."""
        if name in self.names:
            parser = etree.XMLParser(resolve_entities=False, no_network=True)
            root = etree.fromstring(self.read(name), parser)
            if root.getroottree().docinfo.doctype:
                raise UnreadableFile(DAMAGED)
            for element in root.iter(etree.Element):
                yield _local(str(element.tag)), element

    def text(self, name: str, vocabulary: Vocabulary) -> str:
        """Streams the part, since a tree would take ten times its size."""
        collector = _Collector(vocabulary)
        parser = etree.XMLParser(target=collector, resolve_entities=False, no_network=True)
        with self._zip.open(name) as part:
            while chunk := part.read(2**16):
                parser.feed(chunk)
        return parser.close()


def attribute(element: etree._Element, name: str) -> str:
    return next((str(value) for key, value in element.items() if _local(str(key)) == name), "")


def _local(name: str) -> str:
    return name.rpartition("}")[2]


class _Collector:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._pieces: list[str] = []
        self._text_depth = 0
        self._skipped_depth = 0

    def doctype(self, *_: str | None) -> None:
        """Office formats have no DTD, and only a DTD can declare entities."""
        raise UnreadableFile(DAMAGED)

    def start(self, tag: str, _: object) -> None:
        name = _local(tag)
        if self._skipped_depth or name in self._vocabulary.skipped:
            self._skipped_depth += 1
            return
        self._text_depth += name in self._vocabulary.holding_text
        if separator := self._vocabulary.separators.get(name):
            self._pieces.append(separator)

    def end(self, tag: str) -> None:
        name = _local(tag)
        if self._skipped_depth:
            self._skipped_depth -= 1
            return
        self._text_depth -= name in self._vocabulary.holding_text
        # A paragraph may stand inside another, in a text box or a note.
        if (separator := self._vocabulary.separators.get(name, "")).isspace():
            self._pieces.append(separator)

    def data(self, text: str) -> None:
        if self._text_depth and not self._skipped_depth:
            self._pieces.append(text.replace("\n", " "))

    def close(self) -> str:
        return "".join(self._pieces)
