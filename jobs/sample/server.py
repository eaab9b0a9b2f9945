"""Serving the sample intranet. Its port and edition are kept in the home, for all processes."""

import base64
import contextlib
import socket
import threading
from hashlib import sha256
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from jobs.sample import files, pages

_HTML = "text/html; charset=utf-8"
_LOGIN = "Basic " + base64.b64encode(f"{pages.USER}:{pages.PASSWORD}".encode()).decode()


def running_address(home: Path) -> str | None:
    """Where the site is served, if `serve` runs on this machine."""
    if port := _read(home / "sample_port"):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return f"http://127.0.0.1:{port}/"
    return None


def publish_next_edition(home: Path) -> pages.SiteChanges:
    edition = _read(home / "sample_edition") + 1
    _write(home / "sample_edition", edition)
    return pages.changes(edition)


class SampleServer(ThreadingHTTPServer):
    def __init__(self, home: Path) -> None:
        self.home = home
        try:
            super().__init__(("127.0.0.1", _read(home / "sample_port")), _Handler)
        except OSError:
            super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/"
        _write(home / "sample_port", self.server_port)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A crawl that is paused hangs up in mid-request, which is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: SampleServer

    def do_GET(self) -> None:
        if self.path in pages.REDIRECTS:
            self._send(HTTPStatus.MOVED_PERMANENTLY, b"", {"Location": pages.REDIRECTS[self.path]})
        elif self.path.startswith(pages.PRIVATE) and self.headers["Authorization"] != _LOGIN:
            told = f"The user is {pages.USER}, and the password {pages.PASSWORD}.".encode()
            self._send(HTTPStatus.UNAUTHORIZED, told, {"WWW-Authenticate": 'Basic realm="Board"'})
        elif (found := self._find()) is None:
            self._send(HTTPStatus.NOT_FOUND, b"There is no such page.", {"Content-Type": _HTML})
        elif self.headers["If-None-Match"] == (etag := f'"{sha256(found[1]).hexdigest()[:16]}"'):
            self._send(HTTPStatus.NOT_MODIFIED, b"", {"ETag": etag})
        else:
            self._send(HTTPStatus.OK, found[1], {"Content-Type": found[0], "ETag": etag})

    def _find(self) -> tuple[str, bytes] | None:
        """The type and the body."""
        edition, origin = _read(self.server.home / "sample_edition"), self.server.address[:-1]
        match self.path:
            case "/robots.txt":
                return "text/plain", pages.ROBOTS_TXT.encode()
            case "/sitemap.xml":
                return "application/xml", pages.sitemap(origin).encode()
            case "/news/feed":
                return "application/rss+xml", pages.feed(origin, edition).encode()
            case "/offices/lifting.pdf":
                rules = [
                    "Inspect every shackle and sling before a lift.",
                    "One person gives the signals.",
                ]
                return "application/pdf", files.pdf("Lifting manual", rules)
            case "/people/allowances.docx":
                table = [["City", "Hotel, a night"], ["Rotterdam", "€140"], ["Gdynia", "€95"]]
                word = files.docx("Travel allowances", ["These rates hold for this year."], table)
                return "application/octet-stream", word
        site = pages.pages(edition)
        return (_HTML, pages.render(site[self.path], site).encode()) if self.path in site else None

    def _send(self, status: HTTPStatus, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _read(path: Path) -> int:
    try:
        return int(path.read_text())
    except (OSError, ValueError):
        return 0


def _write(path: Path, number: int) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(str(number))
    draft.replace(path)
