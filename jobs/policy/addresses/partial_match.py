"""Turns a typed part of an address into a regular expression that finds it in stored addresses.

Stored addresses are percent-encoded, and neither database can decode them. So the expression lists
the ways in which each character may be stored. It uses only the syntax that Python and PostgreSQL
share. It spells out upper and lower case, so that no locale matters and no text can match in two
ways.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from ada_url import idna_to_ascii, idna_to_unicode

_HEX = "[0-9A-Fa-f]"
_OUTSIDE_AN_ESCAPE = f"(?<!%)(?<!%{_HEX})"
_ESCAPE = re.compile(f"%{_HEX}")
_ESCAPED_SLASH = re.compile("%(?=2f)", re.IGNORECASE)
_UNIT = re.compile(r"\s+|ss(?![\u0300-\u036f])|.[\u0300-\u036f]*", re.DOTALL)
_PARTS = re.compile(r"(\w*:?//)?([^/]*)(.*)", re.DOTALL)
# Other spellings that a typed character matches, besides its cases and Unicode forms.
_ALIKE = {"ss": ["ß", "ẞ"], "σ": ["ς"], "i̇": ["i"], "ı": ["i"], "\\": ["/"]}
_ALIKE[" "] = ["\xa0", "\u202f", "\u3000"]
_LONGEST_HINT = 50


class Sought(NamedTuple):
    """One search. Every address that `expression` matches contains one of the plain `hints`.

    The hints are quicker to look for, so they can rule addresses out first.
    """

    expression: str
    hints: list[str]


def readings(typed: str, international_names: Iterable[str]) -> list[Sought]:
    """One search for each way to read the typed text: decoded, as typed, or as a server's name.

    `international_names`: the known servers whose names have an `xn--` label.
    """
    decoded = unquote(_ESCAPED_SLASH.sub("%25", typed))
    found = [_reading(text) for text in dict.fromkeys([decoded, typed])]
    if _ESCAPE.search(typed):  # perhaps half a character, or one that is not UTF-8
        found.append(Sought(_either_case(typed), [typed[:_LONGEST_HINT]]))
    if parts := _PARTS.fullmatch(decoded):
        scheme, name, rest = parts.groups("")
        if names := _names(name, bool(scheme), bool(rest), international_names):
            any_name = "|".join(map(re.escape, names))
            found.append(Sought(f"{_spelled(scheme)}(?:{any_name}){_spelled(rest)}", ["xn--"]))
    return found


def _names(part: str, is_start: bool, is_end: bool, known: Iterable[str]) -> list[str]:
    """The stored server names that contain `part` once they are decoded from punycode."""
    if not part:
        return []
    start, end = "^" if is_start else "", "$" if is_end else ""
    wanted = re.compile(start + re.escape(_folded(part)) + end)
    names = {name for name in known if wanted.search(_folded(_in_unicode(name)))}
    if "xn--" in (whole := idna_to_ascii(part).decode()) and whole.isprintable():
        names.add(whole)
    return sorted(names)


def _in_unicode(server: str) -> str:
    name, colon, port = server.partition(":")
    return idna_to_unicode(name) + colon + port


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFC", text).casefold())


def _reading(text: str) -> Sought:
    units = _units(text)
    letters = "".join(unit if _is_plain(unit) else " " for unit in units).split()
    longest = max(letters, key=len, default="")[:_LONGEST_HINT]
    rare = next((unit for unit in units if not unit.isascii()), units[0])
    is_telling = len(longest) > 2 or (longest and rare.isascii())
    # The guard keeps a match from starting inside an escape such as %2F. It is slow, so it is used
    # only if the text starts with a hexadecimal digit.
    guard = _OUTSIDE_AN_ESCAPE if re.match(_HEX, units[0]) else ""
    return Sought(guard + _spelled(text), [longest] if is_telling else _spellings(rare))


def _units(text: str) -> list[str]:
    return [" " if unit.isspace() else unit for unit in _UNIT.findall(_folded(text))]


def _is_plain(unit: str) -> bool:
    return unit.isascii() and unit.isalnum() and unit not in _ALIKE


def _spelled(text: str) -> str:
    return "".join(map(_any_spelling, _units(text)))


def _any_spelling(unit: str) -> str:
    if _is_plain(unit):
        return _either_case(unit)
    if unit == "%":
        return f"%(?:25|(?!{_HEX}{_HEX}))"
    return f"(?:{'|'.join(map(_either_case, _spellings(unit)))}){'+' if unit == ' ' else ''}"


def _spellings(unit: str) -> list[str]:
    """Each case and Unicode form of a character, both plain and percent-encoded.

    ASCII letters are given in lower case.
    """
    cases = {unit, unit.upper(), unit.title(), *_ALIKE.get(unit, ())}
    forms = {unicodedata.normalize("NFC", case) for case in cases}
    forms |= {unicodedata.normalize("NFD", case) for case in cases}
    plain = {re.sub("[A-Z]", lambda capital: capital[0].lower(), form) for form in forms}
    escaped = {re.sub("[^a-z0-9]", _escaped, form) for form in plain}
    in_a_query = {"+"} if unit == " " else set()
    return sorted({form for form in plain if form.isprintable()} | escaped | in_a_query)


def _escaped(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02x}" for byte in character[0].encode(errors="replace"))


def _either_case(text: str) -> str:
    return "".join(
        f"[{one.lower()}{one.upper()}]" if one.isascii() and one.isalpha() else re.escape(one)
        for one in text
    )
