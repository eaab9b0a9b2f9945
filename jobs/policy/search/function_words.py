"""The words that make a sentence of a query, and that a hit need not hold."""

import re
from collections.abc import Collection

from jobs.policy.search.tokens import spellings, words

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
BY_LANGUAGE = {language: frozenset(words(listed)) for language, listed in _FUNCTION_WORDS.items()}
FUNCTION_WORDS = frozenset().union(*BY_LANGUAGE.values())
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
    for listed in BY_LANGUAGE.values():
        if len(own := present & listed - BY_LANGUAGE["en"]) > 1:
            sure |= own
    korean = {one for one in typed if _KOREAN_QUESTION.fullmatch(one)}
    return korean | {one for one, word in plain.items() if word in sure}
