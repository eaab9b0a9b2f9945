"""Listing all objects under a start address, page by page."""

import asyncio
from collections.abc import AsyncGenerator
from functools import cache
from http import HTTPStatus
from itertools import compress

from jobs.connectors.base import Failed, Gate, InventoryPage
from jobs.connectors.results import escaped_path
from jobs.connectors.s3.addresses import key_of
from jobs.connectors.s3.calls import listing_call
from jobs.connectors.s3.client import StoreAnswer, StoreClient
from jobs.connectors.s3.failures import StoreError
from jobs.connectors.s3.pages import KeyPage, read_page
from jobs.http.statuses import BUSY
from jobs.policy.addresses import clutter

# The seconds before each further try of a page. The gate adds its own after a 429 or a 503.
PAUSES = (0.2, 1.0, 4.0)
# A stretch of deleted versions gives empty pages, but not without end.
MOST_EMPTY_PAGES = 10_000
_FOLDER_MARKERS = ("/", "_$folder$")
_NO_KEYS = "No object lies under the start address. It must be a folder, spelled as in the bucket."


async def pages_under(
    start: str, cursor: str, with_subfolders: bool, client: StoreClient, gate: Gate
) -> AsyncGenerator[InventoryPage | Failed, None]:
    options = {} if with_subfolders else {"delimiter": "/"}
    used, empty_pages = {cursor}, 0
    while isinstance(page := await _page(start, cursor, options, client, gate), KeyPage):
        if page.token and page.token in used:
            yield Failed("The listing goes round in a circle: the store repeated a page’s token.")
            return
        if (empty_pages := 0 if page.paths else empty_pages + 1) > MOST_EMPTY_PAGES:
            yield Failed(
                f"The listing does not end: {MOST_EMPTY_PAGES:,} pages in a row are empty."
            )
            return
        is_empty = not (cursor or page.token or page.paths)
        yield _documents_of(page, start)._replace(problem=_NO_KEYS if is_empty else "")
        if not (cursor := page.token):
            return
        used.add(cursor)
    yield page


async def _page(
    start: str, cursor: str, options: dict[str, str], client: StoreClient, gate: Gate
) -> KeyPage | Failed:
    """Tries again here, since the engine's next try would begin at the first page."""
    call = listing_call(start, options | ({"continuation-token": cursor} if cursor else {}))
    answer = await client.send(call, gate)
    for pause in PAUSES:
        if not _may_pass(answer, is_under_way=bool(cursor)):
            break
        await asyncio.sleep(pause)
        answer = await client.send(call, gate)
    if isinstance(answer, StoreError):
        return answer.failure
    return answer if isinstance(answer, Failed) else read_page(answer.body, key_of(start))


def _may_pass(answer: StoreAnswer, is_under_way: bool) -> bool:
    """A store that cannot be reached at all is left to the engine, since nothing is lost yet."""
    if isinstance(answer, StoreError):
        return answer.status in (*BUSY, HTTPStatus.INTERNAL_SERVER_ERROR)
    return isinstance(answer, Failed) and is_under_way and answer.of_host and not answer.hopeless


def _documents_of(page: KeyPage, start: str) -> InventoryPage:
    @cache
    def is_left_out(folder: str) -> bool:
        return bool(folder and clutter.why_left_out(f"{start}{escaped_path(folder)}/", [start]))

    def is_a_document(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if not path or path.endswith(_FOLDER_MARKERS) or is_left_out(folder):
            return False
        return not clutter.is_clutter(name.encode(errors="surrogateescape"))

    kept = list(map(is_a_document, page.paths))
    paths, stamps = list(compress(page.paths, kept)), list(compress(page.stamps, kept))
    return InventoryPage(paths, stamps, cursor=page.token)
