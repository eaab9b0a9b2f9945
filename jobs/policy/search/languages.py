"""What the search knows of languages: their stems, their function words, and how to tell them."""

import re
from collections.abc import Sequence

import Stemmer

from jobs.policy.search.tokens import fold, words

# The words of which questions are made. A word that is a noun in another of these languages, such
# as the German "war", is left out.
_FUNCTION_WORDS = {
    "en": """a about am an and any anyone are as at be been being by can could did do does for from
        had has have how i if in into is it its me my of on or our should so than that the their
        them there these they this those to was we were what when where which who whom whose why
        will with would you your""",
    "de": """auf aus bei bin das dass dem den der des die du ein eine einem einen einer es für gibt
        habe haben ich im ist kann können mein meine meinen mich mir mit muss oder sich sie sind
        soll und viel viele vom von wann warum was welche welcher welches wenn wer werden wie wir
        wird wo zu zum zur""",
    "fr": """au aux avec ce ces cette combien dans de des dois du elle en est et faut il je la le
        les ma mes mon nous ou par peut peux pourquoi puis qu quand que quel quelle quelles quels
        qui quoi se sont sur un une vous""",
    "es": """al cómo con cuál cuáles cuándo cuánto cuántos de debo del dónde el en es la las lo los
        mi mis para por puede puedo qué quién se su un una y""",
    "it": """che chi ci con cosa degli dei del della delle di è gli il la le lo mia mio nel nella
        perché posso quale quali quando quanti quanto si sono un una uno""",
    "pt": """ao com como da das de dos é em eu meu minha na onde para por posso qual quais quando
        quanto que quem se um uma""",
    "nl": """aan bij dat de een en er het hoe hoeveel ik is je kan mijn moet naar op te van voor
        waar waarom wanneer wat welke wie zijn""",
    "sv": "att det en ett för hur jag kan med och på som till vad varför vem vilka vilken är",
    "ru": "в где для и из к как какие какой когда кто ли мне можно мой на о по почему с что это я",
}
_BY_LANGUAGE = {language: frozenset(words(listed)) for language, listed in _FUNCTION_WORDS.items()}
FUNCTION_WORDS = frozenset().union(*_BY_LANGUAGE.values())
# In Chinese and Japanese they stand inside a run of characters.
UNSPACED_FUNCTION_WORDS = re.compile(
    "[\u3041-\u309f]+|如何|怎[么麼][样樣办辦]?|怎[样樣]|[为為]?什[么麼]|哪[里裡儿些个個]?|多少|[请請][问問]"
    "|可以|是否|[应應][该該]|我[们們]?|[你的是吗嗎呢了何]"
)

# The languages that Snowball has a stemmer for.
STEMMED = frozenset(
    {"ar", "ca", "da", "de", "el", "en", "es", "et", "eu", "fi", "fr", "ga", "hi", "hu", "hy"}
    | {"id", "it", "lt", "ne", "nl", "no", "pt", "ro", "ru", "sr", "sv", "ta", "tr", "yi"}
)
_ALSO_CALLED = {"nb": "no", "nn": "no"}
_USUAL = "en"
_SAMPLE = 2000
_CLEAR_LEAD = 4


def language_of(text: str, declared: str) -> str:
    """The language to stem a document in.

    Templates and word processors often declare a language that the text is not in. So a declared
    language yields to one that has clearly more of its function words in the text.
    """
    declared = re.split(r"[^a-z]", declared.strip().lower())[0]
    declared = _ALSO_CALLED.get(declared, declared)
    if declared in STEMMED and declared not in _BY_LANGUAGE:
        return declared
    seen = FUNCTION_WORDS.intersection(fold(text[:_SAMPLE]).split())
    counts = {language: len(seen & listed) for language, listed in _BY_LANGUAGE.items()}
    likeliest = max(counts, key=counts.__getitem__)
    if declared in counts:
        return likeliest if counts[likeliest] >= counts[declared] + _CLEAR_LEAD else declared
    return likeliest if counts[likeliest] else _USUAL


def stems(language: str, spellings: Sequence[str]) -> list[str]:
    """Each is folded and names its language, so that it equals no stem of another language."""
    found = Stemmer.Stemmer(language, 0).stemWords(spellings)
    return [f"{language} {stem if stem.isascii() else fold(stem)}" for stem in found]


def possible_stems(spelling: str) -> list[str]:
    """A typed word's stem in every language, since a query is too short to tell its own."""
    return [stems(language, [spelling])[0] for language in STEMMED]
