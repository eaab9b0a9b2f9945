"""A web server on loopback that answers, or misbehaves, as a test tells it to."""

import random
import socket
import struct
import sys
import time
import zlib
from dataclasses import dataclass, field
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import parse_qsl

from tests.listening import Listening

_SO_TIMESTAMP = 29


@dataclass
class Answer:
    """`body` may be a function that yields chunks. Status 0 hangs up."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Request(NamedTuple):
    path: str
    status: int
    at: float
    headers: dict


def html(text, *links, head="", **headers):
    """A page whose text stays the same when its links change."""
    menu = "".join(f'<a href="{link}">link</a>' for link in links)
    body = f"<head><title>{text}</title>{head}</head><nav>{menu}</nav><p>This is {text}."
    return Answer(body, headers={name.replace("_", "-"): value for name, value in headers.items()})


def own_page(request):
    """For "*": each address is a page, and no copy of another."""
    return html(request.path)


def moved(target, status=302, **headers):
    return Answer(status=status, headers={"Location": target, **headers})


def error(status, **headers):
    return Answer("No.", status, {name.replace("_", "-"): value for name, value in headers.items()})


def robots(text):
    return Answer(text, headers={"Content-Type": "text/plain"})


def sitemap(*entries, root="urlset", tag="url"):
    """Each entry is a path or an address, or one of those with its date."""

    def answer(request):
        body = ""
        for address, date in (
            (entry, "") if isinstance(entry, str) else entry for entry in entries
        ):
            address = address if "://" in address else request.server.origin + address
            body += f"<{tag}><loc>{address}</loc>{date and f'<lastmod>{date}</lastmod>'}</{tag}>"
        return Answer(f"<{root}>{body}</{root}>", headers={"Content-Type": "text/xml"})

    return answer


def sitemap_index(*entries):
    return sitemap(*entries, root="sitemapindex", tag="sitemap")


def feed(*items, ttl=""):
    """Each item is a link, or a link with its time."""
    body = ttl and f"<ttl>{ttl}</ttl>"
    for link, at in ((item, None) if isinstance(item, str) else item for item in items):
        date = f"<pubDate>{format_datetime(at)}</pubDate>" if at else ""
        body += f"<item><link>{link}</link>{date}</item>"
    return Answer(f'<rss version="2.0"><channel>{body}</channel></rss>')


def chain(length):
    """/ → /1 → /2 …"""
    paths = ["/", *(f"/{n}" for n in range(1, length))]
    return {path: html(f"page {n}", *paths[n + 1 : n + 2]) for n, path in enumerate(paths)}


def fan(width):
    """/ → /1, /2 …"""
    leaves = {f"/{n}": html(f"leaf {n}") for n in range(1, width + 1)}
    return {"/": html("home", *leaves), **leaves}


def word(number):
    """A different word of letters for each number."""
    syllables = (a + b for a in "bdfgklmnprstvz" for b in "aeiou")
    return "".join(random.Random(number).choices(list(syllables), k=5))


def prose(seed, words=30):
    return " ".join(word(seed * 1000 + n) for n in range(words)).capitalize() + "."


def article(seed, *links, head=""):
    """A page with a title and words of its own, whose links are part of its text."""
    items = "".join(f'<li><a href="{link}">On {link}</a>' for link in links)
    return Answer(f"<title>{word(seed)}</title>{head}<p>{prose(seed)}<ul>{items}</ul>")


def library(count):
    """/ → /1, /2 …, each an article."""
    articles = {f"/{n}": article(n) for n in range(1, count + 1)}
    return {"/": article(0, *articles), **articles}


class Site(ThreadingHTTPServer):
    """`pages` maps a path, or "*", to an Answer or to a function of the request that gives one."""

    request_queue_size = 256

    def __init__(self, pages=(), tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.has_stamps = sys.platform == "linux" and not tls
        if self.has_stamps:
            self.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.pages = dict(pages)
        self.requests = []
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self._listening = Listening(self)

    def close(self):
        self._listening.stop()
        self.server_close()

    def handle_error(self, request, client_address):
        """Crawls hang up on purpose."""

    def closest(self):
        """The least time between two requests, in seconds."""
        return min(b - a for a, b in pairwise(sorted(request.at for request in self.requests)))

    def asked(self, status=None):
        """The paths requested, robots.txt aside, in order."""
        return [
            request.path
            for request in self.requests
            if request.path != "/robots.txt" and status in (None, request.status)
        ]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_one_request(self):
        """The kernel's time of arrival does not depend on when this thread gets to run."""
        self.arrived = None
        if self.server.has_stamps:
            _, notes, *_ = self.connection.recvmsg(1, socket.CMSG_SPACE(16), socket.MSG_PEEK)
            for _, _, stamp in notes:
                seconds, microseconds = struct.unpack("ll", stamp)
                self.arrived = seconds + microseconds / 1e6
        super().handle_one_request()

    def do_GET(self):
        arrived, pages = self.arrived or time.time(), self.server.pages
        fallback = None if self.path == "/robots.txt" else pages.get("*")
        answer = pages.get(self.path) or fallback or error(404)
        answer = answer(self) if callable(answer) else answer
        status, body = answer.status, answer.body
        body = body.encode() if isinstance(body, str) else body
        headers = {"Content-Type": "text/html; charset=utf-8", **answer.headers}
        if status == 200 and isinstance(body, bytes):
            headers.setdefault("ETag", f'"{zlib.crc32(body + repr(headers).encode())}"')
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
        self.server.requests.append(Request(self.path, status, arrived, dict(self.headers)))
        self.close_connection = status == 0 or callable(body)
        if status:
            self.send_response(status)
            if isinstance(body, bytes):
                headers.setdefault("Content-Length", str(len(body)))
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in body() if callable(body) else [body]:
                self.wfile.write(chunk)

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.form = dict(parse_qsl(self.body.decode()))
        self.do_GET()

    def do_OPTIONS(self):
        self.do_GET()

    def log_message(self, *_):
        pass
