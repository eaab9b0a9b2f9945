"""What reading a file can come to."""

from typing import NamedTuple

from jobs.extract.documents.metadata import Fields, clean
from jobs.extract.text_writer import TextWriter
from jobs.policy.content.scans import FoundScan


class WhyNoText(NamedTuple):
    """`reason` is the first half of a note. `is_damaged`: the file may hold text after all."""

    reason: str
    is_damaged: bool = True


LOCKED = WhyNoText("It needs a password to open", is_damaged=False)
DAMAGED = WhyNoText("It is damaged")
NO_TEXT = WhyNoText("It is empty or holds only images", is_damaged=False)


class ParsedFile(NamedTuple):
    """`is_damaged`: it may hold more text than could be read."""

    text: str
    metadata: dict[str, list[str]]
    note: str
    is_damaged: bool = False
    structure: str = ""
    scans: tuple[FoundScan, ...] = ()


class UnreadableFile(Exception):
    """The file is indexed by its name."""

    def __init__(self, why: WhyNoText) -> None:
        self.why = why


class OverLimit(Exception):
    """The file passes a limit. The message is the reason."""


def by_name(why: WhyNoText) -> ParsedFile:
    return ParsedFile("", {}, f"{why.reason}, so it is indexed by its name.", why.is_damaged)


def parsed(writer: TextWriter, fields: Fields = ()) -> ParsedFile:
    text = writer.text
    note = "" if text else by_name(NO_TEXT).note
    return ParsedFile(text, clean(fields), note, structure=writer.structure)


def partial(found: ParsedFile) -> ParsedFile:
    """What could be read of a file that is cut off or lacks a part."""
    if not found.text:
        return by_name(DAMAGED)
    return found._replace(
        note="It is damaged, so some of its text may be missing.", is_damaged=True
    )
