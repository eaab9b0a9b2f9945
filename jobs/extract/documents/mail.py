"""A saved mail message."""

from collections.abc import Iterator
from email import errors, message_from_bytes, policy
from email.message import EmailMessage

from selectolax.lexbor import LexborHTMLParser

from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile, document
from jobs.extract.documents.markup import text_of
from jobs.extract.documents.metadata import Fields
from jobs.extract.documents.raw_file import RawFile
from jobs.policy.common.decoding import decode

_OF_A_CUT = errors.CloseBoundaryNotFoundDefect | errors.InvalidBase64PaddingDefect


def read_eml(file: RawFile) -> ParsedFile:
    # A message is parsed as bytes, since each part names its own charset. The parser would take
    # the byte order mark that an editor adds for the end of the headers.
    message = message_from_bytes(file.body.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    names = [name for part in message.walk() if (name := part.get_filename())]
    found = document([next(filter(str.strip, _bodies(message)), ""), *names], _headers(message))
    defects = (defect for part in message.walk() for defect in part.defects)
    return found._replace(is_damaged=any(isinstance(defect, _OF_A_CUT) for defect in defects))


def _bodies(message: EmailMessage) -> Iterator[str]:
    # HTML comes first, since the plain version often says only that there is an HTML one.
    for subtype in ("html", "plain"):
        part = message.get_body((subtype,))
        if part is not None and isinstance(payload := part.get_payload(decode=True), bytes):
            if any(isinstance(d, errors.InvalidBase64LengthDefect) for d in part.defects):
                raise UnreadableFile(DAMAGED)  # the payload is then the undecoded one
            text = decode(payload, str(part.get("content-type", ""))).text
            yield text_of(LexborHTMLParser(text)) if subtype == "html" else text


def _headers(message: EmailMessage) -> Fields:
    yield "title", str(message.get("subject", ""))
    for header, name in (("from", "author"), ("to", "to")):
        try:
            people = [person for line in message.get_all(header, []) for person in line.addresses]
        except (AttributeError, IndexError, ValueError):  # the parser trips over some bad addresses
            continue
        for person in people:
            # Bytes that a header holds unencoded arrive as surrogates.
            yield name, decode(str(person).encode(errors="surrogateescape")).text
    if moment := getattr(message["date"], "datetime", None):
        yield "created", moment.isoformat()
