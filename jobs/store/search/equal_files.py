"""Making one hit of equal files. Both steps see only the entries that the reader may see."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from jobs.policy.addresses.urls import is_web
from jobs.store import bulk
from jobs.store.search import ranking
from jobs.store.search.fulltext import Matching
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


class Ranked(NamedTuple):
    """`total` is counted up to `ranking.MOST_HITS` + 1."""

    entry_ids: list[int]
    total: int


def best_of_each(visible: Visibility, matching: Matching, most: int) -> Ranked:
    """The ranking with only the best of equal files. It has at least `most`, if so many match."""
    best: list[int] = []
    rest = matching
    for _ in range(_MOST_ROUNDS):
        ranked = ranking.best(visible, rest, ranking.MOST_HITS + 1)
        keys = _keys_of(best + ranked)
        best = _first_of_each(best + ranked, keys)
        if len(ranked) <= ranking.MOST_HITS:
            break
        if len(best) > min(most, ranking.MOST_HITS) or not keys:
            return Ranked(best, len(ranked))
        rest = matching.where(
            f"NOT {bulk.among('e.id')} AND (e.file_key IS NULL OR NOT {bulk.among('e.file_key')})",
            *(bulk.numbers(best), bulk.numbers(set(keys.values()))),
        )
    return Ranked(best, min(len(best), ranking.MOST_HITS + 1))


def first_of_each(entry_ids: Sequence[int]) -> list[int]:
    return _first_of_each(entry_ids, _keys_of(entry_ids))


def _first_of_each(entry_ids: Sequence[int], keys: Mapping[int, int]) -> list[int]:
    firsts: dict[tuple[bool, int], int] = {}
    for pk in entry_ids:
        firsts.setdefault((pk in keys, keys.get(pk, pk)), pk)
    return list(firsts.values())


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
