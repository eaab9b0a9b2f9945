"""For each kind of output, a place to write to, and a way to reach into it behind our back."""

import json
import uuid
from pathlib import PurePath

from django.utils import timezone

from jobs.engine.manage import outputs, sources
from jobs.forms.output import OutputForm
from jobs.models import Job, Output
from tests.engines import KEY

_USUAL = {"batch_documents": 1000, "batch_mb": 8, "audit_every": "24", "repairs": True}


def save_output(output, **fields):
    """As the form does it. A new one gets every source."""
    form, is_new = OutputForm(_USUAL | fields, output, is_trusted=True), output.pk is None
    assert form.is_valid(), form.errors
    outputs.save(output, timezone.now())
    for job in Job.objects.all() if is_new else ():
        with sources.editing(job.source, timezone.now()):
            job.outputs.add(output)
    return output


class Place:
    """`bodies` are by id. `put` with no body deletes."""

    ending = {"url": "", "title": "", "text": "", "access": ""}

    def add(self, **fields):
        self.output = Output(kind=self.kind)
        return self.edit(**fields)

    def edit(self, **fields):
        return save_output(self.output, **{"name": self.kind, **self.settings, **fields})

    def state(self):
        return Output.objects.get(pk=self.output.pk)

    def field(self, name):
        return name + self.ending[name]

    def held(self):
        """Titles and texts, by address."""
        url, title, text = map(self.field, ("url", "title", "text"))
        return {b.get(url): (b.get(title), b.get(text)) for b in self.bodies().values()}

    def access(self):
        """Each file's `access`, by its name without the ending."""
        url, access = self.field("url"), self.field("access")
        return {PurePath(b[url]).stem: b.get(access) for b in self.bodies().values()}

    def key_of(self, address):
        return next(k for k, body in self.bodies().items() if body[self.field("url")] == address)

    def vanish(self):
        for key in self.bodies():
            self.put(key)


class InImitation(Place):
    def __init__(self, kind, server, **settings):
        self.kind, self.server = kind, server
        self.settings = {"url": server.url, **settings}
        if kind == "solr":
            self.ending = {"url": "_s", "title": "_t", "text": "_t", "access": "_s"}

    def bodies(self):
        return dict(self.server.documents)

    def put(self, key, body=None):
        if self.kind == "elasticsearch":
            self.server.versions[key] = self.server.versions.get(key, 0) + 1
        if body is None:
            del self.server.documents[key]
        else:
            self.server.documents[key] = body | ({"id": key} if self.kind == "solr" else {})
        self.server.refresh()


class InOpenSearch(Place):
    def __init__(self, kind, engine):
        self.kind, self.engine, self.index = kind, engine, uuid.uuid4().hex
        self.settings = {"url": engine.url, "index": self.index}

    def ask(self, method, path="", body=None):
        return self.engine.ask(method, f"/{self.index}{path}", body)

    def bodies(self):
        self.ask("POST", "/_refresh")
        found = self.ask("GET", "/_search?size=10000&ignore_unavailable=true")
        return {hit["_id"]: hit["_source"] for hit in found["hits"]["hits"]}

    def put(self, key, body=None):
        assert "error" not in self.ask("PUT" if body else "DELETE", f"/_doc/{key}", body)

    def vanish(self):
        self.ask("DELETE")


class InMeilisearch(Place):
    kind = "meilisearch"

    def __init__(self, engine):
        self.engine, self.index = engine, uuid.uuid4().hex
        self.settings = {"url": engine.url, "index": self.index, "token": KEY}
        self.path = f"/indexes/{self.index}"

    def bodies(self):
        found = self.engine.ask("GET", f"{self.path}/documents?limit=10000")
        return {body["id"]: body for body in found.get("results", ())}

    def put(self, key, body=None):
        if body:
            self.engine.do("POST", f"{self.path}/documents", [body | {"id": key}])
        else:
            self.engine.do("DELETE", f"{self.path}/documents/{key}")

    def vanish(self):
        self.engine.do("DELETE", self.path)


class InPgvector(Place):
    kind = "pgvector"

    def __init__(self, engine):
        self.engine, self.table = engine, f"t{uuid.uuid4().hex}"
        self.settings = {"url": engine.url, "table": self.table, "password": KEY}

    def bodies(self):
        if self.engine.run("SELECT to_regclass(%s)", [self.table]) == [(None,)]:
            return {}
        rows = self.engine.run(f"SELECT jsonb_strip_nulls(to_jsonb(t)) FROM {self.table} t")
        return {
            row["id"]: row | ({"vector": json.loads(row["vector"])} if "vector" in row else {})
            for (row,) in rows
        }

    def put(self, key, body=None):
        self.engine.run(f"DELETE FROM {self.table} WHERE id = %s", [key])
        if body:
            row = f"json_populate_record(NULL::{self.table}, %s::json)"
            given = [json.dumps(body | {"id": key})]
            self.engine.run(f"INSERT INTO {self.table} SELECT * FROM {row}", given)

    def vanish(self):
        self.engine.run(f"DROP TABLE {self.table}")


class InFolder(Place):
    kind = "folder"

    def __init__(self, folder):
        self.folder, self.settings = folder, {"path": str(folder)}

    def _files(self):
        return {
            file: [json.loads(line) for line in file.read_bytes().splitlines()]
            for file in sorted(self.folder.glob("*.jsonl"))
        }

    def bodies(self):
        bodies = [body for lines in self._files().values() for body in lines]
        assert len(bodies) == len({body["id"] for body in bodies})
        return {body["id"]: body for body in bodies}

    def put(self, key, body=None):
        ((file, lines),) = self._files().items()
        lines = [line for line in lines if line["id"] != key]
        lines += [body | {"id": key}] if body else []
        file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
