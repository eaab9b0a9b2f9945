"""The words of a text, as the built-in search stores them and asks for them.

Both databases get text that is already folded, so they agree on what a word is. Folding goes
character by character, which lets a snippet find its way back into the original text.
"""

import unicodedata

LONGEST_WORD = 100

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
    | dict.fromkeys("\u200c\u200d\u2060", "")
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


_FOLDING, _WITH_SIGNS = _Folding(), _FoldingWithSigns()


def fold(text: str) -> str:
    """Lower case, no accents, and spaces for everything between words."""
    return text.translate(_FOLDING)


def fold_with_signs(text: str) -> str:
    """Like `fold`, but a symbol stands as a word, and `+#*.,:/-` stay where they are."""
    return text.translate(_WITH_SIGNS)


def words(text: str) -> list[str]:
    return [word[:LONGEST_WORD] for word in fold(text).split()]


def spaced(text: str) -> str:
    """The text's `words`, separated by white space.

    If no word can be too long, the folded text is returned without being split, which is faster.
    """
    folded, half = fold(text), LONGEST_WORD // 2
    if all(" " in folded[at : at + half] for at in range(0, len(folded) - half + 1, half)):
        return folded
    return " ".join(words(text))
