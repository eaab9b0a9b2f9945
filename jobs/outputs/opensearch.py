"""OpenSearch and Elasticsearch, through the bulk API. They count versions as we give them."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar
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
from jobs.outputs.index_layout import Layout
from jobs.policy.content.field_names import ACCESS, MARK, VECTOR

if TYPE_CHECKING:
    from jobs.http.calls import CallResponse


_PAGE = 1000
# The default of `index.max_terms_count`.
_MOST_TERMS = 65_536
_KEYWORD = {"type": "keyword", "ignore_above": 8191}
_MAPPINGS = {"keyword": _KEYWORD, "list": _KEYWORD, "number": {"type": "double"}}
_STORED_ONLY = {"type": "float", "index": False, "doc_values": False}
_NO_VECTOR_SEARCH = (
    "The index stores the vectors as plain numbers, and cannot search them. To map a field for "
    "vectors, OpenSearch needs its k-NN plugin. Once it has that, name a new index."
)
# These types of error come with a single document's result, and are no fault of that document.
_OF_THE_INDEX = {
    "cluster_block_exception",
    "index_closed_exception",
    "index_not_found_exception",
    "invalid_index_name_exception",
    "routing_missing_exception",
    "security_exception",
}
# Nor are these, which the server tells from other illegal arguments only by its wording.
_WORDS_OF_THE_INDEX = re.compile(
    "pipeline with id .* does not exist|no write index|op_type of create"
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
    carries_passages = True
    # The settings with which a new index can search vectors.
    for_vectors: ClassVar[dict[str, Any]] = {"index.knn": True}
    # The names of the privileges to read mappings, to add to them, and to make an index.
    privileges: ClassVar[dict[str, str]] = {
        "view": "indices:admin/mappings/get",
        "map": "indices:admin/mapping/put",
        "create": "indices:admin/create",
    }

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.id_field = ""
        self._index = f"/{quote(target.settings['index'])}"
        self._pipeline = quote(target.settings["pipeline"], safe="")

    @classmethod
    def access_filter(cls, name: str, values: Sequence[str] | None) -> dict[str, Any]:
        if values is None:
            return {"match_all": {}}
        starts = range(0, len(values), _MOST_TERMS)
        terms: list[Any] = [
            {"terms": {name: values[start : start + _MOST_TERMS]}} for start in starts
        ]
        return terms[0] if len(terms) == 1 else {"bool": {"should": terms}}

    def check(self) -> list[str]:
        if (layout := self._layout()) is None:
            root = self.call("GET", "/", expected=[403], is_quick=True)
            if root.status != 403 and not dig(root.json, "version", "number"):
                raise self._stranger()
            needs = f"That needs the privilege {self.privileges['create']}."
            return [f"The index does not exist yet, and will be made. {needs}"]
        return self._fit_vectors(layout) + self._fit(layout, will_be_mapped=layout.is_ours)

    def prepare(self) -> list[str]:
        if (layout := self._layout()) is None:
            self._create()
            layout = self._layout() if self._vector else None
        if layout is None:
            return []
        notes = self._fit_vectors(layout)
        is_unmapped = self._vector and layout.is_ours and layout.type_of(self._vector) is None
        if is_unmapped and self.target.dimension:
            notes += self._map_vectors(self.target.dimension)
        return notes + self._extend(layout)

    def _create(self) -> None:
        made = {
            "mappings": {"_meta": {"made_by": MARK}, "properties": self._properties(Layout({}))}
        }
        answer = None
        if self._vector and self.for_vectors:
            tuned = made | {"settings": self.for_vectors}
            answer = self.call("PUT", self._index, tuned, expected=[400, 403])
        if answer is None or answer.status == 400:  # it knows no such settings
            answer = self.call("PUT", self._index, made, expected=[403])
        if answer.status == 403:
            raise Down(f"The index does not exist. {self._denial('create', answer)}")

    @property
    def _vector(self) -> str:
        return self.names.get(VECTOR, "") if self.target.has_vectors else ""

    def _fit_vectors(self, layout: Layout) -> list[str]:
        """A field's dimension cannot change. So in our own index, another one gets a new field."""
        name, wanted = self._vector, self.target.dimension
        if name and wanted and (held := layout.dimension_of(name)) and held != wanted:
            if not layout.is_ours:
                raise mappings.other_dimension(name, held, wanted)
            self.names[VECTOR] = f"{name}_{wanted}"
            return [
                f"The field “{name}” is mapped for {held:,} numbers, so this model’s vectors are "
                f"in “{self._vector}”."
            ]
        return [_NO_VECTOR_SEARCH] if name and layout.type_of(name) == "number" else []

    def _map_vectors(self, dimension: int) -> list[str]:
        """An index that was made before it had a model can only search its vectors one by one."""
        path = f"{self._index}/_mapping"
        for mapping in self.vector_mappings(dimension):
            field = {"properties": {self._vector: mapping}}
            if self.call("PUT", path, field, expected=[400]).status != 400:
                return []
        self.call("PUT", path, {"properties": {self._vector: _STORED_ONLY}})
        return [_NO_VECTOR_SEARCH]

    @classmethod
    def vector_mappings(cls, dimension: int) -> list[dict[str, Any]]:
        """The mappings that let the server search vectors, the best first."""
        plain = {"type": "knn_vector", "dimension": dimension}
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
        return [plain | {"method": method}, plain]

    def _extend(self, layout: Layout) -> list[str]:
        if not (layout.is_ours and (new := self._properties(layout))):
            is_mapped_apart = layout.is_ours and bool(self._vector)
            return self._fit(layout, will_be_mapped=is_mapped_apart)
        answer = self.call("PUT", f"{self._index}/_mapping", {"properties": new}, expected=[403])
        if answer.status != 403:
            return self._fit(layout, will_be_mapped=True)
        told = f"New fields cannot be added to the index. {self._denial('map', answer)}"
        return [told, *self._fit(layout, will_be_mapped=False)]

    def _denial(self, privilege: str, answer: "CallResponse") -> str:
        """A block on the index is told with 403 too, and is no matter of privileges."""
        if dig(answer.json, "error", "type") != "security_exception":
            raise self.failure(answer, ())
        return f"The credentials lack the privilege {self.privileges[privilege]}."

    def _stranger(self) -> Down:
        return Down(f"{self.target.settings['url']} does not answer as {self.label} does.")

    def _layout(self) -> Layout | None:
        """None if there is no such index."""
        if self._pipeline:
            path = f"/_ingest/pipeline/{self._pipeline}"
            # Whoever may write need not be allowed to read pipelines.
            if self.call("GET", path, expected=[403, 404], is_quick=True).status == 404:
                raise Down(f"There is no ingest pipeline “{self.target.settings['pipeline']}”.")
        answer = self.call("GET", f"{self._index}/_mapping", expected=[403, 404], is_quick=True)
        if is_denied := answer.status == 403:
            path = f"{self._index}/_field_caps?fields=*"
            answer = self.call("GET", path, expected=[404], is_quick=True)
        if dig(answer.json, "error", "type") == "index_not_found_exception":
            return None
        told = answer.json if answer.status == 200 and isinstance(answer.json, dict) else {}
        if is_denied:
            layouts = [Layout.from_capabilities(told["fields"]) for _ in told.get("indices", ())]
        else:
            layouts = [Layout(dig(index, "mappings")) for index in told.values()]
        if not layouts or not all(isinstance(layout.mappings, dict) for layout in layouts):
            raise self._stranger()
        if len(layouts) > 1:
            raise Down(
                "The alias stands for several indexes, so a removal could miss its document."
            )
        return layouts[0]

    def _properties(self, present: Layout) -> dict[str, Any]:
        types = self.target.types
        return {
            theirs: _MAPPINGS.get(types[ours], {"type": types[ours]})
            for ours, theirs in self.names.items()
            if present.type_of(theirs) is None and types[ours] != VECTOR
        }

    def _fit(self, layout: Layout, will_be_mapped: bool) -> list[str]:
        # A pipeline may move the text to any field.
        is_piped = bool(self._pipeline) and not layout.is_ours
        if self.target.is_filtered and not is_piped:
            access = self.names[ACCESS]
            is_new = will_be_mapped and layout.type_of(access) is None
            if not (is_new or layout.keeps_words_whole(access)):
                raise mappings.cannot_filter(access)
        if will_be_mapped:
            return mappings.fit(self, layout.type_of, lambda _: True)
        text = self.names.get("text", "")
        if text and not (layout.is_searchable(text) or (is_piped and layout.has_text_field)):
            unknown = (
                f"without the privilege {self.privileges['view']} it is unknown whether its "
                "mappings would add one"
            )
            raise Down(
                f"The index has no field “{text}” in which the text could be searched, and "
                f"{'its mappings add none' if layout.is_whole else unknown}, so nothing is sent. "
                "Map a text field there, or name its field under “Field names”, like text = body."
            )
        if is_piped:
            return ["The pipeline may rename fields, so all are sent, whatever the index maps."]
        # An index that vanished between two batches was made anew by the second, with guesses.
        was_remade = layout.type_of(self.names.get(MARK, "")) == "text"
        may_grow = self.target.settings["add_fields"] or was_remade
        taken = ("ignored", "added") if may_grow else ("ignored",)
        notes = mappings.fit(self, layout.type_of, lambda name: layout.rule_for(name) in taken)
        unmapped = [name for name in self.names.values() if layout.type_of(name) is None]
        if ignored := [name for name in unmapped if layout.rule_for(name) == "ignored"]:
            notes.append(f"The index stores these, but cannot search them: {', '.join(ignored)}.")
        if not layout.is_whole and (notes or unmapped):
            notes.append(
                f"The credentials lack the privilege {self.privileges['view']}, so the index’s "
                "rules for new fields are unknown. To add fields to an index that it made, "
                f"crawladmin needs {self.privileges['map']} too."
            )
        return notes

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
        error_type = dig(result, "error", "type")
        if change.body is None and error_type == "index_not_found_exception":
            return None
        if status == 409 and (held := re.search(r"current version \[(\d+)\]", reason)):
            return Overtaken(int(held[1]))
        # A reason may quote the document, so only its start is searched.
        is_of_the_index = error_type in _OF_THE_INDEX or _WORDS_OF_THE_INDEX.search(reason[:120])
        if status >= 500 or status in (401, 403, 404, 408) or is_of_the_index:
            return Down(reason)
        return Busy(reason) if status == 429 else Refused(reason)

    def reason(self, error: Any) -> str:
        if not isinstance(found := dig(error, "error"), dict):
            return str(found or "")
        cause = dig(found, "caused_by", "reason")
        return f"{found.get('type')}: {found.get('reason')}" + (f" ({cause})" if cause else "")

    def holdings(self, cursor: Any) -> Holdings:
        if cursor is None:
            # Without the privilege for this, `look_up` finds what searches do not see yet.
            self.call("POST", f"{self._index}/_refresh", expected=[403])
            search = {"size": _PAGE, "sort": ["_doc"], "version": True, "_source": self._audited}
            page = self.ask("POST", f"{self._index}/_search?scroll=5m", search)
        else:
            page = self.ask("POST", "/_search/scroll", {"scroll": "5m", "scroll_id": cursor})
        if page["timed_out"] or page["_shards"]["successful"] < page["_shards"]["total"]:
            raise Down("Some of the index’s shards did not answer.")
        held = list(map(_held, page["hits"]["hits"]))
        if not held:
            done = {"scroll_id": [page["_scroll_id"]]}
            self.call("DELETE", "/_search/scroll", done, expected=[403, 404])
        return Holdings(held, page["_scroll_id"] if held else None)

    def look_up(self, keys: Sequence[str]) -> list[Held]:
        wanted, found = [{"_id": key, "_source": self._audited} for key in keys], []
        for start in range(0, len(wanted), _PAGE):
            some = {"docs": wanted[start : start + _PAGE]}
            found += self.ask("POST", f"{self._index}/_mget", some)["docs"]
        if reason := next(filter(None, map(self.reason, found)), ""):
            raise Down(reason)
        return [_held(document) for document in found if document["found"]]

    @property
    def _audited(self) -> list[str] | bool:
        return [self.names[name] for name in ("url", MARK) if name in self.names] or False

    def holds(self, key: str) -> bool:
        answer = self.call("HEAD", f"{self._index}/_doc/{key}", expected=[403, 404], is_quick=True)
        return answer.status != 404


class Elasticsearch(OpenSearch):
    label = "Elasticsearch"
    settings = _settings("API key", "In its encoded form, in place of a user name and password.")
    token_scheme = "ApiKey"
    privileges = {"view": "view_index_metadata", "map": "manage", "create": "create_index"}
    for_vectors = {}

    @classmethod
    def vector_mappings(cls, dimension: int) -> list[dict[str, Any]]:
        plain = {"type": "dense_vector", "dims": dimension}
        return [plain | {"index": True, "similarity": "cosine"}, plain]


def _held(hit: dict[str, Any]) -> Held:
    return Held(hit["_id"], hit.get("_source", {}), hit["_version"])
