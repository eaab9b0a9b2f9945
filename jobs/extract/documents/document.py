"""What reading a file can come to."""

from collections.abc import Iterable
from typing import NamedTuple

from jobs.extract.documents.metadata import Fields, clean
from jobs.policy.common.text import paragraphs

LOCKED = "It needs a password to open"
DAMAGED = "It is damaged"
NO_TEXT = "It is empty or holds only images"


class ParsedFile(NamedTuple):
    """`is_damaged`: it may hold more text than could be read."""

    text: str
    metadata: dict[str, list[str]]
    note: str
    is_damaged: bool = False


class UnreadableFile(Exception):
    """The file is indexed by its name. The message is the first half of the note."""


class OverLimit(Exception):
    """The file passes a limit. The message is the reason."""


def by_name(cause: str) -> ParsedFile:
    return ParsedFile(
        "", {}, f"{cause}, so it is indexed by its name.", cause not in (LOCKED, NO_TEXT)
    )


def document(parts: Iterable[str], fields: Fields = ()) -> ParsedFile:
    text = paragraphs("\n".join(parts), "\n")
    return ParsedFile(text, clean(fields), "" if text else by_name(NO_TEXT).note)


def row(cells: Iterable[str]) -> str:
    """A sheet's row is one paragraph, so that a snippet shows a cell with its neighbours."""
    return " ".join(filter(None, cells)).replace("\n", " ")
