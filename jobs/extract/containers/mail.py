"""A mail's text and properties, whatever format it was saved in."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from selectolax.lexbor import LexborHTMLParser

from jobs.extract.documents.document import ParsedFile, parsed
from jobs.extract.documents.plain_text import write_plain
from jobs.extract.html_text import write_html
from jobs.extract.text_writer import TextWriter

_QUOTE_MARKS = re.compile(r"\A[> ]+")
_LINK = re.compile(r"(?:https?|mailto|cid):\S+")
_MUCH_LONGER = 3


@dataclass(frozen=True)
class Envelope:
    subject: str = ""
    senders: Sequence[str] = ()
    to: Sequence[str] = ()
    cc: Sequence[str] = ()
    bcc: Sequence[str] = ()
    sent: datetime | None = None


def person(name: str, address: str) -> str:
    name = name.strip(" '\"")
    return f"{name} <{address}>" if name and address and name != address else name or address


def mail_text(
    envelope: Envelope, bodies: Iterable[ParsedFile], as_page: bool = False
) -> ParsedFile:
    """`as_page`: it is a web page that was saved in the format of mail, and nobody sent it."""
    writer = TextWriter()
    sent = [envelope.sent.isoformat(" ", "minutes")] if envelope.sent else []
    people = {"to": envelope.to, "cc": envelope.cc, "bcc": envelope.bcc}
    fields = [("title", envelope.subject)]
    if envelope.sent:
        fields.append(("created", envelope.sent.isoformat()))
    if not as_page:
        lines = {"subject": [envelope.subject], "from": envelope.senders, **people, "date": sent}
        for label, values in lines.items():
            if any(values):
                writer.paragraph(f"{label.title()}: {', '.join(values)}")
        fields += [("author", sender) for sender in envelope.senders]
        fields += [(name, one) for name, values in people.items() for one in values]
    for body in bodies:
        writer.include(body.text, body.structure, below=0)
    return parsed(writer, fields)._replace(note="")


def html_body(markup: str) -> ParsedFile:
    writer = TextWriter()
    if root := LexborHTMLParser(markup).body:
        write_html(writer, root)
    return parsed(writer)


def plain_body(text: str) -> ParsedFile:
    writer = TextWriter()
    for is_quoted, lines in groupby(text.splitlines(), lambda line: line.startswith(">")):
        if is_quoted:
            for line in lines:
                writer.quote(_QUOTE_MARKS.sub("", line))
        else:
            write_plain(writer, "\n".join(lines))
    return parsed(writer)


def fullest(versions: Sequence[Sequence[ParsedFile]]) -> Sequence[ParsedFile]:
    """Of a body's versions, plainest first, the last that is no mere stand-in for another."""
    sizes = [sum(len(_LINK.sub("", part.text)) for part in parts) for parts in versions]
    enough = max(sizes, default=0) / _MUCH_LONGER
    return next((versions[at] for at in reversed(range(len(sizes))) if sizes[at] >= enough), ())
