"""An Outlook message, from the properties that MSG and TNEF both store ([MS-OXPROPS])."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from jobs.extract.containers.container import Container, Member
from jobs.extract.containers.mail import Envelope, fullest, html_body, mail_text, person, plain_body
from jobs.extract.containers.outlook_rtf import rtf_body
from jobs.extract.documents.document import ParsedFile, UnreadableFile
from jobs.policy.common.decoding import content_type_of, decode, decode_plain
from jobs.policy.common.limits import Limits


class Tag(IntEnum):
    SUBJECT = 0x0037
    SENT = 0x0039
    AUTHOR_NAME = 0x0042
    AUTHOR_ADDRESS = 0x0065
    RECIPIENT_TYPE = 0x0C15
    SENDER_NAME = 0x0C1A
    SENDER_ADDRESS = 0x0C1F
    SHOWN_BCC = 0x0E02
    SHOWN_CC = 0x0E03
    SHOWN_TO = 0x0E04
    DELIVERED = 0x0E06
    BODY = 0x1000
    RTF = 0x1009
    HTML = 0x1013
    NAME = 0x3001
    ADDRESS = 0x3003
    DATA = 0x3701
    SHORT_FILE_NAME = 0x3704
    FILE_NAME = 0x3707
    MEDIA_TYPE = 0x370E
    ATTACHMENT_FLAGS = 0x3714
    SMTP_ADDRESS = 0x39FE
    INTERNET_CODE_PAGE = 0x3FDE
    CODE_PAGE = 0x3FFD
    SENDER_SMTP_ADDRESS = 0x5D01
    AUTHOR_SMTP_ADDRESS = 0x5D02


# A string that is not stored as Unicode is bytes.
TaggedValues = Mapping[int, str | bytes | int]

_SHOWN_IN_THE_BODY = 4
# A mail that came in one of these is not stored in it.
_ONLY_FOR_SENDING = (20127, 50220, 50221, 50222, 65000, 65001)
_WINDOWS_TWINS = {20866: 1251, 21866: 1251, 28592: 1250, 28595: 1251, 28597: 1253, 51932: 932}
_SAMPLE_BYTES = 2**14
_DAMAGED_NOTE = "Its formatted body is damaged or too large."


class OutlookAttachment(NamedTuple):
    values: TaggedValues
    size: int
    load: Callable[[], bytes | Container]
    is_a_message: bool = False


def outlook_message(
    values: TaggedValues,
    recipients: Sequence[TaggedValues],
    attachments: Sequence[OutlookAttachment],
    limits: Limits,
) -> Container:
    strings = _OutlookStrings(values)
    shown = (Tag.SHOWN_TO, Tag.SHOWN_CC, Tag.SHOWN_BCC)
    author = strings.person(values, Tag.AUTHOR_NAME, Tag.AUTHOR_SMTP_ADDRESS, Tag.AUTHOR_ADDRESS)
    sender = strings.person(values, Tag.SENDER_NAME, Tag.SENDER_SMTP_ADDRESS, Tag.SENDER_ADDRESS)
    to, cc, bcc = (
        [
            strings.person(recipient, Tag.NAME, Tag.SMTP_ADDRESS, Tag.ADDRESS)
            for recipient in recipients
            if _number(recipient, Tag.RECIPIENT_TYPE) & 3 == kind
        ]
        or [name.strip() for name in strings.first(values, tag).split(";")]
        for kind, tag in enumerate(shown, 1)
    )
    subject = strings.first(values, Tag.SUBJECT)
    envelope = Envelope(subject, [author or sender], to, cc, bcc, _sent(values))
    plain = plain_body(strings.first(values, Tag.BODY))
    try:
        own = mail_text(envelope, fullest([[plain], _formatted(values, limits)]))
    except UnreadableFile:
        own = mail_text(envelope, [plain])._replace(note=_DAMAGED_NOTE, is_damaged=not plain.text)
    return Container(own, _members(attachments, strings))


class _OutlookStrings:
    """Reads a message's strings in its code page. If it names none, the longest ones tell."""

    def __init__(self, values: TaggedValues) -> None:
        internet = _number(values, Tag.INTERNET_CODE_PAGE)
        code_page = _number(values, Tag.CODE_PAGE)
        texts = (values.get(tag) for tag in (Tag.SUBJECT, Tag.SENDER_NAME, Tag.SHOWN_TO, Tag.BODY))
        sample = b" ".join(text[:_SAMPLE_BYTES] for text in texts if isinstance(text, bytes))
        if not code_page and internet not in _ONLY_FOR_SENDING:
            code_page = _WINDOWS_TWINS.get(internet, internet)
        self._content_type = content_type_of(code_page)
        if not self._content_type and not sample.isascii():
            self._content_type = f"text/plain; charset={decode_plain(sample).encoding}"

    def first(self, values: TaggedValues, *tags: Tag) -> str:
        for value in map(values.get, tags):
            text = (
                decode_plain(value, self._content_type).text if isinstance(value, bytes) else value
            )
            if isinstance(text, str) and (text := text.rstrip("\0")):
                return text
        return ""

    def person(self, values: TaggedValues, name: Tag, *addresses: Tag) -> str:
        """Exchange's own addresses, which have no @, mean nothing to a reader."""
        found = (self.first(values, tag) for tag in addresses)
        return person(self.first(values, name), next((one for one in found if "@" in one), ""))


def _number(values: TaggedValues, tag: Tag) -> int:
    return value if isinstance(value := values.get(tag), int) else 0


def _sent(values: TaggedValues) -> datetime | None:
    if ticks := _number(values, Tag.SENT) or _number(values, Tag.DELIVERED):
        with suppress(OverflowError):
            return datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7)
    return None


def _formatted(values: TaggedValues, limits: Limits) -> list[ParsedFile]:
    html, rtf = values.get(Tag.HTML), values.get(Tag.RTF)
    if isinstance(html, bytes):
        html = decode(html, content_type_of(_number(values, Tag.INTERNET_CODE_PAGE))).text
    if html and isinstance(html, str):
        return [html_body(html)]
    return [rtf_body(rtf, limits)] if rtf and isinstance(rtf, bytes) else []


def _members(
    attachments: Sequence[OutlookAttachment], strings: _OutlookStrings
) -> Iterator[Member]:
    for values, size, load, is_a_message in attachments:
        name = strings.first(values, Tag.FILE_NAME, Tag.NAME, Tag.SHORT_FILE_NAME)
        content_type = strings.first(values, Tag.MEDIA_TYPE).lower()
        is_in_the_body = _number(values, Tag.ATTACHMENT_FLAGS) & _SHOWN_IN_THE_BODY
        if is_a_message:
            yield Member(name or "Forwarded message", size, load, "application/vnd.ms-outlook")
        elif content_type == "multipart/signed":  # the whole mail, as it was signed
            yield Member("Signed message", size, load, "message/rfc822")
        elif not (is_in_the_body and content_type.startswith("image/")):
            yield Member(name or "Attachment", size, load, content_type)
