"""Undoing the escapes that a program has left in a title."""

import contextlib
import html.entities
import re
from urllib.parse import unquote

_ENTITY = re.compile(r"&(?:amp;)*(#?\w+;)")
_CODE_POINTS = re.compile(r"(?:\\u[0-9a-fA-F]{4}|%u[0-9A-F]{4}|_x[0-9a-fA-F]{4}_)+")
_DIGITS = re.compile(r"[0-9a-fA-F]{4}")
_PERCENT = re.compile(r"%20|%[C-E][0-9A-F]%[89AB][0-9A-F]", re.IGNORECASE)
_SLASHED_QUOTE = re.compile(r"(?<=\w)\\+(?=['’]\w)")
_GARBLED = re.compile(r"\ufffd|\?{4}|â€|Ã[¡-¿]")


def unescaped(title: str) -> str:
    """Reads `Q&amp;A`, `Caf\\u00e9`, `Annual%20report` and `CafÃ©` as they were meant."""
    if not title.isascii():
        with contextlib.suppress(UnicodeError):  # UTF-8 that was taken for a Western encoding
            title = b"".join(map(_western_byte, title)).decode()
    title = _CODE_POINTS.sub(_characters, title)
    title = " ".join(map(_unquoted, title.split(" "))) if "%" in title else title
    title = _SLASHED_QUOTE.sub("", title)
    return _ENTITY.sub(_entity, title)


def is_garbled(title: str) -> bool:
    """Whether letters were lost in a way that cannot be undone."""
    return _GARBLED.search(title) is not None


def _western_byte(character: str) -> bytes:
    return character.encode("latin-1" if character <= "\xff" else "cp1252")


def _characters(found: re.Match[str]) -> str:
    """One escape between spaces is more likely what the title is about."""
    units = _DIGITS.findall(found[0])
    before, after = found.string[: found.start()][-1:], found.string[found.end() :][:1]
    text = bytes.fromhex("".join(units)).decode("utf-16-be", "replace")
    is_alone = len(units) == 1 and not (before + after).strip()
    return found[0] if is_alone and (text.isalpha() or not text.isprintable()) else text


def _unquoted(word: str) -> str:
    is_escaped = _PERCENT.search(word) and word != "%20" and "://" not in word
    return plain if is_escaped and "\ufffd" not in (plain := unquote(word)) else word


def _entity(found: re.Match[str]) -> str:
    """`R&notes;` is no entity, though it starts as `&not` does."""
    name = found[1]
    return html.unescape(f"&{name}") if name[0] == "#" or name in html.entities.html5 else found[0]
