"""From RTF's bytes to its control words, braces and decoded text."""

import re
from collections.abc import Iterator

from jobs.extract.documents.ole import encoding_of

Token = tuple[str, int | None] | str
"""A control word with its number, or text. A brace and the star count as control words."""

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([\da-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL
)
_CODE_PAGES = {0: 1252, 77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253}
_CODE_PAGES |= {162: 1254, 163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874}
_CODE_PAGES |= {238: 1250, 254: 437, 255: 850}
_CHARACTER_SETS = {"mac": 10000, "pc": 437, "pca": 850}
_CHARACTERS = {"line": "\n", "tab": "\t", "emdash": "—", "endash": "–", "bullet": "•"}
_CHARACTERS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”"}
_CHARACTERS |= {"zwj": "\u200d", "zwnj": "\u200c", "_": "-", "-": ""}
_CHARACTERS |= dict.fromkeys(("emspace", "enspace", "qmspace", "column", "page", "~"), " ")


def tokens(body: bytes) -> Iterator[Token]:
    decoder, at = _RtfDecoder(), 0
    while found := _TOKEN.search(body, at):
        at = found.end()
        letters, digits, hexadecimal, symbol, brace, plain = found.groups()
        if plain or hexadecimal or symbol in (b"\\", b"{", b"}"):
            decoder.add_bytes(plain or symbol or bytes([int(hexadecimal, 16)]))
            continue
        word = "par" if symbol in (b"\r", b"\n") else (letters or symbol or brace).decode("latin-1")
        number = int(digits) if digits else None
        if word == "bin":
            at += max(0, number or 0)
        elif not decoder.take(word, number):
            if text := decoder.text():
                yield text
            yield word, number
    if text := decoder.text():
        yield text


class _RtfDecoder:
    """Bytes are in their font's code page. A Unicode character is followed by stand-ins."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._text: list[str] = []
        self._code_page = 1252
        self._fonts: dict[int | None, int] = {}
        self._default_font: int | None = None
        self._font: int | None = None
        self._stand_ins = 1
        self._to_skip = 0
        self._outer: list[tuple[int | None, int]] = []

    def add_bytes(self, data: bytes) -> None:
        self._bytes += data[self._to_skip :]
        self._to_skip = max(0, self._to_skip - len(data))

    def take(self, word: str, number: int | None) -> bool:
        """Follows a control word, and says whether it concerns the characters alone."""
        if self._bytes:
            self._decode()
        self._to_skip = 0
        match word:
            case "u" if number is not None:
                self._text.append(chr(number % 2**16))
                self._to_skip = self._stand_ins
            case "uc":
                self._stand_ins = max(0, number or 0)
            case "f":
                self._font = number
            case "deff":
                self._default_font = number
            case "fcharset" if number in _CODE_PAGES:
                self._fonts[self._font] = _CODE_PAGES[number]
            case "cpg" if number:
                self._fonts[self._font] = number
            case "ansicpg" | "mac" | "pc" | "pca":
                self._code_page = _CHARACTER_SETS.get(word) or number or self._code_page
            case _ if word in _CHARACTERS:
                self._text.append(_CHARACTERS[word])
            case _:
                if word == "{":
                    self._outer.append((self._font, self._stand_ins))
                elif word == "}" and self._outer:
                    self._font, self._stand_ins = self._outer.pop()
                elif word == "plain":
                    self._font = None
                return False
        return True

    def text(self) -> str:
        if self._bytes:
            self._decode()
        if not self._text:
            return ""
        text, self._text = "".join(self._text), []
        # Emoji arrive as two surrogates.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")

    def _decode(self) -> None:
        code_page = self._fonts.get(self._font, self._code_page)
        if self._font is None and self._fonts.get(self._default_font, 1252) != 1252:
            code_page = self._fonts[self._default_font]
        encoding = "ascii" if self._bytes.isascii() else encoding_of(code_page)
        self._text.append(self._bytes.decode(encoding, "replace"))
        self._bytes.clear()
