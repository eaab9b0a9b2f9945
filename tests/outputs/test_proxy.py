"""Outputs behind an HTTP proxy."""

import select
import socket
import socketserver
import ssl
from urllib.parse import urlsplit

import pytest
import trustme

from jobs.engine.manage import outputs
from jobs.models import HistoryEntry, Output
from tests.commands.test_crawl import run
from tests.listening import Listening
from tests.outputs import imitations, places
from tests.outputs.conftest import on, stored
from tests.site import fan

USUAL = {"batch_documents": 1000, "batch_mb": 8, "audit_every": "24"}
LOGIN = {"proxy_user": "ada", "proxy_password": "p@ss:w/rd"}


class _Relay(socketserver.StreamRequestHandler):
    """Judges a connection by its first request, and then passes on all of it."""

    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        method, target, _ = head.decode().split(None, 2)
        self.server.heads.append(head)
        if b"Proxy-Authorization: Basic YWRhOnBAc3M6dy9yZA==" not in head:
            self.wfile.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
            self.rfile.read()
            return
        port = urlsplit(f"//{target}" if method == "CONNECT" else target).port
        with socket.create_connection(("127.0.0.1", port)) as onward:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                onward.sendall(head + b"\r\n")
            other = {onward: self.connection, self.connection: onward}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                other[ready[0]].sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads, server.heads = True, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        listening = Listening(server)
        yield server
        listening.stop()


@on("elasticsearch", "solr", "webhook")
def test_every_request_goes_through_the_proxy(place, proxy, crawled):
    crawler = crawled(fan(2))
    place.add(proxy=proxy.address, proxy_user="ada", proxy_password="wrong")
    crawler.settle()
    assert (place.state().error[:22], place.server.calls) == ("The proxy answered 407", [])

    place.edit(proxy=proxy.address, **LOGIN)
    crawler.settle()
    assert place.held() == stored()
    assert all(call.headers["Proxy-Authorization"] for call in place.server.calls)


def test_https_is_tunnelled_and_the_server_never_sees_the_proxys_password(proxy, db):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with imitations.Receiver(context) as server:
        place = places.InImitation("webhook", server, secret=server.secret, proxy=proxy.address)
        assert "The proxy answered 407" in outputs.try_connection(place.add()).verdict
        assert "is not trusted" in outputs.try_connection(place.edit(**LOGIN)).verdict
        place.edit(authority=authority.cert_pem.bytes().decode(), **LOGIN)
        assert outputs.try_connection(place.output).works
    assert {head.split()[0] for head in proxy.heads} == {b"CONNECT"}
    assert [call.headers["Proxy-Authorization"] for call in server.calls] == [None]


def test_the_address_guard_holds_behind_a_proxy(webhook, proxy, db, monkeypatch):
    refused = {"127.0.0.2": "Not there."}
    monkeypatch.setattr("jobs.http.client.refusal", lambda ip, *_: refused.get(ip))
    webhook.add(
        url=webhook.server.url.replace("127.0.0.1", "127.0.0.2"), proxy=proxy.address, **LOGIN
    )
    verdict = outputs.try_connection(webhook.output).verdict
    assert ("address guard: Not there." in verdict, proxy.heads) == (True, [])


def test_the_proxys_password_is_a_secret(visit, admin_client):
    form = {"name": "engine", "url": "https://one.test", "index": "docs", **USUAL}
    page = visit("/outputs/new/opensearch/", proxy="proxy.test:3128", **LOGIN, **form)
    assert "http://proxy.test:3128" in page.text("#details")
    output = Output.objects.get(name="engine")
    path, dump = f"{output.get_absolute_url()}edit/", run("dump")
    assert "proxy_password: ${ENGINE_PROXY_PASSWORD}" in dump
    rows = [*Output.objects.values(), *HistoryEntry.objects.values()]
    assert "p@ss" not in f"{dump}{rows}{admin_client.get(path).text}"

    moved = visit(path, proxy="other.test:3128", proxy_user="ada", **form)
    assert "stored for another server" in moved.text("#id_proxy_password_errors")
    typed = visit(path, proxy="http://ada:p4ss@proxy.test:3128", **form).text("#id_proxy_errors")
    assert ("user name or password" in typed, "p4ss" in typed) == (True, False)


@pytest.mark.parametrize(("scheme", "is_saved"), [("http", False), ("https", True)])
def test_a_stored_token_does_not_follow_to_a_proxy_that_could_read_it(visit, scheme, is_saved):
    form = {"name": "engine", "url": f"{scheme}://one.test", "index": "docs", **USUAL}
    visit("/outputs/new/opensearch/", token="secret", **form)
    output = Output.objects.get(name="engine")
    visit(f"{output.get_absolute_url()}edit/", proxy="proxy.test", **form)
    output.refresh_from_db()
    assert bool(output.settings["proxy"]) == is_saved
