"""Reading a long list in parts, where each part starts after the last key of the one before.

A late part costs what the first does, and a row that comes or goes meanwhile makes no other row
be skipped or repeated. No read stays open either, which would keep SQLite's log from shrinking.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any, TypeAlias, TypeVar

from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)
Row = TypeVar("Row")

# Given a key (None for the start of the list) and a number, it returns that many following rows.
Reader: TypeAlias = Callable[[Any, int], Iterable[Row]]

_PRIMARY_KEY = attrgetter("pk")


def after(rows: QuerySet[M, Row], last: object, order: str = "pk") -> QuerySet[M, Row]:
    """The rows that follow the key `last`, in order. `order` is a unique field, as in "-pk"."""
    beyond = f"{order[1:]}__lt" if order.startswith("-") else f"{order}__gt"
    return (rows if last is None else rows.filter(**{beyond: last})).order_by(order)


def reader(rows: QuerySet[M, Row], order: str = "pk") -> Reader[Row]:
    return lambda last, size: after(rows, last, order)[:size]


def edge(rows: QuerySet[Any], last: int | None, size: int, order: str = "pk") -> int | None:
    """The key of the row that is `size` rows after `last`, or None if the list ends sooner."""
    return next(iter(after(rows, last, order).values_list("pk", flat=True)[size - 1 : size]), None)


def ranked_reader(rows: QuerySet[M], field: str) -> Reader[M]:
    """The highest values of `field` first. Values may repeat, so a key is (value, primary key)."""
    ranked = rows.order_by(f"-{field}", "-pk")

    def read(last: tuple[object, int] | None, size: int) -> Iterable[M]:
        if last is None:
            return ranked[:size]
        value, pk = last
        no_higher = ranked.filter(**{f"{field}__lte": value})
        return no_higher.exclude(**{field: value, "pk__gte": pk})[:size]

    return read


def page(
    read: Reader[Row], last: int | None, size: int, key: Callable[[Row], int] = _PRIMARY_KEY
) -> tuple[list[Row], int | None]:
    """The rows of one page, and the `last` that gives the next page if there is one."""
    rows = list(read(last, size + 1))
    return rows[:size], key(rows[size - 1]) if len(rows) > size else None


def chunks(
    read: Reader[Row], size: int, key: Callable[[Row], object] = _PRIMARY_KEY
) -> Iterator[list[Row]]:
    """The whole list, `size` rows at a time."""
    last = None
    while rows := list(read(last, size)):
        last = key(rows[-1])
        yield rows


def value_chunks(rows: QuerySet[Any], columns: Sequence[str], size: int) -> Iterator[list[Any]]:
    """The whole list as tuples of `columns`. The first column is the key."""
    return chunks(reader(rows.values_list(*columns), columns[0]), size, itemgetter(0))
