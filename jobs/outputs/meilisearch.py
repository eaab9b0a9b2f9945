"""Meilisearch, which accepts a write first and may fail it later."""

import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from jobs.outputs import fields
from jobs.outputs.base import (
    Busy,
    Change,
    Down,
    Held,
    Holdings,
    Problems,
    Refused,
    Target,
    puts,
    removals,
)
from jobs.outputs.http import HttpSender, dig

_PAGE = 200
# Tasks run in order, so a batch that is sent again after this long does no harm.
_PATIENCE_SECONDS = 600
_OF_A_DOCUMENT = ("invalid_document_", "missing_document_id", "invalid_vector", "document_fields_")


class Meilisearch(HttpSender):
    label = "Meilisearch"
    settings = {
        "url": fields.Server("Address", "Such as http://search.example.com:7700"),
        "index": fields.Text(
            "Index",
            "Letters, digits, - and _. A missing index is made.",
            r"[A-Za-z0-9_-]{1,400}",
            initial="crawladmin",
        ),
        "token": fields.Secret("API key", "It has no spaces.", "[!-~]+"),
    }
    place = ("url", "index")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._index = f"/indexes/{target.settings['index']}"

    def check(self) -> list[str]:
        return [] if self._exists() else ["The index does not exist yet, and will be made."]

    def prepare(self) -> list[str]:
        if not self._exists():
            index = {"uid": self.target.settings["index"], "primaryKey": self.id_field}
            self._wait_for(self.ask("POST", "/indexes", index))
            filters = [name for name, kind in self.target.types.items() if kind != "text"]
            made = {
                "searchableAttributes": self._named(["title", *self.target.types], "text"),
                "filterableAttributes": self._named(filters),
            }
            self._wait_for(self.ask("PATCH", f"{self._index}/settings", made))
        return []

    def _named(self, ours: list[str], kind: str = "") -> list[str]:
        chosen = (n for n in ours if n in self.names and kind in ("", self.target.types[n]))
        return list(dict.fromkeys(self.names[name] for name in chosen))

    def _exists(self) -> bool:
        found = self.ask("GET", self._index, expected=[404], is_quick=True)
        if "uid" not in found and found.get("code") != "index_not_found":
            raise Down(f"{self.target.settings['url']} does not answer as {self.label} does.")
        self.id_field = found.get("primaryKey") or self.id_field
        if self.id_field in self.names.values():
            raise Down(
                f"The index’s primary key is “{self.id_field}”, which will hold our ids. Under "
                "“Field names”, give our field of that name another."
            )
        return "uid" in found

    def send(self, changes: Sequence[Change]) -> Problems:
        documents = f"{self._index}/documents"
        if gone := removals(changes):
            self._wait_for(self.ask("POST", f"{documents}/delete-batch", gone, refusing=[413]))
        if lines := puts(changes):
            body = b"[%b]" % b",".join(lines)
            path = f"{documents}?primaryKey={quote(self.id_field)}"
            self._wait_for(self.ask("POST", path, body, refusing=[413]))
        return {}

    def _wait_for(self, accepted: dict[str, Any]) -> None:
        started = time.monotonic()
        while True:
            task = self.ask("GET", f"/tasks/{int(accepted['taskUid'])}")
            if task["status"] not in ("enqueued", "processing"):
                break
            if (waited := time.monotonic() - started) > _PATIENCE_SECONDS:
                raise Busy(f"Meilisearch has not got to a batch in {_PATIENCE_SECONDS} s.")
            time.sleep(min(0.01 + waited / 10, 1))
        if task["status"] != "succeeded":
            reason = self.reason(task.get("error")) or f"Its task was {task['status']}."
            raise Refused(reason) if reason.startswith(_OF_A_DOCUMENT) else Down(reason)

    def reason(self, error: Any) -> str:
        return f"{dig(error, 'code')}: {error['message']}" if dig(error, "message") else ""

    def holdings(self, cursor: Any) -> Holdings:
        offset = cursor or 0
        page = self.ask("GET", f"{self._index}/documents?offset={offset}&limit={_PAGE}")
        held = [Held(str(body.get(self.id_field)), body) for body in page["results"]]
        return Holdings(held, offset + _PAGE if offset + _PAGE < page["total"] else None)

    def holds(self, key: str) -> bool:
        path = f"{self._index}/documents/{key}?fields={quote(self.id_field)}"
        return self.call("GET", path, expected=[403, 404], is_quick=True).status != 404
