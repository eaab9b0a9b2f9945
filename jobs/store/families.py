"""Reading and writing families of addresses, their suspects, and pages that are equal."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet

from jobs.models import AddressFamily, Document
from jobs.models.document import State
from jobs.policy.scope.families import Family
from jobs.store import bulk, links

_CHANGING = ["state", "strain", "size", "cut_at", "sample", "evidence", "feeders", "packed_marks"]
_MOST_EQUALS = 12
_MOST_IN_ONE_QUERY = 300


class Families:
    """The families that one batch touches. `save` writes them."""

    def __init__(self, job_id: int) -> None:
        self._job_id = job_id
        self._rows: dict[int, AddressFamily] = {}
        self._asked: set[int] = set()
        self._before: dict[int, list[object]] = {}

    def read(self, keys: Iterable[int]) -> None:
        if unasked := set(keys) - self._asked:
            self._asked |= unasked
            for row in AddressFamily.objects.filter(job_id=self._job_id, key__among=unasked):
                self._rows[row.key], self._before[row.key] = row, _state_of(row)

    def get(self, key: int | None) -> AddressFamily | None:
        return None if key is None else self._rows.get(key)

    def row(self, family: Family) -> AddressFamily:
        """The family's row, which is new if it has none."""
        self.read([family.key])
        if family.key not in self._rows:
            self._rows[family.key] = AddressFamily(
                job_id=self._job_id,
                key=family.key,
                kind=family.kind.value,
                expression=family.expression,
            )
        return self._rows[family.key]

    def save(self) -> None:
        new = [row for key, row in self._rows.items() if key not in self._before]
        changed = [
            self._rows[k] for k, was in self._before.items() if _state_of(self._rows[k]) != was
        ]
        columns = ["job_id", "key", "kind", "expression", *_CHANGING]
        bulk.insert(AddressFamily, columns, list(map(attrgetter(*columns), new)))
        bulk.update(AddressFamily, _CHANGING, bulk.values(changed, _CHANGING))


def _state_of(row: AddressFamily) -> list[object]:
    return [getattr(row, name) for name in _CHANGING]


def suspects(job_id: int, key: Any, are_cut: bool) -> QuerySet[Document]:
    # With `__in`, SQLite compares the flag, and so can use the index for it.
    return Document.objects.filter(job_id=job_id, family=key, is_trap__in=[are_cut])


def waiting(job_id: int, key: Any) -> QuerySet[Document]:
    return suspects(job_id, key, are_cut=False).filter(state=State.WAITING)


def mark(keys: dict[int, int | None]) -> None:
    """Makes documents suspects of the families with these keys, or of none."""
    bulk.update(Document, ["family"], [(key, pk) for pk, key in keys.items()])


def equal_pages(job_id: int, content_keys: Collection[int]) -> dict[int, dict[int, str]]:
    """By content key, the ids and addresses of the documents with it, or of a dozen of them."""
    if not content_keys:
        return {}
    select = "SELECT content_key, id, address FROM jobs_document WHERE job_id = %s AND "
    rows = bulk.query(
        f"{select} content_key IS NOT NULL AND {bulk.among('content_key')} LIMIT %s",
        *(job_id, bulk.numbers(content_keys), _MOST_IN_ONE_QUERY),
    )
    if len(rows) == _MOST_IN_ONE_QUERY:
        one = f"{select} content_key = %s LIMIT {_MOST_EQUALS}"
        rows = [row for key in content_keys for row in bulk.query(one, job_id, key)]
    found: dict[int, dict[int, str]] = defaultdict(dict)
    for key, pk, address in rows:
        if len(found[key]) < _MOST_EQUALS:
            found[key][pk] = address
    return found


def linked_addresses(parent_id: int) -> list[str]:
    """The addresses that a page now links to."""
    table, parameters = links.out_of([parent_id])
    rows = bulk.query(
        f"SELECT c.address FROM {table} l CROSS JOIN jobs_document c "
        "WHERE l.lost_at IS NULL AND l.kind = 0 AND c.id = l.child_id ORDER BY c.id",
        *parameters,
    )
    return [address for (address,) in rows]
