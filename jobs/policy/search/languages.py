"""Telling a document's language, and the stems of its words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import Stemmer

from jobs.policy.search.function_words import BY_LANGUAGE, FUNCTION_WORDS
from jobs.policy.search.tokens import fold, spellings

# The languages that Snowball has a stemmer for.
STEMMED = frozenset(
    {"ar", "ca", "da", "de", "el", "en", "es", "et", "eu", "fi", "fr", "ga", "hi", "hu", "hy"}
    | {"id", "it", "lt", "ne", "nl", "no", "pt", "ro", "ru", "sr", "sv", "ta", "tr", "yi"}
)
# Their stemmer often cuts a singular shorter than its plural, so a word is also its own stem.
ALSO_UNSTEMMED = frozenset({"tr"})
_ALSO_CALLED = {"nb": "no", "nn": "no"}
_USUAL = "en"
# The likeliest language of each other script, by the first word of its letters' Unicode names.
_BY_SCRIPT = {
    "ARABIC": "ar",
    "ARMENIAN": "hy",
    "CYRILLIC": "ru",
    "DEVANAGARI": "hi",
    "GREEK": "el",
    "TAMIL": "ta",
}
_ALSO_IN_SCRIPT = {"sr": "ru", "ne": "hi"}
_TURKISH_LETTERS = re.compile("[ğıİ]")
_LETTERS_SAMPLED = 300
_SAMPLE = 2000
_CLEAR_LEAD = 4


def language_of(text: str, declared: str) -> str:
    """The language to stem a document in.

    Templates and word processors often declare a language that the text is not in. So a declared
    language yields to one that has clearly more of its function words in the text, and to that of
    the script in which most of the text is written.
    """
    declared = re.split(r"[^a-z]", declared.strip().lower())[0]
    declared = _ALSO_CALLED.get(declared, declared)
    if by_script := _language_of_script(text[:_SAMPLE]):
        return declared if _ALSO_IN_SCRIPT.get(declared) == by_script else by_script
    if declared in STEMMED and declared not in BY_LANGUAGE:
        return declared
    seen = FUNCTION_WORDS.intersection(fold(text[:_SAMPLE]).split())
    counts = {language: len(seen & listed) for language, listed in BY_LANGUAGE.items()}
    counts["tr"] += min(len(_TURKISH_LETTERS.findall(text[:_SAMPLE])), _CLEAR_LEAD)
    likeliest = max(counts, key=counts.__getitem__)
    if declared in counts:
        return likeliest if counts[likeliest] >= counts[declared] + _CLEAR_LEAD else declared
    return likeliest if counts[likeliest] else _USUAL


def _language_of_script(text: str) -> str:
    if text.isascii():
        return ""
    letters = filter(str.isalpha, text[:: len(text) // _LETTERS_SAMPLED + 1])
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in letters)
    return _BY_SCRIPT.get(max(scripts, key=scripts.__getitem__, default=""), "")


def spellings_in(language: str, text: str) -> set[str]:
    """In Turkish, the lower case of I has no dot."""
    return spellings(text.replace("I", "ı") if language == "tr" else text)


def stems(language: str, spelt: Sequence[str]) -> list[str]:
    """Each is folded and names its language, so that it equals no stem of another language."""
    found = Stemmer.Stemmer(language, 0).stemWords(spelt)
    return [f"{language} {stem if stem.isascii() else fold(stem)}" for stem in found]


def possible_stems(spelling: str) -> list[str]:
    """A typed word's stem in every language, since a query is too short to tell its own."""
    whole = [f"{language} {fold(spelling)}" for language in ALSO_UNSTEMMED]
    return [stems(language, [spelling])[0] for language in STEMMED] + whole
