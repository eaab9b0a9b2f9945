"""The one place where the bytes of a file or a response become text."""

from typing import NamedTuple

from w3lib.encoding import html_encoding, html_to_unicode, read_bom, to_unicode

UTF_8 = "text/plain; charset=utf-8"
"""The `content_type` for a file whose encoding must not be guessed. A byte order mark wins."""
UTF_8_HTML = "text/html; charset=utf-8"


_CHARSETS = {
    866: "ibm866",
    932: "shift_jis",
    936: "gbk",
    949: "euc-kr",
    950: "big5",
    65001: "utf-8",
}
_CHARSETS |= {10000: "macintosh", 20866: "koi8-r", 21866: "koi8-u", 54936: "gb18030"}
_CHARSETS |= {51932: "euc-jp", 51949: "euc-kr"} | dict.fromkeys(range(50220, 50223), "iso-2022-jp")
_CHARSETS |= {number: f"windows-{number}" for number in (874, *range(1250, 1259))}
_CHARSETS |= {28590 + part: f"iso-8859-{part}" for part in range(1, 16)}


class Decoded(NamedTuple):
    encoding: str
    text: str


def decode(data: bytes, content_type: str = "", address: str | None = None) -> Decoded:
    """Reads the bytes as a browser would. A byte that cannot be read becomes U+FFFD.

    w3lib goes by a byte order mark, then the charset in `content_type`, then a declaration in the
    text. Failing those, it detects the encoding, with the country of `address` as a hint.
    """
    return Decoded(*html_to_unicode(content_type, data, url=address))


def decode_plain(data: bytes, content_type: str = "") -> Decoded:
    """Like `decode`, for text that is no markup: a tag that it quotes declares nothing."""
    if read_bom(data)[0]:
        return decode(data)
    encoding = html_encoding(content_type, data.replace(b"<", b" "))
    return Decoded(encoding, to_unicode(data, encoding))


def content_type_of(code_page: int) -> str:
    """The `content_type` for text in one of Windows' code pages, or "" for an unknown one."""
    return f"text/plain; charset={_CHARSETS[code_page]}" if code_page in _CHARSETS else ""
