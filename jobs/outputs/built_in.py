"""The built-in search, which lives in crawladmin's own database."""

from collections.abc import Sequence
from typing import Any

from jobs.models import SearchEntry
from jobs.outputs.base import Body, Change, Held, Holdings, Problems, Sender
from jobs.store import keyset
from jobs.store.deliveries import Item
from jobs.store.search import entries, fulltext

_PAGE = 500


class BuiltInSearch(Sender):
    label = "Built-in search"
    uses_database = True

    def check(self) -> list[str]:
        return []

    def send(self, changes: Sequence[Change]) -> Problems:
        entries.apply([change.item for change in changes])
        return {}

    def holdings(self, cursor: Any) -> Holdings:
        page = list(keyset.after(SearchEntry.objects.all(), cursor)[:_PAGE])
        with_words = fulltext.present([entry.pk for entry in page])
        held = [Held(e.key, _body(e.address, e.title, e.version, e.pk in with_words)) for e in page]
        return Holdings(held, page[-1].pk if len(page) == _PAGE else None)

    def body(self, item: Item) -> Body:
        return _body(item.address, item.title, item.version, True)

    def is_ours(self, held: Held) -> bool:
        return True


def _body(address: str, title: str, version: int, has_words: bool) -> Body:
    return {"url": address, "title": title, "version": version, "words": has_words}
