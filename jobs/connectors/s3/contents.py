"""What an object's headers say: its file type, whether its bytes are needed, and its metadata."""

from email.errors import HeaderParseError
from email.header import decode_header, make_header

from jobs.connectors.base import Context
from jobs.http.messages import Response
from jobs.policy.content.results import Content
from jobs.policy.scope.file_types import (
    ending_of,
    is_worth_opening,
    may_be_wanted,
    member_type,
    name_in,
    type_by_ending,
)

_METADATA = "x-amz-meta-"
# The other headers describe the request or the store, and not the document.
_OF_THE_DOCUMENT = ("content-language", "content-length", "content-type", "last-modified")


def content_of(address: str, response: Response, is_read: bool) -> Content:
    headers = [(name.lower(), value) for name, value in response.headers.items()]
    content_type = response.headers.get("Content-Type", "")
    return Content(
        address,
        _file_type(address, content_type),
        response.body,
        content_type,
        tuple(header for header in headers if header[0] in _OF_THE_DOCUMENT),
        unread_size=None if is_read else _size(response),
        fields=tuple(
            (name.removeprefix(_METADATA), _decoded(value))
            for name, value in headers
            if name.startswith(_METADATA)
        ),
    )


def name_may_be_wanted(address: str, context: Context) -> bool:
    wanted = context.profile.reading.file_types
    return is_worth_opening(type_by_ending(address), name_in(address), wanted)


def needs_bytes(address: str, context: Context, response: Response) -> bool:
    wanted, name = context.profile.reading.file_types, name_in(address)
    content_type = response.headers.get("Content-Type", "")
    return (
        _size(response) <= context.limits.body_bytes
        and is_worth_opening(_file_type(address, content_type), name, wanted)
        and bool(ending_of(name) or may_be_wanted(content_type, address, wanted))
    )


def _file_type(address: str, content_type: str) -> str:
    """The ending comes first, since many tools upload everything with one Content-Type."""
    return type_by_ending(address) if ending_of(name_in(address)) else member_type(content_type, "")


def _size(response: Response) -> int:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() and len(length) < 19 else 0


def _decoded(value: str) -> str:
    """S3 sends a value that is not ASCII as the encoded words of RFC 2047."""
    if not (value.isascii() and "=?" in value):
        return value
    try:
        return str(make_header(decode_header(value)))
    except (HeaderParseError, LookupError, ValueError):
        return value
