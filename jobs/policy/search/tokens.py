"""The words of a text, as the built-in search stores them and asks for them.

Both databases get text that is already folded, so they agree on what a word is. Folding goes
character by character, which lets a snippet find its way back into the original text.
"""

import re
import unicodedata
from collections.abc import Iterator

LONGEST_WORD = 100
# Rare letters that stand in a word for ++ and #, since the databases keep only letters and digits.
_PLUSES, _SHARP = "\u1429", "\u01c2"
_SIGNS = re.compile(r"[+＋][+＋]|[#＃♯]")

# Scripts written without spaces. Each character counts as a word, and a word of several
# characters is looked for as a phrase.
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # iteration marks
    (0x3040, 0x30FF),  # kana
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),  # Han
    (0xAC00, 0xD7AF),  # Hangul, which joins particles to its words
    (0x20000, 0x323AF),
)
_ACCENTS = ((0x0300, 0x036F), (0x0591, 0x05C7), (0x064B, 0x065F), (0xFE00, 0xFE0F))
# Letters whose accent Unicode does not separate, and joiners that are no part of a spelling.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
    | dict.fromkeys("\u00ad\u0640\u200c\u200d\u2060", "")
)


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if not _within(character, ((0xAC00, 0xD7AF),)):
            character = unicodedata.normalize("NFKD", character)
        self[code] = folded = "".join(map(self._part, character.casefold().translate(_PLAIN)))
        return folded

    @staticmethod
    def _part(character: str) -> str:
        category = unicodedata.category(character)[0]
        if category not in "LNM":
            return " "
        if category == "M" and _within(character, _ACCENTS):
            return ""
        if character.isdecimal() and not _within(character, _UNSPACED):
            return str(int(character))
        return f" {character} " if _within(character, _UNSPACED) else character


class _FoldingWithSigns(_Folding):
    @staticmethod
    def _part(character: str) -> str:
        category = unicodedata.category(character)
        if category == "Pd" or character == "−":
            return "-"
        if character in "+#♯*.,:/":
            return character.replace("♯", "#")
        if character in "%‰§@" or (category in ("Sc", "Sm", "So") and character not in "|®©"):
            return f" {character} "
        return _Folding._part(character)


class _Spelling(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_kept = unicodedata.category(character)[0] in "LNM" and not is_unspaced(character)
        self[code] = kept = character if is_kept else " " * bool(_FOLDING[code])
        return kept


_FOLDING, _WITH_SIGNS, _SPELLING = _Folding(), _FoldingWithSigns(), _Spelling()
_OF_ASCII = bytes(ord(_FOLDING[code]) if code < 128 else code for code in range(256))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def is_unspaced(word: str) -> bool:
    """Whether the word begins in a script that is written without spaces."""
    return _within(word[0], _UNSPACED)


def fold(text: str) -> str:
    """Lower case, no accents, and spaces for everything between words."""
    if text.isascii() or len(encoded := text.encode(errors="replace")) > 1.1 * len(text):
        return text.translate(_FOLDING)
    # Several times as fast, for a text that is mostly ASCII.
    rest = encoded.translate(_OF_ASCII).decode()
    return _NOT_ASCII.sub(lambda found: found[0].translate(_FOLDING), rest)


def fold_with_signs(text: str) -> str:
    """Like `fold`, but a symbol stands as a word, and `+#*.,:/-` stay where they are."""
    return text.translate(_WITH_SIGNS)


def words(text: str) -> list[str]:
    return spaced(text).split()


def spaced(text: str) -> str:
    """The text's folded words, separated by white space. C++ and C# are words of their own."""
    folded, half = fold(_with_signs_as_letters(text)), LONGEST_WORD // 2
    if all(" " in folded[at : at + half] for at in range(0, len(folded) - half + 1, half)):
        return folded  # no word can be too long
    return " ".join(word[:LONGEST_WORD] for word in folded.split())


def words_with_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """The text's `words`, each with its start and end in the text. Slow, so keep the text short."""
    word, start, end = "", 0, 0
    for index, character in enumerate(_with_signs_as_letters(text) + " "):
        for part in _FOLDING[ord(character)]:
            if part != " ":
                word, start, end = word + part, start if word else index, index + 1
            elif word:
                yield word[:LONGEST_WORD], start, end + (len(word) == 2 and word[1] == _PLUSES)
                word = ""


def lowered(text: str) -> str:
    """Python's own lower case of the Turkish İ has two dots."""
    return text.replace("İ", "i").lower()


def spellings(text: str) -> set[str]:
    """The text's words of letters in lower case, with their accents, as a stemmer needs them."""
    found = lowered(unicodedata.normalize("NFC", text)).translate(_SPELLING).split()
    return {word for word in set(found) if word.isalpha() or not any(map(str.isnumeric, word))}


def _with_signs_as_letters(text: str) -> str:
    """Keeps the length. After a longer word, ++ is a word of its own: Notepad finds Notepad++."""

    def letters(found: re.Match[str]) -> str:
        start, end = found.span()
        second, last = (text[at] if at >= 0 else " " for at in (start - 2, start - 1))
        is_lone = _is_letter(last) and not (_is_letter(second) or second.isdigit())
        after = text[end : end + 1] or " "
        if len(found[0]) == 1:
            return _SHARP if is_lone and not (_is_letter(after) or after.isdigit()) else " "
        if is_lone:
            return f"{_PLUSES} "
        return f" {_PLUSES}" if _is_letter(last) and not after.isalnum() else "  "

    has_signs = any(sign in text for sign in "+＋#＃♯")
    return _SIGNS.sub(letters, text) if has_signs else text


def _is_letter(character: str) -> bool:
    return character.isalpha() and not is_unspaced(character)
