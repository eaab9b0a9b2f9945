"""Solr, through its JSON update handler. One bad document fails its whole batch."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from jobs.outputs import fields, mappings
from jobs.outputs.base import (
    Body,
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
from jobs.policy.content.field_names import ACCESS, MARKDOWN
from jobs.store.deliveries import Item

if TYPE_CHECKING:
    from jobs.http.calls import CallResponse


_PAGE = 200
# Their ids must fit in the 8 KB that Solr allows a request's head.
_IDS_A_REQUEST = 100
# What a query that names no field searches, in the default configset. Nothing is copied to it.
_CATCH_ALL = "_text_"
# The dynamic fields of Solr's default configset, so that a new collection works as it is.
_ENDINGS = {"text": "_t", "keyword": "_s", "list": "_ss", "number": "_d", "date": "_dt"}
_TYPES = {"Date": "date", "Bool": "boolean"}
_TYPES |= dict.fromkeys(["Int", "Long", "Float", "Double"], "number")


class Solr(HttpSender):
    label = "Solr"
    settings = {
        "url": fields.Server("Address", "Such as http://search.example.com:8983/solr"),
        "index": fields.Text(
            "Collection",
            "An existing collection or core: letters, digits, points, - and _.",
            r"[A-Za-z0-9_][A-Za-z0-9._-]{0,254}",
            initial="crawladmin",
        ),
        **fields.credentials("Bearer token", "In place of a user name and password."),
        "pipeline": fields.Text("Update chain", required=False),
        "add_fields": mappings.may_grow_field(),
    }
    place = ("url", "index", "pipeline", "add_fields")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._schema: dict[str, Any] = {}
        self._for_catch_all: list[str] = []

    @classmethod
    def usual_name(cls, name: str, kind: str) -> str:
        return name + _ENDINGS[kind]

    @classmethod
    def access_filter(cls, name: str, values: Sequence[str] | None) -> str:
        """For `fq`. The terms parser takes any number of values, where OR stops at 1,024."""
        return "*:*" if values is None else f"{{!terms f={name}}}{','.join(values)}"

    def _path(self, handler: str, **query: object) -> str:
        return f"/{self.target.settings['index']}/{handler}?{urlencode({'wt': 'json', **query})}"

    def check(self) -> list[str]:
        answer = self.call("GET", self._path("schema"), expected=[404], is_quick=True)
        if not isinstance(schema := dig(answer.json, "schema"), dict):
            where = self.target.settings
            raise Down(
                f"There is no collection “{where['index']}” at {where['url']}. Make it first. "
                "Solr’s address usually ends in /solr."
            )
        if not schema.get("uniqueKey"):
            raise Down("The collection’s schema has no uniqueKey, so nothing could be replaced.")
        self._schema, self.id_field = schema, schema["uniqueKey"]
        if self._type_of(self.id_field) == "number" or self.id_field in self.names.values():
            raise Down(
                f"Its uniqueKey, “{self.id_field}”, must be a string that is free for our ids."
            )
        notes = mappings.fit(self, self._type_of, lambda _: self.target.settings["add_fields"])
        access = self._field(self.names[ACCESS]) if self.target.is_filtered else None
        if access and not (access.get("indexed", True) or access.get("docValues")):
            raise mappings.cannot_filter(self.names[ACCESS])
        self._for_catch_all = self._not_copied()
        return notes

    def _not_copied(self) -> list[str]:
        """Our fields with words, less those that the schema itself copies to its catch-all."""
        declared = any(field["name"] == _CATCH_ALL for field in self._schema["fields"])
        if not declared or _CATCH_ALL in self.names.values():
            return []
        rules = self._schema.get("copyFields", ())
        copied = [rule["source"] for rule in rules if rule["dest"] == _CATCH_ALL]
        if copied and not (self._field(_CATCH_ALL) or {}).get("multiValued"):
            return []  # a second value would have every document refused
        return [
            theirs
            for ours, theirs in self.names.items()
            if self.target.types[ours] in ("text", "list")
            and not (ours == MARKDOWN and self.target.has_markdown and "text" in self.names)
            and not any(fnmatchcase(theirs, pattern) for pattern in copied)
        ]

    def _field(self, name: str) -> dict[str, Any] | None:
        """With what it inherits from its type. Of dynamic fields, the longest pattern wins."""
        patterns = sorted(self._schema.get("dynamicFields", ()), key=lambda f: -len(f["name"]))
        for found in (*self._schema["fields"], *patterns):
            if fnmatchcase(name, found["name"]):
                types = (t for t in self._schema["fieldTypes"] if t["name"] == found["type"])
                return next(types, {}) | found
        return None

    def _type_of(self, name: str) -> str | None:
        if (found := self._field(name)) is None:
            return None
        kind = found.get("class", "").rpartition(".")[2].removeprefix("Trie")
        return next((ours for start, ours in _TYPES.items() if kind.startswith(start)), "text")

    def body(self, item: Item) -> Body:
        body = super().body(item)
        for ours, theirs in self.names.items():
            if self.target.types[ours] == "date" and len(str(body.get(theirs))) == 10:
                body[theirs] = f"{body[theirs]}T00:00:00Z"
        values = (body[name] for name in self._for_catch_all if body.get(name))
        words = "\n".join("\n".join(v) if isinstance(v, list) else str(v) for v in values)
        return body | ({_CATCH_ALL: words} if words else {})

    def send(self, changes: Sequence[Change]) -> Problems:
        chain = self.target.settings["pipeline"]
        path = self._path("update", commitWithin=1000, **({"update.chain": chain} if chain else {}))
        if gone := removals(changes):
            self.ask("POST", path, {"delete": gone}, refusing=[413])
        if not (lines := puts(changes)):
            return {}
        answer = self.ask("POST", path, b"[%b]" % b",".join(lines), refusing=[400])
        # A tolerant update chain takes the rest, and lists what it did not.
        errors = dig(answer, "responseHeader", "errors") or ()
        return {error["id"]: Refused(error["message"]) for error in errors}

    def failure(self, answer: "CallResponse", refusing: Collection[int]) -> Exception:
        # Solr gives an unknown update chain the same status and code as a bad document.
        is_of_the_chain = "UpdateRequestProcessorChain" in self.reason(answer.json)[:60]
        return super().failure(answer, () if is_of_the_chain else refusing)

    def reason(self, error: Any) -> str:
        return str(dig(error, "error", "msg") or "")

    def holdings(self, cursor: Any) -> Holdings:
        """As of the last commit. Many collections forbid a client to ask for one."""
        mark = cursor or "*"
        search = {"q": "*:*", "defType": "lucene", "fl": "*", "sort": f"{self.id_field} asc"}
        page = self.ask("GET", self._path("select", rows=_PAGE, cursorMark=mark, **search))
        if dig(page, "responseHeader", "partialResults"):
            raise Down("Some of the collection’s shards did not answer.")
        following = page["nextCursorMark"]
        return Holdings(self._held(page), None if following == mark else following)

    def look_up(self, keys: Sequence[str]) -> list[Held]:
        """Real-time get also sees what is not committed yet."""
        held = []
        for start in range(0, len(keys), _IDS_A_REQUEST):
            ids = ",".join(keys[start : start + _IDS_A_REQUEST])
            held += self._held(self.ask("GET", self._path("get", ids=ids, fl="*")))
        return held

    def _held(self, page: dict[str, Any]) -> list[Held]:
        bodies = [{n: _single(value) for n, value in d.items()} for d in page["response"]["docs"]]
        return [Held(str(body[self.id_field]), body) for body in bodies]

    def differing(self, held: Held, item: Item) -> list[str]:
        """Solr rewrites numbers, dates and lists, adds fields, and need not store every one."""
        sent = self.body(item)
        return [
            theirs
            for ours, theirs in self.names.items()
            if self.target.types[ours] in ("text", "keyword")
            and (self._field(theirs) or {}).get("stored", True)
            and held.body.get(theirs, "") != sent.get(theirs, "")
        ]

    def holds(self, key: str) -> bool:
        path = self._path("get", id=key, fl=self.id_field)
        return self.ask("GET", path, is_quick=True)["doc"] is not None


def _single(value: object) -> object:
    """A field that may have several values gives a list even for one."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value
