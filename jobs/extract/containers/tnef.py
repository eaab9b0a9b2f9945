"""The `winmail.dat` that Outlook wraps a mail's body and attachments in ([MS-OXTNEF])."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO

from jobs.extract.containers.container import Container
from jobs.extract.containers.outlook import OutlookAttachment, Tag, outlook_message
from jobs.extract.documents import RawFile

_HEADER_BYTES = 6
_OF_THE_MESSAGE = 1
_NEW_ATTACHMENT, _CODE_PAGE, _PROPERTY_LISTS = 0x9002, 0x9007, (0x9003, 0x9005)
_ATTRIBUTES = {0x8004: Tag.SUBJECT, 0x800C: Tag.BODY, 0x800F: Tag.DATA, 0x8010: Tag.SHORT_FILE_NAME}
_OBJECT, _UNICODE, _MANY, _FIRST_NAMED = 0x000D, 0x001F, 0x1000, 0x8000
_OF_ANY_SIZE = (_OBJECT, 0x001E, _UNICODE, 0x0102)
_SIZES = {0x0005: 8, 0x0006: 8, 0x0007: 8, 0x0014: 8, 0x0040: 8, 0x0048: 16}
_GUID_BYTES = 16


def open_tnef(file: RawFile) -> Container:
    message: dict[int, str | bytes | int] = {}
    parts: list[dict[int, str | bytes | int]] = []
    stream = BytesIO(file.body[_HEADER_BYTES:])
    while len(header := stream.read(9)) == 9:
        level, attribute, size = struct.unpack("<BH2xI", header)
        data = stream.read(size + 2)[:size]  # a checksum follows
        if attribute == _NEW_ATTACHMENT:
            parts.append({})
        values = parts[-1] if parts and level != _OF_THE_MESSAGE else message
        if attribute in _ATTRIBUTES:
            values[_ATTRIBUTES[attribute]] = data
        elif attribute == _CODE_PAGE:
            values[Tag.CODE_PAGE] = int.from_bytes(data[:4], "little")
        elif attribute in _PROPERTY_LISTS:
            with suppress(struct.error):  # those before the damage are kept
                values.update(_properties(BytesIO(data)))
    attachments = [
        OutlookAttachment(values, len(body), partial(bytes, body))
        for values in parts
        if isinstance(body := values.get(Tag.DATA, b""), bytes)
    ]
    return outlook_message(message, [], attachments, file.limits)


def _properties(stream: BytesIO) -> Iterator[tuple[int, str | bytes | int]]:
    for _ in range(_integer(stream)):
        kind, tag = struct.unpack("<HH", stream.read(4))
        if tag >= _FIRST_NAMED:
            stream.read(_GUID_BYTES)
            is_named_by_text, name = _integer(stream), _integer(stream)
            _padded(stream, name if is_named_by_text else 0)
        is_counted, kind = kind & _MANY or kind in _OF_ANY_SIZE, kind & ~_MANY
        for _ in range(_integer(stream) if is_counted else 1):
            if kind not in _OF_ANY_SIZE:
                yield tag, int.from_bytes(_padded(stream, _SIZES.get(kind, 4)), "little")
            elif kind == _UNICODE:
                yield tag, _padded(stream, _integer(stream)).decode("utf-16-le", "replace")
            else:
                yield (
                    tag,
                    _padded(stream, _integer(stream))[_GUID_BYTES if kind == _OBJECT else 0 :],
                )


def _integer(stream: BytesIO) -> int:
    return int(struct.unpack("<I", stream.read(4))[0])


def _padded(stream: BytesIO, size: int) -> bytes:
    data = stream.read(size + -size % 4)[:size]
    if len(data) < size:
        raise struct.error
    return data
