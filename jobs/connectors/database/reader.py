"""Reading a database: its inventory, and each row that is due."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import unquote

from jobs.connectors.base import Context, Failed, Fetched, Gate, InventoryPage, Validators, gone
from jobs.connectors.database import rows
from jobs.connectors.database.drivers import DRIVERS
from jobs.connectors.database.location import location_of
from jobs.connectors.database.scan import TableScan, whole_rows
from jobs.connectors.database.session import QueryFailed, Session
from jobs.connectors.database.statements import Statements

_MOST_AHEAD = 500
_AHEAD_BYTES = 16 * 2**20
_NOT_GIVEN = gone("The query gives no row with this id.")
_DOUBLED = Failed("The query gives several rows with this id, so none is read.", final=True)


class DatabaseReader:
    """One query serves many rows, since an id that has no index makes each query a whole scan.

    It reads at most as many rows ahead as it has just used, so a quota bounds its work too.
    """

    def __init__(self, values: Mapping[str, Any], context: Context) -> None:
        location, seconds = location_of(values["url"]), context.limits.fetch_seconds
        secrets = values["password"] or "", values["ca_certificate"]
        self._driver = DRIVERS[location.product](location, *secrets, seconds)
        self._query, self._context = values["query"], context
        self._session = Session(self._driver)
        self._statements: Statements | None = None
        self._one_query = asyncio.Lock()
        self._waiting: dict[str, None] = {}
        self._ahead: dict[str, list[rows.Row]] = {}
        self._at_once = 1

    async def close(self) -> None:
        await self._session.close()

    async def inventory(
        self, start: str, gate: Gate
    ) -> AsyncGenerator[InventoryPage | Failed, None]:
        session, context = Session(self._driver), self._context
        pages = TableScan(session, self._query, context.limits.body_bytes, context.now()).pages()
        async with gate.request(start) as ticket:
            ticket.sent()
            try:
                while page := await session.run(partial(next, pages, None)):
                    yield page
            except QueryFailed as error:
                yield error.failure
            finally:
                await session.close()

    async def read(self, address: str, known: Validators, gate: Gate) -> Fetched:
        if (row_id := self._id_in(address)) is None:
            return gone("It belongs to another database or table.")
        self._waiting[row_id] = None
        try:
            async with gate.request(address) as ticket:
                ticket.sent()
                async with self._one_query:
                    if row_id not in self._ahead:
                        await self._read_ahead(row_id, gate)
                    found, statements = self._ahead.pop(row_id), self._statements
        except QueryFailed as error:
            return error.failure
        finally:
            self._waiting.pop(row_id, None)
        if len(found) != 1:
            return _DOUBLED if found else _NOT_GIVEN
        assert statements
        return rows.download_of(address, found[0], statements.body, known.listed)

    def _id_in(self, address: str) -> str | None:
        root = self._context.profile.root
        is_a_row = address.startswith(root) and not address.endswith("/")
        return unquote(address.removeprefix(root)) if is_a_row else None

    async def _read_ahead(self, row_id: str, gate: Gate) -> None:
        upcoming = filter(None, map(self._id_in, gate.upcoming(self._at_once)))
        ids = list(islice(dict.fromkeys([row_id, *self._waiting, *upcoming]), self._at_once))
        try:
            self._ahead = await self._look_up(ids)
        except QueryFailed as error:
            self._at_once = 1
            if len(ids) == 1 or error.failure.refused:
                raise
            self._ahead = {}  # another row may be to blame
        if row_id not in self._ahead:
            self._ahead |= await self._look_up([row_id])
        self._at_once = min(2 * len(self._ahead), _MOST_AHEAD)

    async def _look_up(self, ids: Sequence[str]) -> dict[str, list[rows.Row]]:
        try:
            return await self._session.run(partial(self._rows_with, self._session, ids))
        except BaseException:  # also when the fetch is cancelled, and the query still runs
            broken, self._session, self._statements = self._session, Session(self._driver), None
            await broken.close()
            raise

    def _rows_with(self, session: Session, ids: Sequence[str]) -> dict[str, list[rows.Row]]:
        """Up to two rows for each id. An id is left out if its rows found no room in memory."""
        session.begin()
        most_bytes = self._context.limits.body_bytes
        self._statements = self._statements or Statements(session, self._query, most_bytes)
        values = [value for row_id in ids for value in self._driver.spellings(row_id)]
        result = session.rows_of(self._statements.by_ids(), ids=values)
        found: dict[str, list[rows.Row]] = {row_id: [] for row_id in ids}
        size = 0
        for row in whole_rows(result, self._statements):
            # A collation may match ids that differ in their capitals, so they are compared here.
            equal = found.get(row_id := rows.text_of(row["id"]))
            if size > _AHEAD_BYTES and row_id != ids[0]:
                found.pop(row_id, None)
            elif equal is not None and len(equal) < 2:
                equal.append(row)
                size += rows.size_of(row)
        session.end()
        return found
