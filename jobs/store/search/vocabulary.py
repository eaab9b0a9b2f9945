"""The words of all documents, each with its stem in its document's language.

It holds the words of restricted documents too. So show none of them to a reader until a trimmed
search has found it.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import ClassVar

from django.db import transaction

from jobs.policy.search import languages, typos
from jobs.policy.search.tokens import fold, spellings
from jobs.store import bulk
from jobs.store.search import fulltext

TABLE = "jobs_searchvocabulary"
_LONGEST = 60
# Finnish or Turkish has hundreds for one word. The shortest are the commonest.
_MOST_FORMS = 40
_CHECKED_AT_ONCE = 500
_MOST_REMEMBERED = 60_000
_LAST_CHARACTER = "\U0010ffff"

Row = tuple[str, str]
"""A folded word, and a stem as `languages.stems` gives it."""


class _Remembered:
    """By language, pieces of text whose words this process has stored.

    They hold for one *edition* of the table. Its name is the stem of the empty word, whose row goes
    whenever other rows do.
    """

    edition = ""
    pieces: ClassVar[dict[str, set[str]]] = {}


class NewWords:
    """The words of these pairs of a language and a text. They are prepared before any lock."""

    def __init__(self, texts: Sequence[tuple[str, str]]) -> None:
        self._texts, self._edition = texts, _Remembered.edition
        self._prepare(_Remembered.pieces)

    def _prepare(self, known: Mapping[str, set[str]]) -> None:
        pieces: dict[str, set[str]] = defaultdict(set)
        for language, text in self._texts:
            pieces[language].update(text.split())
        self._pieces = {one: found - known.get(one, set()) for one, found in pieces.items()}
        self._rows = _rows_for(self._pieces)

    def store(self) -> None:
        """Call it in the transaction that stores the texts' entries."""
        first = f"SELECT stem FROM {TABLE} WHERE word = '' ORDER BY stem LIMIT 1"
        sql = f"INSERT INTO {TABLE} (word, stem) SELECT '', %s WHERE NOT EXISTS ({first})"
        bulk.query(sql, f"0{secrets.token_hex(8)}")  # it sorts before every language
        if (edition := bulk.query(first)[0][0]) != self._edition and self._edition:
            self._prepare({})
        add(self._rows)
        transaction.on_commit(partial(self._remember, edition))

    def _remember(self, edition: str) -> None:
        known = _Remembered.pieces
        if edition != _Remembered.edition or sum(map(len, known.values())) > _MOST_REMEMBERED:
            known.clear()
        _Remembered.edition = edition
        for language, found in self._pieces.items():
            short = (piece for piece in found if len(piece) <= _LONGEST)
            known.setdefault(language, set()).update(islice(short, _MOST_REMEMBERED))


def _rows_for(pieces: Mapping[str, set[str]]) -> list[Row]:
    rows: set[Row] = set()
    for language, found in pieces.items():
        every = languages.spellings_in(language, " ".join(found))
        spelt = [word for word in every if 1 < len(word) <= _LONGEST]
        folded = [word if word.isascii() else fold(word) for word in spelt]
        rows.update(zip(folded, languages.stems(language, spelt), strict=True))
        if language in languages.ALSO_UNSTEMMED:
            rows.update((word, f"{language} {word}") for word in folded)
    return sorted(row for row in rows if row[0] and " " not in row[0])


def add(rows: list[Row]) -> None:
    if not rows:
        return
    if bulk.is_sqlite():
        pairs = "json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(%s)"
    else:
        pairs = "value ->> 0, value ->> 1 FROM json_array_elements(%s::json)"
    sql = f"INSERT INTO {TABLE} (word, stem) SELECT {pairs} WHERE TRUE ON CONFLICT DO NOTHING"
    bulk.query(sql, json.dumps(rows, ensure_ascii=False))


def forms_of(word: str, typed: str, also: Collection[str] = ()) -> list[str]:
    """The other words with the stem of this one, in any language of the documents.

    `also` are spellings that may be among them although no document holds them.
    """
    stems = {stem for (stem,) in _select("stem", "word", [word])}
    for spelling in {word, *(one for one in spellings(typed) if fold(one) == word)}:
        stems.update(languages.possible_stems(spelling))
    forms = {form for (form,) in _select("word", "stem", stems)}
    if alike := [one for one in also if fold(one)[:2] == word[:2]]:
        for language in _languages():
            pairs = zip(alike, languages.stems(language, alike), strict=True)
            forms.update(fold(one) for one, stem in pairs if stem in stems)
    return sorted(forms - {word}, key=lambda form: (len(form), form))[:_MOST_FORMS]


def known(words: Collection[str]) -> set[str]:
    return {word for (word,) in _select("word", "word", words)}


def _languages() -> list[str]:
    """Those that some document is in."""
    one = f"(SELECT min(stem) FROM {TABLE} WHERE stem > %s)"
    every = sorted(languages.STEMMED)
    (firsts,) = bulk.query(f"SELECT {', '.join([one] * len(every))}", *every)
    return sorted({stem.partition(" ")[0] for stem in firsts if stem})


def near(word: str) -> list[tuple[int, str]]:
    """The words that a typo could have turned into this one: see `typos.nearest`."""
    edits = typos.most_edits(word)
    alike = bulk.query(
        f"SELECT word FROM {TABLE} WHERE word >= %s AND word < %s "
        "AND length(word) BETWEEN %s AND %s",
        *(word[0], word[0] + _LAST_CHARACTER, len(word) - edits, len(word) + edits),
    )
    return typos.nearest(word, {one for (one,) in alike} | known(typos.with_another_start(word)))


def prune(after: str) -> str:
    """Drops those of the next words that no entry holds. Returns the last, or "" at the end."""
    sql = f"SELECT DISTINCT word FROM {TABLE} WHERE word > %s ORDER BY word LIMIT %s"
    if not (chunk := [word for (word,) in bulk.query(sql, after, _CHECKED_AT_ONCE)]):
        return ""
    unheld = f"{_among('word')} AND NOT {fulltext.index().holding('word')}"
    if stale := bulk.query(f"SELECT word FROM {TABLE} WHERE {unheld}", json.dumps(chunk)):
        with transaction.atomic():
            if not bulk.is_sqlite():  # waits for a batch that may be adding one of them again
                bulk.query(f"LOCK TABLE {TABLE} IN SHARE ROW EXCLUSIVE MODE")
            bulk.query(f"DELETE FROM {TABLE} WHERE {unheld}", json.dumps([w for (w,) in stale]))
            bulk.query(f"DELETE FROM {TABLE} WHERE word = ''")
    return chunk[-1]


def _select(columns: str, by: str, values: Collection[str]) -> list[tuple[str, ...]]:
    listed = json.dumps(list(values), ensure_ascii=False)
    return bulk.query(f"SELECT {columns} FROM {TABLE} WHERE {_among(by)}", listed)


def _among(column: str) -> str:
    if bulk.is_sqlite():
        return f"{column} IN (SELECT value FROM json_each(%s))"
    return f"{column} = ANY(ARRAY(SELECT json_array_elements_text(%s::json)))"
