"""The compressed RTF that Outlook keeps a body in. It often wraps HTML ([MS-OXRTFEX])."""

import re
from itertools import groupby
from typing import NamedTuple

from compressed_rtf import decompress

from jobs.extract.containers.mail import html_body
from jobs.extract.documents import RawFile, read_document
from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile
from jobs.policy.common.decoding import content_type_of, decode_plain
from jobs.policy.common.limits import Limits

_TOKEN = re.compile(
    rb"\\([a-z]++)(-?\d{1,9})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]++)", re.DOTALL
)
_CODE_PAGE = re.compile(rb"\\ansicpg(\d{1,5})")
_FONT = re.compile(rb"\\f(\d{1,9})[^;{}]{0,100}?\\fcharset(\d{1,3})")
_CODE_PAGES_OF_FONTS = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258}
_CODE_PAGES_OF_FONTS |= {177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}
_CHARACTERS = {b"par": "\n", b"line": "\n", b"tab": "\t", b"bullet": "•", b"~": "\xa0", b"_": "-"}
_CHARACTERS |= {b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”"}
_CHARACTERS |= {b"endash": "–", b"emdash": "—"}
_NO_TEXT = (b"*", b"fonttbl", b"colortbl", b"stylesheet", b"pict", b"pntext")
_MOST_EXPANSION = 8  # 17 bytes from a reference of 2, and its bit in a byte of flags
_HEADER_BYTES = 200


def rtf_body(compressed: bytes, limits: Limits) -> ParsedFile:
    if len(compressed) * _MOST_EXPANSION > limits.body_bytes:
        raise UnreadableFile(DAMAGED)
    try:
        rtf: bytes = decompress(compressed)
    except Exception:  # it raises nothing more specific
        raise UnreadableFile(DAMAGED) from None
    if b"\\fromhtml" in rtf[:_HEADER_BYTES]:
        return html_body(_wrapped_html(rtf))
    found = read_document("rtf", RawFile(rtf.rstrip(b"\0"), limits))
    if not isinstance(found, ParsedFile) or found.is_damaged:
        raise UnreadableFile(DAMAGED)
    return found


class _RtfGroup(NamedTuple):
    """`stand_ins`: how many characters follow a Unicode one, for readers that know no Unicode."""

    code_page: int
    is_skipped: bool = False
    is_only_rtf: bool = False
    stand_ins: int = 1


def _wrapped_html(rtf: bytes) -> str:
    default = int(found[1]) if (found := _CODE_PAGE.search(rtf)) else 1252
    fonts = {int(n): _CODE_PAGES_OF_FONTS.get(int(kind), default) for n, kind in _FONT.findall(rtf)}
    group, outer, to_skip = _RtfGroup(default), [], 0
    pieces: list[tuple[int, bytes]] = []  # each with its code page, or with 0 for UTF-16
    for token in _TOKEN.finditer(rtf):
        word, digits, byte, symbol, brace, text = token.groups()
        word, number, piece = word or symbol, int(digits or 1), (0, b"")
        if brace == b"{":
            outer.append(group)
        elif brace:
            group, to_skip = outer.pop() if outer else group, 0
        elif text or byte or symbol in (b"\\", b"{", b"}"):
            data = text or symbol or bytes.fromhex(byte.decode())
            piece, to_skip = (group.code_page, data[to_skip:]), max(to_skip - len(data), 0)
        elif word == b"u":
            piece, to_skip = (0, (number & 0xFFFF).to_bytes(2, "little")), group.stand_ins
        elif word in _CHARACTERS:
            piece = (0, _CHARACTERS[word].encode("utf-16-le"))
        elif word in _NO_TEXT:
            group = group._replace(is_skipped=True)
        elif word == b"htmltag":
            group = _RtfGroup(default, stand_ins=group.stand_ins)
        elif word == b"htmlrtf":
            group = group._replace(is_only_rtf=bool(number))
        elif word == b"f":
            group = group._replace(code_page=fonts.get(number, default))
        elif word == b"uc":
            group = group._replace(stand_ins=max(number, 0))
        if piece[1] and not (group.is_skipped or group.is_only_rtf):
            pieces.append(piece)
    runs = groupby(pieces, lambda piece: piece[0])
    return "".join(_text(b"".join(data for _, data in run), code_page) for code_page, run in runs)


def _text(data: bytes, code_page: int) -> str:
    if not code_page:
        return data.decode("utf-16-le", "ignore")
    return decode_plain(data, content_type_of(code_page)).text
