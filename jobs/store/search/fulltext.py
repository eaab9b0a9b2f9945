"""The built-in search's full-text index: FTS5 on SQLite, a tsvector with GIN on PostgreSQL.

Both are given words that `policy.search.tokens` has folded, in the table `jobs_searchwords`, whose
key is the id of a `SearchEntry`. They hold words as they were written: a query brings the other
forms with it, from `vocabulary.py`.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from operator import add
from typing import Any, NamedTuple

from django.db import connection, transaction

from jobs.policy.search.query import Clause, Term
from jobs.policy.search.scoring import Fields
from jobs.policy.search.tokens import spaced, words
from jobs.store import bulk
from jobs.store.search import indexed_words
from jobs.store.search.indexed_words import EntryWords

# A tsvector holds 1 MB and 16,383 positions.
_POSITIONS = 16_000
_VECTOR_BYTES = 700_000
# Two rare letters. One keeps a phrase from running from one label into the next. The other starts
# a second copy of each word of the title, so that titles can be searched without the texts.
_BREAK, _IN_TITLE = "\u01c1", "\u01c0"
_PLAINLY = (
    "SELECT set_config('jit', 'off', TRUE), "
    "set_config('max_parallel_workers_per_gather', '0', TRUE)"
)

Columns = EntryWords | tuple[str, str]
"""A document's words in the form that the database stores. They are prepared before any lock."""
AnyOf = Sequence[Term]
Condition = tuple[str, Sequence[Any]]


class Matching(NamedTuple):
    """FROM and WHERE over the entries as `e`, with their parameters.

    `ranking` puts the best first, and has parameters of its own. `scanning` is an ORDER BY clause
    that costs no sorting. `entry_id` is the expression by which an entry's id is cheapest to test.
    """

    sql: str
    parameters: tuple[Any, ...]
    ranking: str
    ranking_parameters: tuple[Any, ...] = ()
    scanning: str = ""
    entry_id: str = "e.id"

    def where(self, condition: str, *parameters: Any) -> "Matching":
        sql = f"{self.sql} AND {condition}"
        return self._replace(sql=sql, parameters=(*self.parameters, *parameters))

    def among(self, entry_ids: Collection[int]) -> "Matching":
        return self.where(bulk.among(self.entry_id), bulk.numbers(entry_ids))

    def ranked_by(self, ranking: str) -> "Matching":
        return self._replace(ranking=ranking, ranking_parameters=())

    def first(self, columns: str, most: int) -> list[tuple[Any, ...]]:
        """Some matches, in the order that costs least."""
        sql = f"SELECT {columns} {self.sql} {self.scanning} LIMIT {most}"
        return _rows_of(sql, *self.parameters)

    def best(self, most: int) -> list[int]:
        sql = f"SELECT e.id {self.sql} ORDER BY {self.ranking}, e.id LIMIT {most}"
        return [pk for (pk,) in _rows_of(sql, *self.parameters, *self.ranking_parameters)]

    def holders_among(self, entry_ids: Collection[int]) -> set[int]:
        """Those of these entries that match."""
        found = self.among(entry_ids).first("e.id", len(entry_ids)) if entry_ids else []
        return {pk for (pk,) in found}

    def total(self) -> int:
        return _rows_of(f"SELECT count(*) {self.sql}", *self.parameters)[0][0]


def _rows_of(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """PostgreSQL takes any rare word for one in 200 entries.

    In a large index it would then start workers and a compiler, which cost more than the search.
    """
    if bulk.is_sqlite():
        return bulk.query(sql, *parameters)
    with connection.cursor() as cursor:
        cursor.execute(f"{_PLAINLY}; {sql}", parameters)
        cursor.nextset()
        return cursor.fetchall()


EVERY_ENTRY = Matching("FROM jobs_searchentry e WHERE TRUE", (), "e.id DESC")


def in_title(terms: AnyOf) -> AnyOf:
    """The terms that find only documents with one of these in their title."""
    return [Term(tuple(_IN_TITLE + word for word in term.words), term.prefix) for term in terms]


def _labels(fields: Fields) -> str:
    marked = " ".join(_IN_TITLE + word for word in words(fields.title))
    labels = (fields.title, fields.path, *fields.links, *fields.headings)
    return f"{marked} {spaced(f' {_BREAK} '.join(labels))}"


class Sqlite:
    """The table is contentless: it has the index, and no copy of the words. See `indexed_words`."""

    key = "rowid"

    def columns(self, document_id: int, fields: Fields) -> Columns:
        return EntryWords(document_id, _labels(fields), spaced(fields.text), fields.text)

    def write(self, entries: Mapping[int, Any]) -> None:
        indexed_words.note(entries)
        rows = [(pk, entry.labels, entry.words) for pk, entry in sorted(entries.items())]
        bulk.load("jobs_searchwords", ["rowid", "title", "text"], rows)

    def delete(self, entry_ids: Collection[int]) -> None:
        held = present(entry_ids)
        rows = [("delete", *row) for row in indexed_words.take(entry_ids) if row[0] in held]
        bulk.load("jobs_searchwords", ["jobs_searchwords", "rowid", "title", "text"], rows)

    def mend(self) -> bool:
        """Checks the index, and empties it if it is damaged. True if it was. Blocks writers."""
        if not bulk.is_damaged("jobs_searchwords"):
            return False
        with transaction.atomic(), connection.cursor() as cursor:
            self.clear(cursor)
        return True

    def clear(self, cursor: Any) -> None:
        cursor.execute("INSERT INTO jobs_searchwords (jobs_searchwords) VALUES ('delete-all')")
        cursor.execute(f"DELETE FROM {indexed_words.TABLE}")

    def matching(self, all_of: Sequence[AnyOf], unwanted: AnyOf = ()) -> Matching:
        expression = " AND ".join(map(_any_phrase, all_of))
        return Matching(
            "FROM jobs_searchwords CROSS JOIN jobs_searchentry e "
            "WHERE e.id = jobs_searchwords.rowid AND jobs_searchwords MATCH %s",
            (f"({expression}) NOT {_any_phrase(unwanted)}" if unwanted else expression,),
            ranking="bm25(jobs_searchwords, 3.0, 1.0)",
            scanning="ORDER BY jobs_searchwords.rowid DESC",
            # The unary plus keeps SQLite from running the search once for each id.
            entry_id="+jobs_searchwords.rowid",
        )

    def weighted(self, matching: Matching, rarities: Mapping[Clause, float]) -> Matching:
        """FTS5 knows by itself how rare each word is."""
        return matching

    def best_passing(self, matching: Matching, condition: Condition, most: int) -> list[int]:
        return matching.where(condition[0], *condition[1]).best(most)

    def holding(self, word: str) -> str:
        """An SQL condition: some entry holds the word that this SQL expression gives."""
        return f"""EXISTS (SELECT 1 FROM jobs_searchwords('"' || {word} || '"'))"""

    def value(self, is_number: bool = False) -> str:
        """SQL for one of an entry's `filters`. Its parameter is the key."""
        return "json_extract(e.filters, '$.' || %s)"

    def has(self, text: str) -> str:
        """An SQL condition: the text that this SQL expression gives holds the parameter."""
        return f"instr({text}, %s) > 0"


def _any_phrase(terms: AnyOf) -> str:
    phrases = (f'"{" ".join(term.words)}"{"*" if term.prefix else ""}' for term in terms)
    return f"({' OR '.join(phrases)})"


class Postgres:
    """The tsvector finds the documents that hold the words.

    Phrases are then checked in the folded text, because a tsvector drops the positions in a long
    document.
    """

    key = "id"

    def columns(self, document_id: int, fields: Fields) -> Columns:
        labels, text = _labels(fields).split(), words(fields.text)
        return self._vector(labels, text), f" {' '.join(labels)} | {' '.join(text)} "

    def write(self, entries: Mapping[int, Columns]) -> None:
        rows = [(pk, *columns) for pk, columns in entries.items()]
        bulk.load("jobs_searchwords", ["id", "vector", "words"], rows)

    def delete(self, entry_ids: Collection[int]) -> None:
        sql = f"DELETE FROM jobs_searchwords WHERE {bulk.among('id')}"
        bulk.query(sql, bulk.numbers(entry_ids))

    def mend(self) -> bool:
        """PostgreSQL has no check of a GIN index without an extension."""
        return False

    def clear(self, cursor: Any) -> None:
        cursor.execute("TRUNCATE jobs_searchwords")

    def matching(self, all_of: Sequence[AnyOf], unwanted: AnyOf = ()) -> Matching:
        found = Matching(
            # The planner drops a left join that a query does not use.
            "FROM jobs_searchwords w LEFT JOIN jobs_searchentry e USING (id) "
            "WHERE w.vector @@ %s::tsquery",
            (" & ".join(map(_tsquery, all_of)),),
            "ts_rank(w.vector, %s::tsquery, 1) DESC",
            (_any_lexeme([term for terms in all_of for term in terms]),),
        )
        for terms in all_of:
            if needles := [term.needle for term in terms if len(term.words) > 1]:
                lone = [term for term in terms if len(term.words) == 1]
                tests = ["w.vector @@ %s::tsquery"] if lone else []
                tests += [self.has("w.words")] * len(needles)
                first = [_tsquery(lone)] if lone else []
                found = found.where(f"({' OR '.join(tests)})", *first, *needles)
        for term in unwanted:
            found = found.where(f"NOT {self.has('w.words')}", term.needle)
        return found

    def weighted(self, matching: Matching, rarities: Mapping[Clause, float]) -> Matching:
        """Makes rare words count more. The vector is unpacked once for all of them."""
        if len(rarities) < 2:
            return matching
        parameters: list[Any] = []
        for clause, rarity in rarities.items():
            lexemes = _any_lexeme(clause.alternatives)
            # ts_rank divides by the number of lexemes.
            size = (lexemes.count("|") + 1) / min(len(term.words) for term in clause.alternatives)
            parameters += [rarity * size, lexemes]
        ranks = " + ".join(["%s * ts_rank('{.4,.4,.4,1}', v, %s::tsquery)"] * len(rarities))
        return matching._replace(
            ranking=f"(SELECT ({ranks}) / ln(2 + length(v)) "
            "FROM (SELECT w.vector || '' AS v OFFSET 0) unpacked) DESC",
            ranking_parameters=tuple(parameters),
        )

    def best_passing(self, matching: Matching, condition: Condition, most: int) -> list[int]:
        """Ranks all matches, and tests them in that order until enough pass.

        Given the condition in the join, the planner would read every entry.
        """
        found = _rows_of(
            f"SELECT id FROM (SELECT e.id {matching.sql} "
            f"ORDER BY {matching.ranking}, e.id OFFSET 0) ranked "
            f"WHERE (SELECT {condition[0]} FROM jobs_searchentry e WHERE e.id = ranked.id) "
            f"LIMIT {most}",
            *(*matching.parameters, *matching.ranking_parameters, *condition[1]),
        )
        return [pk for (pk,) in found]

    def holding(self, word: str) -> str:
        # OFFSET keeps the planner from scanning the table in the hope of an early match.
        holders = f"SELECT 1 FROM jobs_searchwords WHERE vector @@ {word}::tsquery OFFSET 0"
        return f"EXISTS ({holders})"

    def value(self, is_number: bool = False) -> str:
        return f"(e.filters ->> %s){'::float8' if is_number else ''}"

    def has(self, text: str) -> str:
        return f"strpos({text}, %s) > 0"

    @staticmethod
    def _vector(labels: list[str], text: list[str]) -> str:
        """Folded words hold no punctuation, so they need no quoting."""
        lexemes = [f"{word}{place}A" for word, place in zip(labels, _places(), strict=False)]
        places = _places()[len(labels) : len(labels) + len(text)]
        lexemes += map(add, text, places)
        lexemes += dict.fromkeys(labels[_POSITIONS:] + text[len(places) :])
        whole = " ".join(lexemes)
        if len(whole) < _VECTOR_BYTES // 4 or len(whole.encode()) < _VECTOR_BYTES:
            return whole
        return whole.encode()[:_VECTOR_BYTES].rpartition(b" ")[0].decode()


def _tsquery(terms: AnyOf) -> str:
    each = (" & ".join(term.words) + (":*" if term.prefix else "") for term in terms)
    return f"({' | '.join(each)})"


def _any_lexeme(terms: AnyOf) -> str:
    return _tsquery(terms).replace("&", "|")


@cache
def _places() -> list[str]:
    return [f":{position}" for position in range(1, _POSITIONS + 1)]


def index() -> Sqlite | Postgres:
    return Sqlite() if bulk.is_sqlite() else Postgres()


def present(entry_ids: Collection[int]) -> set[int]:
    sql = f"SELECT {index().key} FROM jobs_searchwords WHERE {bulk.among(index().key)}"
    return {pk for (pk,) in bulk.query(sql, bulk.numbers(entry_ids))}
