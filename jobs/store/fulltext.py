"""The built-in search's full-text index: FTS5 on SQLite, a tsvector with GIN on PostgreSQL.

Both are given words that `policy.search.tokens` has folded, in the table `jobs_searchwords`, whose
key is the id of a `SearchEntry`.
"""

from collections.abc import Collection, Mapping
from functools import cache
from operator import add
from typing import Any, NamedTuple

from django.db import DatabaseError, OperationalError, transaction

from jobs.policy.search.query import Query, Term
from jobs.policy.search.tokens import spaced
from jobs.store import bulk

# If a query has more matches than this, SQLite ranks only this many of the newest matches, and this
# many of the newest that have a wanted word in their title.
MOST_RANKED = 20_000
# A tsvector holds 1 MB and 16,383 positions.
_POSITIONS = 16_000
_VECTOR_BYTES = 700_000

Columns = tuple[str, str]
"""A document's words in the form that the database stores. They are prepared before any lock."""


class Matching(NamedTuple):
    """FROM and WHERE over the entries as `e`, with their parameters.

    `ranking` puts the best first. `scanning` is an ORDER BY clause that costs no sorting.
    `entry_id` is the expression by which an entry's id is cheapest to test.
    """

    sql: str
    parameters: tuple[Any, ...]
    ranking: str
    scanning: str = ""
    entry_id: str = "e.id"

    def where(self, condition: str, *parameters: Any) -> "Matching":
        sql = f"{self.sql} AND {condition}"
        return self._replace(sql=sql, parameters=(*self.parameters, *parameters))

    def among(self, entry_ids: Collection[int]) -> "Matching":
        return self.where(bulk.among(self.entry_id), bulk.numbers(entry_ids))

    def select(self, columns: str, rest: str) -> list[tuple[Any, ...]]:
        return bulk.query(f"SELECT {columns} {self.sql} {rest}", *self.parameters)


EVERY_ENTRY = Matching("FROM jobs_searchentry e WHERE TRUE", (), "e.id DESC")


class Sqlite:
    ranks_every_match = False

    def columns(self, title: str, text: str) -> Columns:
        return spaced(title), spaced(text)

    def write(self, entries: Mapping[int, Columns]) -> None:
        bulk.load("jobs_searchwords", ["rowid", "title", "text"], _rows(entries))

    def delete(self, entry_ids: Collection[int]) -> None:
        sql = f"DELETE FROM jobs_searchwords WHERE {bulk.among('rowid')}"
        bulk.query(sql, bulk.numbers(entry_ids))

    def present(self, entry_ids: Collection[int]) -> set[int]:
        sql = f"SELECT rowid FROM jobs_searchwords WHERE {bulk.among('rowid')}"
        return {pk for (pk,) in bulk.query(sql, bulk.numbers(entry_ids))}

    def mend(self) -> bool:
        """Checks the index, and rebuilds it if it is damaged. True if it was. Blocks writers."""
        command = "INSERT INTO jobs_searchwords (jobs_searchwords) VALUES (%s)"
        try:
            with transaction.atomic():
                bulk.query(command, "integrity-check")
        except DatabaseError as error:
            if isinstance(error, OperationalError):
                raise
            bulk.query(command, "rebuild")
            return True
        return False

    def matching(self, query: Query) -> Matching:
        expression = " AND ".join(map(_phrase, query.wanted))
        expression = f"({expression})" + "".join(f" NOT {_phrase(t)}" for t in query.unwanted)
        return Matching(
            "FROM jobs_searchwords CROSS JOIN jobs_searchentry e "
            "WHERE e.id = jobs_searchwords.rowid AND jobs_searchwords MATCH %s",
            (expression,),
            ranking="bm25(jobs_searchwords, 8.0, 1.0)",
            scanning="ORDER BY jobs_searchwords.rowid DESC",
            # The unary plus keeps SQLite from running the search once for each id.
            entry_id="+jobs_searchwords.rowid",
        )

    def shortlist(self, query: Query, matching: Matching, also: Collection[int]) -> Matching:
        """Leaves few enough to rank: see MOST_RANKED. The entries `also` are among them."""
        found = matching.select("e.id", f"{matching.scanning} LIMIT 1 OFFSET {MOST_RANKED}")
        if not found:
            return matching
        ((edge,),), (expression, *others) = found, matching.parameters
        in_title = f"({expression}) AND title : ({' OR '.join(map(_phrase, query.wanted))})"
        titled = matching._replace(parameters=(in_title, *others)).select(
            "e.id", f"{matching.scanning} LIMIT {MOST_RANKED}"
        )
        older = [pk for pk in (*also, *(pk for (pk,) in titled)) if pk <= edge]
        return matching.where(
            f"jobs_searchwords.rowid >= %s "
            f"AND ({matching.entry_id} > %s OR {bulk.among(matching.entry_id)})",
            *(min(older, default=edge), edge, bulk.numbers(older)),
        )

    def passing(self, test: str, is_number: bool) -> str:
        """The SQL condition for a `PropertyFilter`. Its parameters are the key and the value."""
        value = "json_extract(e.filters, '$.' || %s)"
        return f"instr({value}, %s) > 0" if test == "has" else f"{value} {test} %s"


def _phrase(term: Term) -> str:
    return f'"{" ".join(term.words)}"{"*" if term.prefix else ""}'


class Postgres:
    """The tsvector finds the documents that hold the words.

    Phrases are then checked in the folded text, because a tsvector drops the positions in a long
    document.
    """

    ranks_every_match = True

    def columns(self, title: str, text: str) -> Columns:
        of_title, of_text = spaced(title).split(), spaced(text).split()
        return self._vector(of_title, of_text), f" {' '.join(of_title)} | {' '.join(of_text)} "

    def write(self, entries: Mapping[int, Columns]) -> None:
        bulk.load("jobs_searchwords", ["id", "vector", "words"], _rows(entries))

    def delete(self, entry_ids: Collection[int]) -> None:
        bulk.query(
            f"DELETE FROM jobs_searchwords WHERE {bulk.among('id')}", bulk.numbers(entry_ids)
        )

    def present(self, entry_ids: Collection[int]) -> set[int]:
        sql = f"SELECT id FROM jobs_searchwords WHERE {bulk.among('id')}"
        return {pk for (pk,) in bulk.query(sql, bulk.numbers(entry_ids))}

    def mend(self) -> bool:
        """PostgreSQL has no check of a GIN index without an extension."""
        return False

    def matching(self, query: Query) -> Matching:
        def lexemes(term: Term) -> str:
            return " & ".join(term.words) + (":*" if term.prefix else "")

        phrases = [term.needle for term in query.wanted if len(term.words) > 1]
        return Matching(
            "FROM jobs_searchwords w JOIN jobs_searchentry e USING (id), CAST(%s AS tsquery) q "
            "WHERE w.vector @@ q"
            + " AND strpos(w.words, %s) > 0" * len(phrases)
            + " AND strpos(w.words, %s) = 0" * len(query.unwanted),
            (" & ".join(map(lexemes, query.wanted)), *phrases, *(t.needle for t in query.unwanted)),
            "ts_rank(w.vector, q, 1) DESC",
        )

    def shortlist(self, query: Query, matching: Matching, also: Collection[int]) -> Matching:
        """GIN gives its matches in no order and without weights, so all are ranked."""
        return matching

    def passing(self, test: str, is_number: bool) -> str:
        value = f"(e.filters ->> %s){'::float8' if is_number else ''}"
        return f"strpos({value}, %s) > 0" if test == "has" else f"{value} {test} %s"

    @staticmethod
    def _vector(title: list[str], text: list[str]) -> str:
        """Folded words hold no punctuation, so they need no quoting."""
        lexemes = [f"{word}:{position}A" for position, word in enumerate(title, 1)]
        places = _places()[len(title) : len(title) + len(text)]
        lexemes += map(add, text, places)
        lexemes += dict.fromkeys(text[len(places) :])
        whole = " ".join(lexemes)
        if len(whole) < _VECTOR_BYTES // 4 or len(whole.encode()) < _VECTOR_BYTES:
            return whole
        return whole.encode()[:_VECTOR_BYTES].rpartition(b" ")[0].decode()


@cache
def _places() -> list[str]:
    return [f":{position}" for position in range(1, _POSITIONS + 1)]


def _rows(entries: Mapping[int, Columns]) -> list[bulk.Row]:
    return [(pk, *columns) for pk, columns in entries.items()]


def index() -> Sqlite | Postgres:
    return Sqlite() if bulk.is_sqlite() else Postgres()
