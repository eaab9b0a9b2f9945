"""What the search knows of languages: their stems, their function words, and how to tell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import Stemmer

from jobs.policy.search.tokens import fold, spellings, words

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
    "fr": """au aux avec ce ces cette combien comment dans de des dois du elle en est et faut il je
        la le les ma mes mon nous ou où par peut peux pourquoi puis qu quand que quel
        quelle quelles quels qui quoi se sont sur un une vous""",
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
    "tr": """bir bu hangi için ile kaç kim mi mı mu mü nasıl ne neden nedir nerede nereden nereye
        ve veya""",
    "el": """από για είναι ένα η και με μια μου μπορώ να ο οι ποια ποιο ποιος πόσες πόσο πότε πού
        πώς σε στη στην στο στον τα τη την της τι τις το τον του""",
    "ar": "إلى أين على عن في كم كيف لماذا ما ماذا متى من هل هو هي يمكن يمكنني",
}
# These are also nouns or verbs, as in "company van" and "recycle bin".
_AMBIGUOUS = frozenset(
    """al bin che chi ci com comment con den die dos el em er hoe kim ma med mes mi mon mu ne op par
    que se sie som su till un uno van ve wat""".split()  # noqa: SIM905
)
_BY_LANGUAGE = {language: frozenset(words(listed)) for language, listed in _FUNCTION_WORDS.items()}
FUNCTION_WORDS = frozenset().union(*_BY_LANGUAGE.values())
_AS_SPELT = spellings(" ".join(_FUNCTION_WORDS.values()))
_KOREAN_QUESTION = re.compile(
    "어떻게|어디(?:에서|서|에)?|언제|왜|누[가구]|얼마나?|몇|(?:무엇|뭐|어디|언제|누구|얼마)(?:을|이|인가요|입니까|예요)?"
    "|[하되있]나요"
)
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


def function_words_among(typed: Collection[str]) -> set[str]:
    """Those of a query's words that only make it a sentence.

    One that is also a noun counts only beside another function word of its language. An accent
    makes another word: "thé" is not "the".
    """
    plain = {one: found[0] for one in typed if len(found := words(one)) == 1}
    plain = {
        one: word
        for one, word in plain.items()
        if word in FUNCTION_WORDS and (not word.isascii() or spellings(one) <= {word, *_AS_SPELT})
    }
    present = set(plain.values())
    sure = present - _AMBIGUOUS
    for listed in _BY_LANGUAGE.values():
        if len(own := present & listed - _BY_LANGUAGE[_USUAL]) > 1:
            sure |= own
    korean = {one for one in typed if _KOREAN_QUESTION.fullmatch(one)}
    return korean | {one for one, word in plain.items() if word in sure}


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
    if declared in STEMMED and declared not in _BY_LANGUAGE:
        return declared
    seen = FUNCTION_WORDS.intersection(fold(text[:_SAMPLE]).split())
    counts = {language: len(seen & listed) for language, listed in _BY_LANGUAGE.items()}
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
