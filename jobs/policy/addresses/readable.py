"""Decoding addresses for people to read. Links and programs always get the exact address."""

import re
import unicodedata
from urllib.parse import quote, unquote

from ada_url import idna_to_ascii, idna_to_unicode

_FILE = "file://"
_SHARE = "smb://"

# Finds the addresses in a sentence. A quoted `regex:` pattern is left as it is, because it is
# matched against the encoded address.
_ADDRESS = re.compile(
    r"(?<!regex:)(?<!\^)\b(?P<origin>[a-z][a-z0-9+]{0,30}://[^/\s]*)(?P<rest>\S*)"
    r"|(?<!\S)(?P<name>(?:[a-z0-9*-]+\.)*xn--[a-z0-9.:-]+)"
)
_LABEL = re.compile(r"(?<![a-z0-9_-])xn--[a-z0-9-]+")
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_UNSEEN_SPACES = re.compile(r" {2,}| \Z")
# Characters that stay encoded: invisible ones, and those that look like an address's punctuation.
_MISLEADING = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\ufffd"
    "\U000e0100-\U000e01ef\u0337\u0338\u2044\u2215\u2216\u2571\u29f5\u29f8\u29f9／＼？＃％]"
)
_LIKE_LATIN = frozenset("асԁеһіјӏорԛѕԝхуοικνρυ-0123456789")


def readable(text: str) -> str:
    """Decodes an address, or each address in a sentence, as far as that is safe.

    A file's address is shown as its path, and so is a share's.
    """
    if not any(sign in text for sign in ("%", "xn--", _FILE, _SHARE)):
        return text
    return _ADDRESS.sub(_address, text)


def _address(found: re.Match[str]) -> str:
    origin, rest = found["origin"], found["rest"]
    if found["name"]:
        return _LABEL.sub(_label, found["name"])
    if origin.startswith(_SHARE):
        server = origin.removeprefix(_SHARE)
        if ":" in server or not rest:  # a UNC path can hold neither a port nor IPv6
            return origin + _decoded(rest, kept=r"[/\\%]")
        origin = _FILE + server
    if not origin.startswith(_FILE):
        return _LABEL.sub(_label, origin) + _decoded(rest, kept=r'[^ "<>]')
    path = _decoded(origin.removeprefix(_FILE) + rest, kept=r"[/\\]")
    return path if path.startswith("/") else "\\\\" + path.replace("/", "\\")


def _decoded(text: str, kept: str) -> str:
    """Decodes percent escapes, except for the ASCII characters that `kept` matches.

    Those would mean something else without their escape.
    """

    def shown(character: str) -> str:
        is_kept = re.match(kept, character) if character.isascii() else _MISLEADING.match(character)
        is_safe = character.isprintable() and not is_kept
        return character if is_safe else "".join(f"%{byte:02X}" for byte in _bytes(character))

    def run(escapes: re.Match[str]) -> str:
        return "".join(map(shown, unquote(escapes[0], errors="surrogateescape")))

    return _UNSEEN_SPACES.sub(lambda spaces: quote(spaces[0]), _ESCAPES.sub(run, text))


def _bytes(character: str) -> bytes:
    return character.encode(errors="surrogateescape")


def _label(found: re.Match[str]) -> str:
    """Decodes one punycode label of a name, unless the result could pass for Latin letters."""
    label = idna_to_unicode(found[0])
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in label}
    is_mixed = len(scripts & {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE"}) > 1
    misleads = is_mixed or set(label) <= _LIKE_LATIN or _MISLEADING.search(label)
    is_same = idna_to_ascii(label) == found[0].encode()
    return label if is_same and label.isprintable() and not misleads else found[0]
