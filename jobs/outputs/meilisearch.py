"""Meilisearch, which accepts a write first and may fail it later."""

import json
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from jobs.outputs import fields, long_texts, mappings
from jobs.outputs.base import (
    Body,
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
from jobs.policy.content.field_names import ACCESS, MARK, MARKDOWN, PASSAGE_FIELDS, VECTOR
from jobs.store.deliveries import Item

_PAGE = 200
# Tasks run in order, so a batch that is sent again after this long does no harm.
_PATIENCE_SECONDS = 600
_OF_A_DOCUMENT = ("invalid_document_", "missing_document_id", "invalid_vector", "document_fields_")
_SEARCHABLE, _FILTERABLE = "searchableAttributes", "filterableAttributes"
_NOT_SEARCHED = ("url", "source", ACCESS, MARK, "date", "language", "type")
_NOT_FILTERED = ("title", "text", MARKDOWN, "description")
# Up to release 1.5, this field is a list of numbers. Later it has one for each of the index's
# embedders, and is left out of answers. Either way, an index takes only one dimension.
_VECTORS, _EMBEDDER = "_vectors", "default"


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
    carries_passages = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._index = f"/indexes/{target.settings['index']}"
        self._has_embedder = False

    @classmethod
    def usual_name(cls, name: str, kind: str) -> str:
        return _VECTORS if kind == VECTOR else name

    @classmethod
    def access_filter(cls, name: str, values: Sequence[str] | None) -> str:
        if values is None:
            return f'("{name}" EXISTS OR "{name}" NOT EXISTS)'
        return f'"{name}" IN {json.dumps(values)}'

    def check(self) -> list[str]:
        if not self._exists():
            return ["The index does not exist yet, and will be made."]
        return self._fit(may_write=False)

    def prepare(self) -> list[str]:
        if not self._exists():
            index = {"uid": self.target.settings["index"], "primaryKey": self.id_field}
            self._wait_for(self.ask("POST", "/indexes", index))
            self._wait_for(self.ask("PATCH", f"{self._index}/settings", self._wanted()))
            notes = []
        else:
            notes = self._fit(may_write=True)
        if self.names.get(VECTOR) == _VECTORS or "dimension" in self.learnt:
            self._fit_vectors()
        return notes

    def _fit_vectors(self) -> None:
        """Makes the index take the model's dimension. The vectors of another one have to go."""
        path = f"{self._index}/settings"
        present = self.ask("GET", path)
        embedder, wanted = dig(present, "embedders", _EMBEDDER), self.target.dimension
        self._has_embedder = dig(embedder, "source") == "userProvided"
        if not wanted:
            return
        if "embedders" not in present:
            if self.learnt.get("dimension", wanted) != wanted:
                self._blank_vectors(None)
        elif not self._has_embedder or embedder["dimensions"] != wanted:
            if not self._is_our_index({name: present[name] for name in (_SEARCHABLE, _FILTERABLE)}):
                if self._has_embedder:
                    raise mappings.other_dimension(_VECTORS, embedder["dimensions"], wanted)
                raise Down(
                    f"Someone else set up the index, so it is never altered. Give it the embedder "
                    f"“{_EMBEDDER}”, with the source userProvided and {wanted:,} dimensions."
                )
            if embedder:
                self._wait_for(self.ask("PATCH", path, {"embedders": {_EMBEDDER: None}}))
            self._blank_vectors({_EMBEDDER: None})
            new = {_EMBEDDER: {"source": "userProvided", "dimensions": wanted}}
            self._wait_for(self.ask("PATCH", path, {"embedders": new}))
            self._has_embedder = True
        self.learnt["dimension"] = wanted

    def _blank_vectors(self, nothing: object) -> None:
        """Of our own documents. Each gets its vector when it is sent again."""
        cursor, keys = 0, []
        while cursor is not None:
            held, cursor = self.holdings(cursor)
            keys += [one.key for one in held if self.is_ours(one)]
        for start in range(0, len(keys), 50 * _PAGE):
            blank = [
                {self.id_field: k, _VECTORS: nothing} for k in keys[start : start + 50 * _PAGE]
            ]
            self._wait_for(self.ask("PUT", f"{self._index}/documents", blank))

    @property
    def _continued(self) -> str:
        """The field for the end of a long text."""
        return f"{self.names['text']}_continued" if "text" in self.names else ""

    def _wanted(self) -> dict[str, list[str]]:
        """The order of searchable attributes is their weight."""
        names = {ours: self.names[ours] for ours in ("title", *self.names) if ours in self.names}
        if self.target.has_markdown and "text" in names:
            names.pop(MARKDOWN, None)  # it has the same words
        if self.target.has_vectors:
            names.pop(VECTOR, None)
        of_passages = PASSAGE_FIELDS.keys() - {"headings"} if self.target.has_passages else ()
        unsearched = (*_NOT_SEARCHED, *of_passages)
        searched = [theirs for ours, theirs in names.items() if ours not in unsearched]
        return {
            _SEARCHABLE: [name for name in (*searched, self._continued) if name],
            _FILTERABLE: [theirs for ours, theirs in names.items() if ours not in _NOT_FILTERED],
        }

    def _fit(self, may_write: bool) -> list[str]:
        """Adds to the settings of an index of ours. Of any other, it says what they lack."""
        path = f"{self._index}/settings"
        answer = self.call("GET", path, expected=[403], is_quick=True)
        if answer.status == 403:
            return [
                "The API key lacks the action settings.get, so new properties and the ends of long "
                "texts may not be searchable."
            ]
        present = {name: answer.json[name] for name in (_SEARCHABLE, _FILTERABLE)}
        lacking = {
            setting: new
            for setting, wanted in self._wanted().items()
            if (new := [name for name in wanted if not _is_among(name, present[setting])])
        }
        if not lacking:
            return []
        if not self._is_our_index(present):
            return self._lacks("Someone else set up the index, so it is never altered.", lacking)
        if may_write:
            grown = {setting: present[setting] + new for setting, new in lacking.items()}
            answer = self.call("PATCH", path, grown, expected=[403])
            if answer.status == 403:
                return self._lacks("The API key lacks the action settings.update.", lacking)
            self._wait_for(answer.json)
        return []

    def _lacks(self, cause: str, lacking: dict[str, list[str]]) -> list[str]:
        notes = [cause, *(f"Its {name} lack: {', '.join(new)}." for name, new in lacking.items())]
        if self._continued in lacking.get(_SEARCHABLE, ()):
            notes.append(f"Without {self._continued}, the ends of long texts cannot be found.")
        return [" ".join(notes)]

    def _is_our_index(self, present: dict[str, list[Any]]) -> bool:
        """It has no place for a maker's name. One that a write made anew has no settings at all."""
        if present != {_SEARCHABLE: ["*"], _FILTERABLE: []}:
            return any(name in present[_FILTERABLE] for name in (MARK, self.names.get(MARK)))
        page = self.call("GET", f"{self._index}/documents?limit=1", expected=[403], is_quick=True)
        first = dig(page.json, "results")
        return first is not None and all(map(self.is_ours, self._held(first)))

    def body(self, item: Item) -> Body:
        """Each member of an object has positions of its own, but those of a list share them."""
        pieces = long_texts.overflow(item.text) if self._continued else []
        numbered = {str(number): piece for number, piece in enumerate(pieces, 1)}
        body = super().body(item) | ({self._continued: numbered} if pieces else {})
        return body | ({_VECTORS: {_EMBEDDER: body.get(_VECTORS)}} if self._has_embedder else {})

    def differing(self, held: Held, item: Item) -> list[str]:
        found = super().differing(held, item)
        return [name for name in found if name != _VECTORS or not self._has_embedder]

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
            code = str(dig(task, "error", "code"))
            raise Refused(reason) if code.startswith(_OF_A_DOCUMENT) else Down(reason)

    def reason(self, error: Any) -> str:
        return f"{dig(error, 'code')}: {error['message']}" if dig(error, "message") else ""

    def holdings(self, cursor: Any) -> Holdings:
        offset = cursor or 0
        page = self.ask("GET", f"{self._index}/documents?offset={offset}&limit={_PAGE}")
        following = offset + _PAGE if offset + _PAGE < page["total"] else None
        return Holdings(self._held(page["results"]), following)

    def _held(self, bodies: list[Body]) -> list[Held]:
        return [Held(str(body.get(self.id_field)), body) for body in bodies]

    def holds(self, key: str) -> bool:
        path = f"{self._index}/documents/{key}?fields={quote(self.id_field)}"
        return self.call("GET", path, expected=[403, 404], is_quick=True).status != 404


def _is_among(name: str, rules: list[Any]) -> bool:
    """A rule is a name, which covers its members too, or an object with patterns."""
    patterns = (p for rule in rules for p in dig(rule, "attributePatterns") or [rule])
    return any(fnmatchcase(name, str(p)) or name.startswith(f"{p}.") for p in patterns)
