"""Making one hit of equal files. Both steps see only the entries that the reader may see."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from jobs.policy.addresses.urls import is_web
from jobs.policy.search.query import Query
from jobs.store import bulk, ranking
from jobs.store.fulltext import Matching
from jobs.store.ranking import Ranked
from jobs.store.visibility import Visibility

MOST_PLACES = 10
# Copies of a few files may fill a whole ranking. It is then repeated without them, so many times.
_MOST_ROUNDS = 10


class FilePlace(NamedTuple):
    document_id: int
    source: str
    address: str

    @property
    def is_on_the_web(self) -> bool:
        return is_web(self.address)


class OtherPlaces(NamedTuple):
    """`first` holds up to MOST_PLACES of `total`."""

    first: tuple[FilePlace, ...] = ()
    total: int = 0

    @property
    def more(self) -> int:
        return self.total - len(self.first)


def best_of_each(visible: Visibility, query: Query, matching: Matching, most: int) -> Ranked:
    """The ranking with only the best of equal files. It has at least `most`, if so many match."""
    best: list[int] = []
    seen: set[int] = set()
    rest = matching
    for _ in range(_MOST_ROUNDS):
        ranked = ranking.best(visible, query, rest)
        keys = _keys_of(ranked.entry_ids)
        for pk in ranked.entry_ids:
            if pk not in keys or keys[pk] not in seen:
                best.append(pk)
            if pk in keys:
                seen.add(keys[pk])
        if ranked.total <= ranking.MOST_HITS:
            break
        if len(best) > min(most, ranking.MOST_HITS) or not keys:
            return Ranked(best, ranked.total)
        rest = matching.where(
            f"NOT {bulk.among('e.id')} AND (e.file_key IS NULL OR NOT {bulk.among('e.file_key')})",
            *(bulk.numbers(best), bulk.numbers(seen)),
        )
    return Ranked(best, min(len(best), ranking.MOST_HITS + 1))


def _keys_of(entry_ids: Collection[int]) -> dict[int, int]:
    sql = f"SELECT id, file_key FROM jobs_searchentry WHERE {bulk.among('id')}"
    rows = bulk.query(sql, bulk.numbers(entry_ids)) if entry_ids else []
    return {pk: key for pk, key in rows if key is not None}


def other_places(
    visible: Visibility, keys: Mapping[int, int], sources: Mapping[int, str]
) -> dict[int | None, OtherPlaces]:
    """By file key. `keys` is by the hits' entry ids, and `sources` gives names by job id."""
    if not keys:
        return {}
    condition, parameters = visible.sql("e")
    rows = bulk.query(
        "SELECT file_key, total, document_id, job_id, address FROM ("
        "SELECT file_key, document_id, job_id, address, "
        "count(*) OVER (PARTITION BY file_key) AS total, "
        "row_number() OVER (PARTITION BY file_key ORDER BY address, id) AS place "
        f"FROM jobs_searchentry e WHERE {bulk.among('file_key')} AND NOT {bulk.among('id')} "
        # “+ 0” and IS TRUE keep the database to the index of file keys.
        f"AND {bulk.among('job_id + 0')} AND ({condition}) IS TRUE"
        f") places WHERE place <= {MOST_PLACES} ORDER BY place",
        *(bulk.numbers(keys.values()), bulk.numbers(keys), bulk.numbers(sources), *parameters),
    )
    found: dict[int | None, OtherPlaces] = defaultdict(OtherPlaces)
    for key, total, document_id, job_id, address in rows:
        place = FilePlace(document_id, sources[job_id], address)
        found[key] = OtherPlaces((*found[key].first, place), total)
    return found
