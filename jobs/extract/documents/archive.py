"""The zip of XML parts that office files are, opened with care."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from jobs.extract.documents.document import DAMAGED, OverLimit, UnreadableFile
from jobs.policy.common.limits import MOST_EXPANSION, Limits, variable

Attributes = Mapping[str, str]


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

    def tree(self, name: str) -> etree._Element:
        """The root of a small part. That of a missing part is empty."""
        if name not in self.names:
            return etree.Element("missing")
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        root = etree.fromstring(self.read(name), parser)
        if root.getroottree().docinfo.doctype:
            raise UnreadableFile(DAMAGED)
        return root

    def elements(self, name: str) -> Iterator[tuple[str, etree._Element]]:
        """The elements of a small part, with their names."""
        for element in self.tree(name).iter(etree.Element):
            yield _local(str(element.tag)), element

    def stream(self, name: str, walk: "PartWalk") -> None:
        """Takes the walk through a part whose tree would need ten times its size."""
        parser = etree.XMLParser(target=walk, resolve_entities=False, no_network=True)
        with self._zip.open(name) as part:
            while chunk := part.read(2**16):
                parser.feed(chunk)
        parser.close()


def attribute(attributes: Attributes, name: str) -> str:
    """The value of the attribute with this name, in whatever namespace."""
    for key, value in attributes.items():
        if key.endswith(name) and _local(key) == name:
            return value
    return ""


def whole_number(text: str, default: int = 0) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else default


def _local(name: str) -> str:
    return name.rpartition("}")[2]


class PartWalk(ABC):
    """Follows a part's elements by their names without a namespace, passing over `skipped`."""

    skipped: frozenset[str] = frozenset()

    def __init__(self) -> None:
        self._skipped_depth = 0

    @abstractmethod
    def enter(self, name: str, attributes: Attributes) -> None: ...

    @abstractmethod
    def leave(self, name: str) -> None: ...

    @abstractmethod
    def characters(self, text: str) -> None: ...

    # lxml calls the methods below.

    def doctype(self, *_: str | None) -> None:
        """Office formats have no DTD, and only a DTD can declare entities."""
        raise UnreadableFile(DAMAGED)

    def start(self, tag: str, attributes: Attributes) -> None:
        if self._skipped_depth or (name := tag.rpartition("}")[2]) in self.skipped:
            self._skipped_depth += 1
        else:
            self.enter(name, attributes)

    def end(self, tag: str) -> None:
        if self._skipped_depth:
            self._skipped_depth -= 1
        else:
            self.leave(tag.rpartition("}")[2])

    def data(self, text: str) -> None:
        if not self._skipped_depth:
            self.characters(text.replace("\n", " "))

    def close(self) -> None:
        self._skipped_depth = 0
