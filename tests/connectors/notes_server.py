"""An imitated notes service on loopback, and the means to install its connector."""

import itertools
import json
import shutil
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.connectors.contract import Place

PACKAGE = Path(__file__).with_name("notes")
TOKEN = "heron-lantern-quartz"


def install(folder, project):
    """Registers a pyproject.toml's entry points, as pip would, in a folder for `sys.path`."""
    (info := folder / "connector-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: connector\nVersion: 1\n")
    lines = []
    for group, points in tomllib.loads(project)["project"]["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    return folder


def install_notes(folder):
    install(folder, (PACKAGE / "pyproject.toml").read_text())
    shutil.copy(PACKAGE / "crawladmin_notes.py", folder)
    return folder


class Shelf(Place):
    """Documents with revisions, behind an HTTP server. A subclass gives `scheme` and `answer`."""

    def __init__(self):
        self.documents, self.downloads, self.is_down = {}, [], False
        self._revisions = itertools.count(1)
        shelf = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body, headers = (500, {}, {}) if shelf.is_down else shelf.answer(self)
                if isinstance(body, dict):
                    body, headers = json.dumps(body), headers | {"Content-Type": "application/json"}
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server = f"127.0.0.1:{self._server.server_port}"
        self.start = f"{self.scheme}://{self.server}/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def put(self, path, text):
        self.documents[path] = (f"r{next(self._revisions)}", text)

    def delete(self, path):
        del self.documents[path]

    def go_down(self):
        self.is_down = True

    def come_back(self):
        self.is_down = False

    def children(self, folder):
        """By name, the revision of each document in the folder, and None for each subfolder."""
        found = {}
        for path, (revision, _) in sorted(self.documents.items()):
            if path.startswith(folder):
                name, slash, _ = path.removeprefix(folder).partition("/")
                found[name] = None if slash else revision
        return found


class NotesService(Shelf):
    scheme = "notes"
    settings = {"token": TOKEN, "page_size": 20}

    def __init__(self):
        super().__init__()
        self.token, self.requests = TOKEN, []
        self.retry_after = None  # with a number of seconds, every answer is a 429
        self.later_pages_fail = False

    def answer(self, request):
        self.requests.append(request.path)
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {}, {}
        if self.retry_after:
            return 429, {}, {"Retry-After": self.retry_after}
        path = query["path"].removeprefix("/")
        if url.path == "/api/notebook":
            return self._page(path, int(query.get("cursor", 0)), int(query["limit"]))
        self.downloads.append(path)
        if path not in self.documents:
            return 404, {}, {}
        revision, text = self.documents[path]
        return 200, {"revision": revision, "text": text}, {}

    def _page(self, notebook, first, limit):
        if first and self.later_pages_fail:
            return 500, {}, {}
        items = [
            {"type": "note" if revision else "notebook", "title": title, "revision": revision}
            for title, revision in self.children(notebook).items()
        ]
        if notebook and not items:
            return 404, {}, {}
        end = first + limit
        return 200, {"items": items[first:end], "next": end if end < len(items) else None}, {}
