"""The names of a ZIP's members. Older programs write them in a code page that they do not name."""

import re
import struct
from collections.abc import Sequence
from zipfile import ZipInfo

from jobs.policy.common.decoding import decode_plain

_HAS_UTF_8_NAME = 1 << 11
_UNICODE_PATH = 0x7075
_WESTERN = "cp850"
_WESTERN_LETTERS = frozenset("àáâãäåæçèéêëìíîïñòóôõöøùúûüýßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜ°ºª§")
# Even "größe" has only two such letters in a row, and any other script has more.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_CAPITAL_IN_A_WORD = re.compile(r"[a-z][À-Þ]|[A-Z][À-Þ][a-z]")
_SAMPLE_BYTES = 2**16


def names_of(entries: Sequence[ZipInfo]) -> list[str]:
    known = [_stated_name(entry) for entry in entries]
    unknown = (_raw(entry) for entry, name in zip(entries, known, strict=True) if name is None)
    encoding = _encoding(b" ".join(unknown)[:_SAMPLE_BYTES])
    return [
        _raw(entry).decode(encoding, "replace") if name is None else name
        for entry, name in zip(entries, known, strict=True)
    ]


def _raw(entry: ZipInfo) -> bytes:
    return entry.orig_filename.encode("cp437")


def _stated_name(entry: ZipInfo) -> str | None:
    """macOS and Linux write UTF-8 without saying so. WinRAR adds the name in an extra field."""
    if entry.flag_bits & _HAS_UTF_8_NAME:
        return entry.filename
    at = 0
    while at + 4 <= len(entry.extra):
        kind, size = struct.unpack_from("<HH", entry.extra, at)
        if kind == _UNICODE_PATH:
            return entry.extra[at + 9 : at + 4 + size].decode(errors="replace")
        at += 4 + size
    try:
        return _raw(entry).decode()
    except UnicodeDecodeError:
        return None


def _encoding(names: bytes) -> str:
    """Windows uses the code pages of DOS, and a browser's guess knows none for Western Europe."""
    western = names.decode(_WESTERN)
    strays = sum(not letter.isascii() and letter not in _WESTERN_LETTERS for letter in western)
    misfits = strays + len(_CAPITAL_IN_A_WORD.findall(western))
    if misfits * 4 < sum(byte > 127 for byte in names) and not _OTHER_SCRIPT.search(names):
        return _WESTERN
    return decode_plain(names).encoding
