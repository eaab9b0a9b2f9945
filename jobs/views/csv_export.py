"""Exporting any list as CSV, escaped so that no spreadsheet runs crawled text as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from jobs.policy.common.text import one_line
from jobs.store import keyset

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


def by_key(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    return keyset.chunks(keyset.reader(rows), CHUNK)


def by_rank(rows: QuerySet[Any], field: str) -> Iterator[list[Any]]:
    """The highest values of a field first."""
    return keyset.chunks(keyset.ranked_reader(rows, field), CHUNK, attrgetter(field, "pk"))
