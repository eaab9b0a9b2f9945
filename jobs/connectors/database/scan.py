"""Listing all rows with their stamps, in one transaction and in bounded chunks.

A row's stamp is its `changed_at`. Each row is compared by itself, so one that was committed late is
found. But a row can change again without getting a later time than the newest in the table. So the
rows that have the newest time, or none, are read whole, and their stamp is a hash.
"""

import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import compress
from typing import Any

from jobs.connectors.base import InventoryPage
from jobs.connectors.database import readers, rows
from jobs.connectors.database.session import Session
from jobs.connectors.database.statements import Statements
from jobs.policy.access.rules import AccessRule

BRIEF_ROWS = 10_000

_WHOLE_ROWS = {"text": 100, "html": 100, "file": 4}
_PAGE_SECONDS = 0.2
_A_DAY = re.compile(r"\d{4}-\d\d-\d\d|infinity")
_A_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def whole_rows(result: Any, statements: Statements) -> Iterator[rows.Row]:
    for chunk in result.partitions(_WHOLE_ROWS[statements.body]):
        yield from (dict(zip(statements.names, row, strict=True)) for row in chunk)


class TableScan:
    def __init__(self, session: Session, query: str, most_bytes: int, now: datetime) -> None:
        self._session, self._query, self._most_bytes, self._now = session, query, most_bytes, now
        self._without_id = 0

    def pages(self) -> Iterator[InventoryPage]:
        """Each step blocks, so take it inside `Session.run`."""
        session = self._session
        session.begin()
        statements = Statements(session, self._query, self._most_bytes)
        newest = self._newest_time(statements) if statements.has_times else None
        if newest is None:
            result = session.rows_of(statements.whole_rows(since_newest=False))
        else:
            # The older rows come first. Where a transaction has no snapshot, a row that changes in
            # between is then listed twice, and is never missed.
            yield from self._by_times(statements, newest)
            result = session.rows_of(statements.whole_rows(since_newest=True), newest=newest)
        yield from self._by_hashes(whole_rows(result, statements))
        session.end()
        if self._without_id:
            told = f"Rows that are left out because their id is empty: {self._without_id:,}."
            yield InventoryPage([], [], problem=told)

    def _newest_time(self, statements: Statements) -> object:
        """None if times cannot be ordered. One that lies ahead must not hide the really newest."""
        newest, clock = self._session.rows_of(statements.newest_time()).one()
        until: object
        if _A_DAY.match(text := rows.text_of(newest)):
            until = clock if text > rows.text_of(clock) else None
        elif _A_NUMBER.fullmatch(text):  # a Unix time in seconds or milliseconds, or a version
            now = int(self._now.timestamp() * (1 if float(text) < 10**12 else 1000))
            until = (str(now) if isinstance(newest, str) else now) if float(text) > now else None
        else:
            return newest if isinstance(newest, bytes) else None
        if until is None:
            return newest
        past: object = self._session.rows_of(statements.newest_until(), until=until).scalar_one()
        return newest if past is None else past

    def _by_times(self, statements: Statements, newest: object) -> Iterator[InventoryPage]:
        result = self._session.rows_of(statements.times_before_newest(), newest=newest)
        for chunk in result.partitions(BRIEF_ROWS):
            ids, times, *given = zip(*chunk, strict=True)
            if statements.has_readers:
                rules = list(map(readers.rule_for, given[0]))
            else:
                rules = [readers.NO_COLUMN] * len(ids)
            yield self._page(rows.texts_of(ids), rows.texts_of(times), rules)

    def _by_hashes(self, found: Iterator[rows.Row]) -> Iterator[InventoryPage]:
        while True:
            ids, stamps, rules, until = [], [], [], time.monotonic() + _PAGE_SECONDS
            for row in found:
                ids.append(rows.text_of(row["id"]))
                stamps.append(rows.hash_of(row))
                rules.append(rows.rule_of(row))
                if len(ids) == BRIEF_ROWS or time.monotonic() > until:
                    break
            if not ids:
                return
            yield self._page(ids, stamps, rules)

    def _page(
        self, ids: list[str], stamps: list[str], rules: Sequence[AccessRule]
    ) -> InventoryPage:
        if all(map(str.strip, ids)):
            return InventoryPage(ids, stamps, rules)
        kept = list(map(str.strip, ids))
        self._without_id += kept.count("")
        ids, stamps = list(compress(ids, kept)), list(compress(stamps, kept))
        return InventoryPage(ids, stamps, list(compress(rules, kept)))
