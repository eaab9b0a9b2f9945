"""Remembering which words SQLite's index was given for each entry, without storing them again.

The index keeps no copy of what it is given, yet it must be handed the same words to forget an
entry. The words of a long text follow from the document's stored text. So a row here holds them
only once that text is about to change or go: whoever does that calls `keep` first.

A checksum tells whether the words still follow. They would not after a change to `tokens.spaced`,
which therefore needs a migration that keeps them. An entry whose words are unknown stays in the
index, where no search finds it.
"""

import json
import zlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

from jobs.policy.common.compression import SHORTEST_COMPRESSED, compressed, decompressed
from jobs.policy.search.scoring import searched
from jobs.policy.search.tokens import spaced
from jobs.store import bulk

TABLE = "jobs_indexedwords"


class EntryWords(NamedTuple):
    """The two columns of the index. `source` is the text that gave the second."""

    document_id: int
    labels: str
    words: str
    source: str


def note(entries: Mapping[int, EntryWords]) -> None:
    long = [e.document_id for e in entries.values() if len(e.words) >= SHORTEST_COMPRESSED]
    stored = _stored_texts(long)
    rows: list[bulk.Row] = [
        (pk, compressed(labels), document_id, _checksum(words), None)
        if stored.get(document_id) == source
        else (pk, compressed(labels), None, None, compressed(words))
        for pk, (document_id, labels, words, source) in sorted(entries.items())
    ]
    bulk.load(TABLE, ["id", "labels", "document_id", "checksum", "words"], rows)


def keep(document_ids: Collection[int]) -> None:
    """Stores the words that have so far followed from these documents' texts."""
    if not bulk.is_sqlite():
        return
    sql = f"SELECT id, document_id, checksum FROM {TABLE} WHERE {bulk.among('document_id')}"
    for pk, document_id, checksum in bulk.query(sql, bulk.numbers(document_ids)):
        words = _derived(document_id, checksum)
        sql = f"UPDATE {TABLE} SET document_id = NULL, words = %s WHERE id = %s"
        bulk.query(sql, None if words is None else compressed(words), pk)


def take(entry_ids: Collection[int]) -> list[tuple[int, str, str]]:
    """Forgets the entries. Returns the id and both columns of each whose words are known."""
    rows = bulk.query(
        f"DELETE FROM {TABLE} WHERE {bulk.among('id')} "
        "RETURNING id, labels, document_id, checksum, words",
        bulk.numbers(entry_ids),
    )
    found = []
    for pk, labels, document_id, checksum, kept in sorted(rows):
        words = _derived(document_id, checksum) if document_id else kept and decompressed(kept)
        if words is not None:
            found.append((pk, decompressed(labels), words))
    return found


def _derived(document_id: int, checksum: int) -> str | None:
    words = spaced(_stored_texts([document_id]).get(document_id, ""))
    return words if _checksum(words) == checksum else None


def _stored_texts(document_ids: Collection[int]) -> dict[int, str]:
    if not document_ids:
        return {}
    rows = bulk.query(
        "SELECT document_id, text, properties FROM jobs_documenttext "
        f"WHERE {bulk.among('document_id')}",
        bulk.numbers(document_ids),
    )
    return {pk: searched(decompressed(text), json.loads(named)) for pk, text, named in rows}


def _checksum(words: str) -> int:
    return zlib.crc32(words.encode())
