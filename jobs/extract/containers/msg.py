"""A message that Outlook has saved ([MS-OXMSG])."""

import re
import struct
from functools import partial
from io import BytesIO

from olefile import OleFileIO
from olefile.olefile import OleDirectoryEntry

from jobs.extract.containers.container import Container
from jobs.extract.containers.outlook import OutlookAttachment, Tag, outlook_message
from jobs.extract.documents import RawFile
from jobs.extract.documents.document import DAMAGED, UnreadableFile

_VALUE = re.compile(r"__substg1\.0_([0-9A-F]{4})(001E|001F|0102)", re.IGNORECASE)
_NUMBERS = "__properties_version1.0"
_RECIPIENT, _ATTACHMENT = "__recip_version1.0_", "__attach_version1.0_"
_DATA, _OBJECT = "__substg1.0_37010102", "__substg1.0_3701000d"
# The numbers follow a header, whose size depends on what they belong to.
_OF_THE_FILE, _OF_AN_INNER_MESSAGE, _OF_A_PART = 32, 24, 8
_INTEGER, _TIME = 0x0003, 0x0040
_WANTED = frozenset(Tag) - {Tag.DATA}


def open_msg(file: RawFile) -> Container:
    ole = OleFileIO(BytesIO(file.body))
    if _NUMBERS not in ole.root.kids_dict:
        raise UnreadableFile(DAMAGED)
    return _MsgStorage(file, ole, ole.root, []).message(_OF_THE_FILE)


class _MsgStorage:
    """A folder inside the file, which holds a message, a recipient or an attachment."""

    def __init__(
        self, file: RawFile, ole: OleFileIO, entry: OleDirectoryEntry, path: list[str]
    ) -> None:
        self._file, self._ole, self._path = file, ole, path
        self._entries: dict[str, OleDirectoryEntry] = entry.kids_dict  # by names in lower case

    def message(self, header_bytes: int) -> Container:
        recipients = [part._values(_OF_A_PART) for part in self._parts(_RECIPIENT)]
        attachments = [part._attachment() for part in self._parts(_ATTACHMENT)]
        values = self._values(header_bytes)
        return outlook_message(values, recipients, attachments, self._file.limits)

    def _attachment(self) -> OutlookAttachment:
        values = self._values(_OF_A_PART)
        if _DATA in self._entries:
            return OutlookAttachment(values, self._entries[_DATA].size, partial(self._read, _DATA))
        if _OBJECT in self._entries and _NUMBERS in (inner := self._part(_OBJECT))._entries:
            load = partial(inner.message, _OF_AN_INNER_MESSAGE)
            return OutlookAttachment(values, 0, load, is_a_message=True)
        return OutlookAttachment(values, 0, bytes)  # a link, or another program's object

    def _values(self, header_bytes: int) -> dict[int, str | bytes | int]:
        values: dict[int, str | bytes | int] = {}
        numbers = self._read(_NUMBERS) if _NUMBERS in self._entries else b""
        for at in range(header_bytes, len(numbers) - 15, 16):
            kind, tag, value = struct.unpack_from("<HH4xQ", numbers, at)
            if kind in (_INTEGER, _TIME):
                values[tag] = value if kind == _TIME else value & 0xFFFFFFFF
        for name in self._entries:
            if (found := _VALUE.fullmatch(name)) and (tag := int(found[1], 16)) in _WANTED:
                data = self._read(name)
                values[tag] = data.decode("utf-16-le", "replace") if found[2] == "001f" else data
        return values

    def _parts(self, prefix: str) -> list["_MsgStorage"]:
        return [self._part(name) for name in sorted(self._entries) if name.startswith(prefix)]

    def _part(self, name: str) -> "_MsgStorage":
        return _MsgStorage(self._file, self._ole, self._entries[name], [*self._path, name])

    def _read(self, name: str) -> bytes:
        if self._entries[name].size > len(self._file.body):  # its sectors would run in a circle
            raise UnreadableFile(DAMAGED)
        return bytes(self._ole.openstream([*self._path, name]).read())
