"""OpenSearch and Elasticsearch, through the bulk API. They count versions as we give them."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from jobs.outputs import fields, mappings
from jobs.outputs.base import (
    Busy,
    Change,
    Down,
    Held,
    Holdings,
    Overtaken,
    Problems,
    Refused,
    Target,
)
from jobs.outputs.http import HttpSender, dig
from jobs.policy.field_names import MARK

_PAGE = 1000
_KEYWORD = {"type": "keyword", "ignore_above": 8191}
_MAPPINGS = {"keyword": _KEYWORD, "list": _KEYWORD, "number": {"type": "double"}}
_NUMBERS = "long integer short byte double float half_float scaled_float unsigned_long"
_TYPES = dict.fromkeys(_NUMBERS.split(), "number") | {"date_nanos": "date", "nested": "object"}
# These come with a single document's result, and are no fault of that document.
_OF_THE_INDEX = re.compile(
    "cluster_block|index_closed|index_not_found|invalid_index_name|security_exception|"
    r"pipeline with id .* does not exist|no write index|op_type of create|routing_missing"
)


def _settings(token: str, help_text: str) -> dict[str, Any]:
    return {
        "url": fields.Server("Address", "Such as https://search.example.com:9200"),
        "index": fields.Text(
            "Index",
            "An index or an alias, in lower case, with no spaces. A missing index is made.",
            r"[a-z0-9][a-z0-9._+@-]{0,254}",
            initial="crawladmin",
        ),
        **fields.credentials(token, help_text),
        "pipeline": fields.Text("Ingest pipeline", required=False),
        "add_fields": mappings.may_grow_field(),
    }


class OpenSearch(HttpSender):
    label = "OpenSearch"
    settings = _settings("Bearer token", "In place of a user name and password.")
    place = ("url", "index", "pipeline", "add_fields")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.id_field = ""
        self._index = f"/{quote(target.settings['index'])}"
        self._pipeline = quote(target.settings["pipeline"], safe="")

    def check(self) -> list[str]:
        if (found := self._mappings()) is None:
            if not dig(self.ask("GET", "/", is_quick=True), "version", "number"):
                raise Down(f"{self.target.settings['url']} does not answer as {self.label} does.")
            return ["The index does not exist yet, and will be made."]
        return self._fit(found)

    def prepare(self) -> list[str]:
        if (found := self._mappings()) is None:
            made = {"_meta": {"made_by": MARK}, "properties": self._properties({})}
            self.ask("PUT", self._index, {"mappings": made})
            return []
        if _is_ours(found) and (new := self._properties(found)):
            self.ask("PUT", f"{self._index}/_mapping", {"properties": new})
        return self._fit(found)

    def _mappings(self) -> dict[str, Any] | None:
        if self._pipeline:
            path = f"/_ingest/pipeline/{self._pipeline}"
            # Whoever may write need not be allowed to read pipelines.
            if self.call("GET", path, expected=[403, 404], is_quick=True).status == 404:
                raise Down(f"There is no ingest pipeline “{self.target.settings['pipeline']}”.")
        answer = self.call("GET", f"{self._index}/_mapping", expected=[404], is_quick=True)
        if dig(answer.json, "error", "type") == "index_not_found_exception":
            return None
        indexes = answer.json if answer.status == 200 and isinstance(answer.json, dict) else {}
        found = [dig(index, "mappings") for index in indexes.values()]
        if not found or None in found:
            raise Down(f"{self.target.settings['url']} does not answer as {self.label} does.")
        if len(found) > 1:
            raise Down(
                "The alias stands for several indexes, so a removal could miss its document."
            )
        return found[0]

    def _properties(self, present: dict[str, Any]) -> dict[str, Any]:
        types = self.target.types
        return {
            theirs: _MAPPINGS.get(types[ours], {"type": types[ours]})
            for ours, theirs in self.names.items()
            if _type_of(present, theirs) is None
        }

    def _fit(self, found: dict[str, Any]) -> list[str]:
        dynamic = str(found.get("dynamic", True)).lower()
        # An index that vanished between two batches was made anew by the second, with guesses.
        was_remade = _type_of(found, self.names.get(MARK, "")) == "text"
        is_allowed = (self.target.settings["add_fields"] or was_remade) and dynamic != "strict"
        if self._pipeline and not _is_ours(found):
            return ["The pipeline may rename fields, so all are sent, whatever the index maps."]
        may_grow = _is_ours(found) or is_allowed or dynamic == "false"
        return mappings.fit(self, lambda name: _type_of(found, name), may_grow)

    def send(self, changes: Sequence[Change]) -> Problems:
        lines = []
        for change in changes:
            verb = "delete" if change.body is None else "index"
            where = f'"_id":"{change.key}","version":{change.version},"version_type":"external_gte"'
            lines.append(f'{{"{verb}":{{{where}}}}}'.encode())
            lines += [] if change.body is None else [change.json]
        query = "filter_path=items.*.status,items.*.error,items.*.result"
        query += f"&pipeline={self._pipeline}" if self._pipeline else ""
        answer = self.ask(
            "POST",
            f"{self._index}/_bulk?{query}",
            b"\n".join([*lines, b""]),
            headers={"Content-Type": "application/x-ndjson"},
            refusing=[413],
        )
        if len(items := answer.get("items", ())) != len(changes):
            raise Down(f"{self.label} gave {len(items)} results for {len(changes)} documents.")
        found = {c.key: self._problem(c, *i.values()) for c, i in zip(changes, items, strict=True)}
        return {key: problem for key, problem in found.items() if problem}

    def _problem(self, change: Change, result: dict[str, Any]) -> Down | Refused | Overtaken | None:
        status, reason = result["status"], self.reason(result)
        if result.get("result") == "noop":
            return Refused("The ingest pipeline dropped it.")
        if not reason:
            is_done = status < 300 or (status == 404 and change.body is None)
            return None if is_done else Down(f"{self.label} answered {status} for a document.")
        if change.body is None and reason.startswith("index_not_found"):
            return None
        if status == 409 and (held := re.search(r"current version \[(\d+)\]", reason)):
            return Overtaken(int(held[1]))
        # A reason may quote the document, so only its start is searched.
        if status in (401, 403, 404, 502, 503, 504) or _OF_THE_INDEX.search(reason[:120]):
            return Down(reason)
        return Busy(reason) if status == 429 else Refused(reason)

    def reason(self, error: Any) -> str:
        if not isinstance(found := dig(error, "error"), dict):
            return str(found or "")
        cause = dig(found, "caused_by", "reason")
        return f"{found.get('type')}: {found.get('reason')}" + (f" ({cause})" if cause else "")

    def holdings(self, cursor: Any) -> Holdings:
        if cursor is None:
            self.ask("POST", f"{self._index}/_refresh")
            wanted = [self.names[name] for name in ("url", MARK) if name in self.names]
            search = {"size": _PAGE, "sort": ["_doc"], "version": True, "_source": wanted or False}
            page = self.ask("POST", f"{self._index}/_search?scroll=5m", search)
        else:
            page = self.ask("POST", "/_search/scroll", {"scroll": "5m", "scroll_id": cursor})
        if page["timed_out"] or page["_shards"]["successful"] < page["_shards"]["total"]:
            raise Down("Some of the index’s shards did not answer.")
        held = [Held(h["_id"], h.get("_source", {}), h["_version"]) for h in page["hits"]["hits"]]
        if not held:
            done = {"scroll_id": [page["_scroll_id"]]}
            self.call("DELETE", "/_search/scroll", done, expected=[403, 404])
        return Holdings(held, page["_scroll_id"] if held else None)

    def holds(self, key: str) -> bool:
        answer = self.call("HEAD", f"{self._index}/_doc/{key}", expected=[403, 404], is_quick=True)
        return answer.status != 404


class Elasticsearch(OpenSearch):
    label = "Elasticsearch"
    settings = _settings("API key", "In its encoded form, in place of a user name and password.")
    token_scheme = "ApiKey"


def _is_ours(found: dict[str, Any]) -> bool:
    return dig(found, "_meta", "made_by") == MARK


def _type_of(found: Any, name: str) -> str | None:
    for part in name.split("."):
        found = dig(found, "properties", part)
    kind = None if found is None else found.get("type", "object")
    return _TYPES.get(kind, kind) if kind else None
