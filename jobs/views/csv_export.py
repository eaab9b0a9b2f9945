"""Exporting any list as CSV, escaped so that no spreadsheet runs crawled text as a formula."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from jobs.policy.common.text import one_line

CHUNK = 1000
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA = tuple("=+-@＝＋－＠")


def wants_csv(request: HttpRequest) -> bool:
    return request.GET.get("format") == "csv"


def cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if value is None or isinstance(value, int | float):
        return value
    text = one_line(str(value))
    return f"'{text}" if text.startswith(_FORMULA) else text


def as_csv(
    name: str, header: Sequence[str], chunks: Iterable[Iterable[Sequence[object]]]
) -> StreamingHttpResponse:
    def written(rows: Iterable[Sequence[object]]) -> str:
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(
            map(cell, row) for row in rows
        )
        return text.getvalue()

    def content() -> Iterator[str]:
        yield "\ufeff" + written([header])  # without a byte order mark, Excel misreads UTF-8
        yield from map(written, chunks)

    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingHttpResponse(content(), "text/csv; charset=utf-8", headers=headers)


def in_chunks(following: Callable[[int | None], Iterable[Any]]) -> Iterator[list[Any]]:
    """`following` gives the rows after the one with that key."""
    last = None
    while rows := list(following(last)):
        last = rows[-1].pk
        yield rows


def by_key(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    return in_chunks(lambda last: rows.filter(pk__gt=last or 0).order_by("pk")[:CHUNK])


def by_rank(rows: QuerySet[Any], field: str) -> Iterator[list[Any]]:
    """The highest values of a field first."""
    following = rows = rows.order_by(f"-{field}", "-pk")
    while chunk := list(following[:CHUNK]):
        yield chunk
        value, last = getattr(chunk[-1], field), chunk[-1].pk
        following = rows.filter(**{f"{field}__lte": value}).exclude(
            **{field: value, "pk__gte": last}
        )
