"""Listing folders, and reading files and their ACLs, on one connection. Every call blocks."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from smbprotocol.exceptions import SMBResponseException
from smbprotocol.file_info import FileAttributes, FileInformationClass
from smbprotocol.header import NtStatus
from smbprotocol.open import CreateOptions

from jobs.connectors.smb import connection as smb
from jobs.connectors.smb.connection import JUST_OPENED, Names, ServerConnection
from jobs.policy.access.windows import READ_ATTRIBUTES, READ_CONTROL, READ_DATA

_WRITE_ATTRIBUTES = 0x100
_BASIC = FileInformationClass.FILE_BASIC_INFORMATION
_ENTRY = struct.Struct("<I20xq8xq8xIII4xQ")  # FILE_ID_FULL_DIR_INFORMATION, up to the name
_NAMES_ANOTHER_FILE, _DFS_LINK = 0x2000_0000, 0x8000_000A  # a bit of reparse tags, and a tag
_SECONDS_FROM_1601_TO_1970 = 11_644_473_600
_NAME_IN_ALL_INFORMATION = 100
_LEAVE_UNCHANGED = -1
_MOST_UNDER_WAY = 32


class FileFacts(NamedTuple):
    """`written` counts tenths of microseconds since 1601."""

    is_folder: bool
    size: int
    written: int
    file_id: int
    is_link: bool = False

    @property
    def stamp(self) -> str:
        """It lacks the change time, which a change of the ACL moves on Windows."""
        return f"{self.size} {self.written} {self.file_id}"

    @property
    def written_at(self) -> float:
        return self.written / 10**7 - _SECONDS_FROM_1601_TO_1970


def _facts(attributes: int, size: int, written: int, file_id: int, tag: int) -> FileFacts:
    """Other reparse points than links, such as deduplicated files, are read like any file."""
    is_reparse_point = attributes & FileAttributes.FILE_ATTRIBUTE_REPARSE_POINT
    is_link = bool(is_reparse_point and (tag & _NAMES_ANOTHER_FILE or tag == _DFS_LINK))
    is_folder = bool(attributes & FileAttributes.FILE_ATTRIBUTE_DIRECTORY)
    return FileFacts(is_folder, size, written, file_id, is_link)


def look_at(server: ServerConnection, share: str, path: Names) -> FileFacts:
    """It does not open the content, so it disturbs nobody who has the file open."""
    opened, internal, _ = server.ask(
        share,
        smb.open_message(path, READ_ATTRIBUTES, CreateOptions.FILE_OPEN_REPARSE_POINT),
        smb.file_query(JUST_OPENED, FileInformationClass.FILE_INTERNAL_INFORMATION),
        smb.close_message(JUST_OPENED),
    )
    written, size, attributes = struct.unpack_from("<24xq16xqI", opened)
    (file_id,), tag = struct.unpack_from("<Q", smb.output_of(internal)), 0
    if attributes & FileAttributes.FILE_ATTRIBUTE_REPARSE_POINT:
        _, tagged, _ = server.ask(
            share,
            smb.open_message(path, READ_ATTRIBUTES, CreateOptions.FILE_OPEN_REPARSE_POINT),
            smb.file_query(JUST_OPENED, FileInformationClass.FILE_ATTRIBUTE_TAG_INFORMATION),
            smb.close_message(JUST_OPENED),
        )
        (tag,) = struct.unpack_from("<4xI", smb.output_of(tagged))
    return _facts(attributes, size, written, file_id, tag)


def descriptors(
    server: ServerConnection, share: str, paths: Sequence[Names]
) -> list[bytes | SMBResponseException]:
    """The security descriptor of each, or its error. Several are asked for in one round trip."""
    found: list[bytes | SMBResponseException] = []
    while len(found) < len(paths):
        count = max(1, min(server.credits // 3, _MOST_UNDER_WAY))
        under_way = [
            server.send(
                share,
                smb.open_message(path, READ_CONTROL, CreateOptions.FILE_OPEN_REPARSE_POINT),
                smb.descriptor_query(JUST_OPENED),
                smb.close_message(JUST_OPENED),
            )
            for path in paths[len(found) : len(found) + count]
        ]
        for answers in map(server.receive, under_way):
            found.append(answers if isinstance(answers, Exception) else smb.output_of(answers[1]))
    return found


def is_resolved_link(server: ServerConnection, share: str, folder: Names, child: str) -> bool:
    """Samba shows a link to a folder as a folder. Only the real name of a thing in it differs."""
    try:
        own, inside = (_real_name(server, share, path) for path in (folder, [*folder, child]))
    except SMBResponseException:
        return False
    # Some servers give no name, or only its last part.
    return "\\" in inside and inside.rpartition("\\")[0].casefold() != own.casefold()


def _real_name(server: ServerConnection, share: str, path: Names) -> str:
    query = smb.file_query(JUST_OPENED, FileInformationClass.FILE_ALL_INFORMATION)
    opening = smb.open_message(path, READ_ATTRIBUTES, CreateOptions.FILE_OPEN_REPARSE_POINT)
    _, body, _ = server.ask(share, opening, query, smb.close_message(JUST_OPENED))
    return smb.output_of(body)[_NAME_IN_ALL_INFORMATION:].decode("utf-16-le", "replace")


def check_listable(server: ServerConnection, share: str, path: Names) -> None:
    opening = smb.open_message(path, READ_DATA, CreateOptions.FILE_DIRECTORY_FILE)
    server.ask(share, opening, smb.close_message(JUST_OPENED))


def check_readable(server: ServerConnection, share: str, path: Names) -> None:
    opening = smb.open_message(path, READ_DATA, CreateOptions.FILE_NON_DIRECTORY_FILE)
    server.ask(share, opening, smb.close_message(JUST_OPENED))


def entries_of(server: ServerConnection, share: str, path: Names) -> dict[str, FileFacts]:
    """All that a folder holds, by name."""
    found: dict[str, FileFacts] = {}
    information = FileInformationClass.FILE_ID_FULL_DIRECTORY_INFORMATION
    with _opened(server, share, path, CreateOptions.FILE_DIRECTORY_FILE) as handle:
        while True:
            try:
                (body,) = server.ask(share, smb.folder_query(handle, information))
            except SMBResponseException as error:
                if error.status in (NtStatus.STATUS_NO_MORE_FILES, NtStatus.STATUS_NO_SUCH_FILE):
                    break
                raise
            found.update(_entries(smb.output_of(body)))
    return found


def _entries(page: bytes) -> Iterator[tuple[str, FileFacts]]:
    offset, step = 0, 1
    while step:
        step, written, size, attributes, length, tag, file_id = _ENTRY.unpack_from(page, offset)
        name = page[offset + _ENTRY.size : offset + _ENTRY.size + length]
        facts = _facts(attributes, size, written, file_id, tag)
        yield name.decode("utf-16-le", "surrogatepass"), facts
        offset += step


def content_of(server: ServerConnection, share: str, path: Names, size: int) -> bytes:
    """Up to `size` bytes."""
    body = bytearray()
    with _opened(server, share, path, CreateOptions.FILE_NON_DIRECTORY_FILE) as handle:
        try:
            while len(body) < size and (
                part := server.read(share, handle, len(body), size - len(body))
            ):
                body += part
        except SMBResponseException as error:
            if error.status != NtStatus.STATUS_END_OF_FILE:
                raise
    return bytes(body)


@contextmanager
def _opened(server: ServerConnection, share: str, path: Names, options: int) -> Iterator[bytes]:
    """Opens it for reading. Keeping its access time takes the right to write attributes."""
    access = READ_DATA | READ_ATTRIBUTES
    try:
        handle, may_keep_time = server.open(share, path, access | _WRITE_ATTRIBUTES, options), True
    except SMBResponseException:
        handle, may_keep_time = server.open(share, path, access, options), False
    with server.closing(share, handle):
        if not may_keep_time:
            yield handle
            return
        # Windows then leaves the time alone. Samba does not, so there it is put back.
        before = _access_time(server, share, handle)
        _set_access_time(server, share, handle, _LEAVE_UNCHANGED)
        yield handle
        if _access_time(server, share, handle) != before:
            _set_access_time(server, share, handle, before)


def _access_time(server: ServerConnection, share: str, handle: bytes) -> int:
    (body,) = server.ask(share, smb.file_query(handle, _BASIC))
    return struct.unpack_from("<8xq", smb.output_of(body))[0]


def _set_access_time(server: ServerConnection, share: str, handle: bytes, time: int) -> None:
    with suppress(SMBResponseException):  # zero leaves the other times and the attributes
        server.ask(share, smb.file_change(handle, _BASIC, struct.pack("<8xq24x", time)))
