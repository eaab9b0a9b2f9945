"""The texts of links to a page: which say something, which are kept, and what they add."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from jobs.policy.common.text import one_line

MOST_TEXTS = 20
LONGEST_TEXT = 100

# A text says nothing if it has only words such as these.
_FILLERS = frozenset(
    """
    a and at back click continue details download first for forward full go here home info
    information it last learn link more newer next now older on open out page permalink prev
    previous read reading see show the this to top up view find
    appendix chapter example fig figure footnote part section step table
    abbildung abschnitt anhang kapitel tabelle teil chapitre capítulo sección
    dazu diese dieser erfahren herunterladen hier klicken lesen mehr nächste oben nach seite
    startseite vorherige weiter weiterlesen zur zurück
    accueil cliquez en ici la lien lire plus précédent retour savoir suite suivant télécharger voir
    anterior aquí aqui clic clique descargar haga haz inicio leer leia mais más próximo saiba
    siguiente ver volver
    avanti clicca di indietro leggi più precedente qui successivo tutto
    klik lees meer terug verder volgende vorige
    далее здесь назад подробнее тут читать
    こちら ここ 詳細 詳しくはこちら 続きを読む もっと見る 次へ 前へ 戻る
    这里 点击这里 更多 详情 阅读更多 上一页 下一页 返回 首页
    """.split()  # noqa: SIM905
)
_LETTERS = re.compile(r"[^\W\d_]+")
_ADDRESS = re.compile(r"(?:[a-z]+://|www\.|\.*/|[\w.-]+\.[a-z]{2,}/)\S*")
_AROUND_A_WORD = ".,:;!?()[]\"'“”„‘’«»"


def telling(text: str) -> str:
    """A link's text as it is kept, or "" if it says nothing about the target."""
    return _telling(text[: 20 * LONGEST_TEXT])


@lru_cache(maxsize=2048)
def _telling(text: str) -> str:
    line = one_line(text)
    if len(line) > LONGEST_TEXT:
        line = line[: LONGEST_TEXT + 1].rpartition(" ")[0] or line[:LONGEST_TEXT]
    lower = line.lower()
    if _FILLERS.issuperset(_LETTERS.findall(lower)) or _ADDRESS.fullmatch(lower):
        return ""
    return line


def commonest(pages_by_text: Mapping[str, int]) -> list[str]:
    """Texts that differ only in case count as one, under their commonest spelling."""
    if len(pages_by_text) < 2:
        return list(pages_by_text)
    spellings: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for text in sorted(pages_by_text, key=lambda text: (-pages_by_text[text], text)):
        totals[spellings.setdefault(text.casefold(), text)] += pages_by_text[text]
    return sorted(totals, key=lambda text: (-totals[text], text))[:MOST_TEXTS]


def added_words(texts: Iterable[str], title: str) -> set[str]:
    """The words by which the texts make a page findable that its title does not."""
    return _words(" ".join(texts)) - _words(title)


def _words(text: str) -> set[str]:
    return {word.strip(_AROUND_A_WORD) for word in text.casefold().split()} - {""}
