"""A row as a document: its id, its stamp, its content and its fields."""

import json
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from jobs.connectors.database import readers
from jobs.connectors.database.statements import BODIES, FILE_SIZE
from jobs.policy.access.rules import AccessRule
from jobs.policy.content.results import Content, Download, Validators
from jobs.policy.scope.file_types import member_type, name_in

Row = Mapping[str, Any]

_NO_FIELDS = (*BODIES, FILE_SIZE, "readers")
_TYPES = {"text": ("txt", "text/plain"), "html": ("html", "text/html")}


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        return f"0x{value.hex()}" if value else ""
    return "" if value is None else str(value)


def texts_of(values: Sequence[Any]) -> list[str]:
    """`text_of` for each. A column of texts or numbers needs no call into Python."""
    return list(map(str if set(map(type, values)) <= {str, int} else text_of, values))


def size_of(row: Row) -> int:
    return sum(len(value) for value in row.values() if isinstance(value, str | bytes))


def hash_of(row: Row) -> str:
    """The stamp of a row whose time, if it has one, may not show its next change."""
    hashed = blake2b(digest_size=12)
    for value in row.values():
        data = value if isinstance(value, bytes) else _encoded(text_of(value))
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return f"#{hashed.hexdigest()}"


def rule_of(row: Row) -> AccessRule:
    return readers.rule_for(row["readers"]) if "readers" in row else readers.NO_COLUMN


def download_of(address: str, row: Row, body: str, listed: str) -> Download:
    """`listed` is the stamp that the inventory gave. Only a time that it gave can be trusted."""
    value, url = row[body], _words(row.get("url")).strip()
    data = value if isinstance(value, bytes) else _encoded(_words(value))
    name = _file_name(row, address) if body == "file" else ""
    file_type, content_type = _TYPES.get(body) or (member_type("", name), "")
    if not isinstance(value, bytes):
        content_type = f"{content_type or 'application/octet-stream'}; charset=utf-8"
    is_too_large = value is None and row.get(FILE_SIZE) is not None
    content = Content(
        address,
        file_type,
        data,
        content_type,
        unread_size=int(row[FILE_SIZE]) if is_too_large else None,
        name=name,
        fields=tuple(_fields(row)),
        url=url,
        is_exact=body != "file",
    )
    is_as_listed = listed and listed == text_of(row.get("changed_at"))
    return Download(
        content, Validators(listed if is_as_listed else hash_of(row)), rule=rule_of(row)
    )


def _file_name(row: Row, address: str) -> str:
    """The name whose ending tells the file's type, where its bytes do not."""
    if given := _words(row.get("file_name") or row.get("filename")).strip():
        return given
    in_url = _words(row.get("url")).partition("?")[0].rpartition("/")[2]
    names = (_words(row["title"]).strip(), in_url, name_in(address))
    return next((name for name in names if member_type("", name)), "")


def _fields(row: Row) -> Iterator[tuple[str, str]]:
    for name, value in row.items():
        if name == "id":
            yield name, text_of(value)
        elif name not in _NO_FIELDS and (name == "title" or not isinstance(value, bytes)):
            yield from ((name, _words(v)) for v in (value if isinstance(value, list) else [value]))


def _words(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return text_of(value)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
