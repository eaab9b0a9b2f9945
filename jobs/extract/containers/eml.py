"""A mail in the Internet's format, or a web page that was saved in it (MHT)."""

import re
from base64 import b64decode
from contextlib import suppress
from datetime import datetime
from email import errors, message_from_bytes
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import getaddresses, parsedate_to_datetime
from functools import partial

from jobs.extract.containers.container import Container, Member
from jobs.extract.containers.mail import Envelope, fullest, html_body, mail_text, person, plain_body
from jobs.extract.documents import RawFile
from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile
from jobs.policy.common.decoding import decode, decode_plain

_OF_A_CUT = errors.CloseBoundaryNotFoundDefect | errors.InvalidBase64PaddingDefect
_ENCODED_WORDS = re.compile(r"(?:=\?[\w*:.-]++\?[bqBQ]\?[ ->@-~]*+\?=(?:\s++(?==\?))?)+")
_ADDRESS = re.compile(r'(?:"[^"]*+"|\([^()]*+\)|[^,;])++')
_MAILS = ("message/rfc822", "message/global")
_SIGNATURES = ("pkcs7-signature", "x-pkcs7-signature", "pgp-signature", "applefile")
_SEALED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SEALED_NOTE = "It is encrypted, or wrapped in its signature, so only its headers are read."
_DAMAGED_NOTE = "It is cut short or damaged, so a part of it may be missing."


class _PlainHeaders(Compat32):
    """Gives each header as one line of text. The newer policy is slow, and trips over bad ones."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        if not value.isascii():  # bytes that a header holds unencoded arrive as surrogates
            value = decode_plain(value.encode(errors="surrogateescape")).text
        return value.replace("\r", "").replace("\n", "").strip()


def open_eml(file: RawFile) -> Container:
    return _opened(_parsed(file.body))


def _parsed(body: bytes) -> Message:
    """A message is parsed as bytes, since each part names its own charset."""
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        # An editor has saved it as UTF-16, so the charsets that it names no longer hold.
        text = re.sub(r"(?i)\bcharset=\"?[\w-]+\"?", "charset=unknown", decode(body).text)
        body = text.encode(errors="replace")
    # The parser would take a byte order mark or an empty line for the end of the headers.
    return message_from_bytes(body.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_PlainHeaders())


def _opened(message: Message) -> Container:
    parts = _MimeParts(as_page=_is_a_saved_page(message))
    senders, to, cc, bcc = (_people(message, header) for header in ("from", "to", "cc", "bcc"))
    subject, sent = _words(message.get("subject", "")), _moment(message.get("date", ""))
    envelope = Envelope(subject, senders, to, cc, bcc, sent)
    own = mail_text(envelope, parts.bodies(message), parts.as_page)
    if parts.is_damaged:
        own = own._replace(note=_DAMAGED_NOTE, is_damaged=True)
    elif message.get_content_type() in _SEALED:
        own = own._replace(note=_SEALED_NOTE)
    return Container(own, parts.members)


def _is_a_saved_page(message: Message) -> bool:
    has_people = "@" in message.get("from", "") + message.get("to", "")
    return not has_people and any("content-location" in part for part in message.walk())


class _MimeParts:
    """Sorts a mail's parts into the texts of its body and its attachments."""

    def __init__(self, as_page: bool) -> None:
        self.as_page = as_page
        self.members: list[Member] = []
        self.is_damaged = False

    def bodies(self, part: Message) -> list[ParsedFile]:
        self.is_damaged |= any(isinstance(defect, _OF_A_CUT) for defect in part.defects)
        kind = part.get_content_type()
        if kind in _SEALED or part.get_content_subtype() in _SIGNATURES:
            return []
        if kind in _MAILS and (inner := _children(part)):
            name = _file_name(part) or _words(inner[0].get("subject", "")) or "Forwarded message"
            self.members.append(Member(name, 0, partial(_forwarded, part), _MAILS[0]))
            return []
        if not part.is_multipart():
            return self._leaf(part)
        if kind == "message/delivery-status":
            lines = (f"{name}: {text}" for block in _children(part) for name, text in block.items())
            return [plain_body("\n".join(lines))]
        found = [self.bodies(child) for child in _children(part)]
        if kind == "multipart/alternative":
            return list(fullest(found))
        return [body for bodies in found for body in bodies]

    def _leaf(self, part: Message) -> list[ParsedFile]:
        kind, name = part.get_content_type(), _file_name(part)
        is_attached = part.get_content_disposition() == "attachment"
        # A multipart whose boundary is lost has its parts as one text.
        is_text = kind.startswith(("text/plain", "text/html", "text/rfc822-headers", "multipart/"))
        if is_text and not (name or is_attached):
            return self._body(part)
        is_decoration = kind.startswith("image/") and "content-id" in part and not is_attached
        is_worth_naming = name or is_attached or kind.startswith("application/")
        if is_worth_naming and not (is_decoration or self.as_page):
            size = len(str(part.get_payload())) * 3 // 4
            content_type = part.get("content-type", "")
            self.members.append(
                Member(name or "Attachment", size, partial(_payload, part), content_type)
            )
        return []

    def _body(self, part: Message) -> list[ParsedFile]:
        try:
            payload = _payload(part)
        except UnreadableFile:
            self.is_damaged = True
            return []
        self.is_damaged |= any(isinstance(defect, _OF_A_CUT) for defect in part.defects)
        # Mailers say ASCII when they do not know.
        charset = part.get_content_charset("").removeprefix("us-ascii")
        content_type = f"text/plain; charset={charset}"
        if part.get_content_subtype() == "html":
            return [html_body(decode(payload, content_type).text)]
        text = decode_plain(payload, content_type).text
        if str(part.get_param("format", "")).lower() == "flowed":
            space = "" if str(part.get_param("delsp", "")).lower() == "yes" else " "
            text = re.sub(r"(?<!\n--) \r?\n(?![\r\n>]) ?", space, text)
        return [plain_body(text)]


def _children(part: Message) -> list[Message]:
    payload = part.get_payload()
    return [c for c in payload if isinstance(c, Message)] if isinstance(payload, list) else []


def _forwarded(part: Message) -> Container:
    inner = _children(part)[0]
    if not inner.keys() and part.get("content-transfer-encoding", "").lower() == "base64":
        inner = _parsed(b64decode(_payload(inner)))  # the standard forbids this, yet mailers do it
    return _opened(inner)


def _payload(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    is_undecoded = any(isinstance(d, errors.InvalidBase64LengthDefect) for d in part.defects)
    if is_undecoded or not isinstance(payload, bytes):
        raise UnreadableFile(DAMAGED)
    return payload


def _file_name(part: Message) -> str:
    try:
        return _words(part.get_filename(""))
    except (TypeError, ValueError):  # its pieces are numbered wrongly, or its charset is none
        return "Attachment"


def _words(header: str) -> str:
    return _ENCODED_WORDS.sub(_decoded_words, header)


def _decoded_words(found: re.Match[str]) -> str:
    with suppress(errors.HeaderParseError):
        return "".join(
            decode_plain(data, f"text/plain; charset={charset}").text
            if isinstance(data, bytes)
            else data
            for data, charset in decode_header(found[0])
        )
    return found[0]


def _people(message: Message, header: str) -> list[str]:
    """Each is parsed alone, since `getaddresses` gives up on a whole list for one bad address."""
    people = []
    for written in _ADDRESS.findall(",".join(message.get_all(header, []))):
        match getaddresses([written]):
            case [(name, address)] if "@" in address:
                people.append(person(_words(name), address))
            case _ if not written.rstrip().endswith(":"):  # else it names an empty group
                people.append(person(_words(written), ""))
    return list(filter(None, people))


def _moment(header: str) -> datetime | None:
    try:
        return parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
