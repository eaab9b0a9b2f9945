"""Servers on loopback that answer as the published APIs of Elasticsearch and Solr say.

Each refuses a request that its API does not describe. A document whose text holds BAD is refused.
"""

import base64
import json
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from standardwebhooks import Webhook, WebhookVerificationError

from tests.listening import Listening

BAD = "poison"
_PAGE = 2


class Call(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server(ThreadingHTTPServer):
    """`before` may answer a call in the server's place, with a status, a body and headers."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.calls, self.documents = [], {}
        self.before = lambda call: None
        self._listening = Listening(self)

    def __exit__(self, *_):
        self._listening.stop()
        self.server_close()

    def handle_error(self, request, client_address):
        """Output workers hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        _, _, path, query, _ = urlsplit(self.path)  # a proxy may pass on the whole address
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        call = Call(self.command, path, dict(parse_qsl(query)), self.headers, body)
        self.server.calls.append(call)
        status, answer, *headers = self.server.before(call) or self.server.answer(call)
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(data))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_HEAD = do_GET

    def log_message(self, *_):
        pass


def failure(status, kind, reason=""):
    return {"error": {"type": kind, "reason": reason}, "status": status}


def _privileges_for(call):
    """Any of these grants the call, as Elasticsearch's `IndexPrivilege` has it."""
    match call.method, call.path.split("/")[1:]:
        case "GET", [""]:
            return ["monitor"]
        case "PUT", ["docs"]:
            return ["create_index", "manage"]
        case "GET", ["docs", "_mapping"]:
            return ["view_index_metadata", "manage"]
        case "PUT", ["docs", "_mapping"]:
            return ["manage"]
        case _, ["docs", "_refresh"]:
            return ["maintenance", "manage"]
        case _, ["docs", "_bulk"]:
            return ["write"]
    return ["read"]


class Elasticsearch(Server):
    """It has one index, "docs". Searches see it as it was at the last refresh.

    `fault` may give a document's result in a bulk request, from its body (None for a removal).
    """

    mappings = None
    privileges = ("all",)

    def __init__(self, tls=None):
        super().__init__(tls)
        self.versions, self.searchable = {}, []
        self.fault = lambda body: None

    def refresh(self):
        self.searchable = [self._hit(key) for key in sorted(self.documents)]

    def _hit(self, key):
        return {"_id": key, "_version": self.versions[key], "_source": self.documents[key]}

    def answer(self, call):
        if call.headers["Authorization"] != "ApiKey c2VjcmV0":
            return 401, failure(401, "security_exception", "unable to authenticate")
        if not {*self.privileges} & {"all", *_privileges_for(call)}:
            return 403, failure(403, "security_exception", "action is unauthorized for API key")
        match call.method, call.path.split("/")[1:]:
            case "GET", [""]:
                return 200, {"version": {"number": "9.0.0"}}
            case "PUT", ["docs"]:
                self.mappings = call.json["mappings"]
                return 200, {"acknowledged": True}
            case "POST", ["docs", "_bulk"]:
                return self._bulk(call)
            case _, ["docs", *_] if self.mappings is None:
                return 404, failure(404, "index_not_found_exception", "no such index [docs]")
            case "GET", ["docs", "_mapping"]:
                return 200, {"docs": {"mappings": self.mappings}}
            case "PUT", ["docs", "_mapping"]:
                self.mappings["properties"] |= call.json["properties"]
                return 200, {"acknowledged": True}
            case "HEAD", ["docs", "_doc", key]:
                return 200 if key in self.documents else 404, {}
            case "GET", ["docs", "_field_caps"] if call.query["fields"] == "*":
                mapped = self.mappings["properties"] | {"_id": {"type": "_id"}}
                fields = {name: {field["type"]: field} for name, field in mapped.items()}
                return 200, {"indices": ["docs"], "fields": fields}
            case "POST", ["docs", "_mget"]:
                keys = [wanted["_id"] for wanted in call.json["docs"]]
                found = {k: self._hit(k) | {"found": True} for k in keys if k in self.documents}
                return 200, {"docs": [found.get(k, {"_id": k, "found": False}) for k in keys]}
            case "POST", ["docs", "_refresh"]:
                self.refresh()
                return 200, {}
            case "DELETE", ["_search", "scroll"]:
                return 200, {}
            case "POST", ["docs", "_search"] if "scroll" in call.query and call.json["version"]:
                return self._page(0)
            case "POST", ["_search", "scroll"]:
                return self._page(int(call.json["scroll_id"]))
        return 400, failure(400, "illegal_argument_exception", f"no handler for {call.path}")

    def _page(self, start):
        hits = self.searchable[start : start + _PAGE]
        page = {"timed_out": False, "_shards": {"total": 1, "successful": 1}}
        return 200, {"_scroll_id": str(start + _PAGE), "hits": {"hits": hits}, **page}

    def _bulk(self, call):
        if call.headers["Content-Type"] != "application/x-ndjson" or call.body[-1:] != b"\n":
            return 400, failure(400, "illegal_argument_exception", "not NDJSON")
        lines, items = map(json.loads, call.body[:-1].split(b"\n")), []
        for action in lines:
            ((verb, where),) = action.items()
            items.append({verb: self._item(where, next(lines) if verb == "index" else None)})
        return 200, {"items": items}

    def _item(self, where, body):
        key, version = where["_id"], where["version"]
        assert where["version_type"] == "external_gte"
        if (held := self.versions.get(key, 0)) > version:
            reason = f"[{key}]: version conflict, current version [{held}] is higher than the one"
            return failure(409, "version_conflict_engine_exception", reason)
        if result := self.fault(body):
            return result
        if body and BAD in body.get("text", ""):
            return failure(400, "document_parsing_exception", f"failed to parse {BAD}")
        self.versions[key] = version
        if body is None:
            return {"status": 200 if self.documents.pop(key, None) else 404}
        self.documents[key] = body
        return {"status": 201, "result": "created"}


_TYPES = {"t": "TextField", "s": "StrField", "ss": "StrField"}
_TYPES |= {"d": "DoublePointField", "dt": "DatePointField"}
_SCHEMA = {
    "uniqueKey": "id",
    "fields": [
        {"name": "id", "type": "s"},
        {"name": "_text_", "type": "t", "stored": False, "multiValued": True},
    ],
    "copyFields": [],
    "dynamicFields": [{"name": f"*_{name}", "type": name} for name in _TYPES],
    "fieldTypes": [{"name": name, "class": f"solr.{kind}"} for name, kind in _TYPES.items()],
}


class Solr(Server):
    """It has one collection, "docs", with the fields and the `df` of the default configset.

    Queries see it as it was at the last `refresh`, which stands for a commit. A client's commit is
    forbidden, as by `IgnoreCommitOptimizeUpdateProcessorFactory`.
    """

    def __init__(self):
        super().__init__()
        self.schema, self.searchable = dict(_SCHEMA), {}

    def refresh(self):
        self.searchable = dict(self.documents)

    def catch_all(self, body):
        """The values of `_text_`."""
        sources = ["_text_", *(rule["source"] for rule in self.schema["copyFields"])]
        return [body[name] for name in body for source in sources if fnmatchcase(name, source)]

    def answer(self, call):
        match call.method, call.path.removeprefix("/solr/docs/"):
            case "GET", "schema":
                return 200, {"schema": self.schema}
            case "POST", "update" if "commit" in call.query or "commit" in call.json:
                return 403, {"error": {"msg": "Commits are forbidden", "code": 403}}
            case "POST", "update" if call.headers["Content-Type"] == "application/json":
                return self._update(call.json)
            case "GET", "get" if "ids" in call.query:
                return 200, _response(self.documents, call.query["ids"].split(","))
            case "GET", "get":
                return 200, {"doc": self.documents.get(call.query["id"])}
            case "GET", "select" if call.query["q"] != "*:*":
                word, held = call.query["q"], self.searchable
                keys = [k for k in held if word in " ".join(self.catch_all(held[k])).split()]
                return 200, _response(held, keys)
            case "GET", "select" if call.query["sort"] == "id asc":
                mark = call.query["cursorMark"]
                keys = sorted(key for key in self.searchable if mark == "*" or key > mark)[:_PAGE]
                return 200, _response(self.searchable, keys) | {"nextCursorMark": [mark, *keys][-1]}
        return 404, b"<h2>HTTP ERROR 404 Not Found</h2>", ("Content-Type", "text/html")

    def _update(self, command):
        if isinstance(command, dict):
            for key in command.get("delete", ()):
                self.documents.pop(key, None)
        for body in command if isinstance(command, list) else ():
            declared = [field["name"] for field in self.schema["fields"]]
            unknown = [n for n in body if n not in declared and n.rpartition("_")[2] not in _TYPES]
            undated = [n for n in body if n.endswith("_dt") and not body[n].endswith("Z")]
            if unknown or undated or BAD in body.get("text_t", ""):
                told = f"ERROR: [doc={body['id']}] Error adding field {unknown or undated or BAD}"
                return 400, {"error": {"msg": told, "code": 400}}
            self.documents[body["id"]] = body
        return 200, {"responseHeader": {"status": 0}}


def _response(documents, keys):
    stored = (
        {n: v for n, v in documents[k].items() if n != "_text_"} for k in keys if k in documents
    )
    return {"response": {"docs": [body | {"_version_": 1} for body in stored]}}


class Receiver(Server):
    """It checks signatures with the official library of Standard Webhooks."""

    secret = f"whsec_{base64.b64encode(b'a signing key').decode()}"
    bad_signature = 401

    def is_signed(self, call):
        try:
            return Webhook(self.secret).verify(call.body, dict(call.headers))
        except WebhookVerificationError:
            return False

    def answer(self, call):
        if not self.is_signed(call):
            return self.bad_signature, b"Bad signature"
        refused = {d["id"]: f"No {BAD}" for d in call.json["documents"] if BAD in d.get("text", "")}
        self.documents |= {d["id"]: d for d in call.json["documents"] if d["id"] not in refused}
        for removal in call.json["removed"]:
            self.documents.pop(removal["id"], None)
        return 200, {"refused": refused}
