"""What crawls, outputs and alerts trust, and when a client certificate is shown."""

import contextlib
import socket
import ssl
import threading

import pytest
import trustme

from jobs.http import apprise_messages, tls
from jobs.http.calls import Caller
from tests.crawler import Crawler, set_login
from tests.http.authorities import HomeMade
from tests.site import error, html


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """It is in the system's store, and contexts start out as strict as those of Python 3.13."""
    made, create = HomeMade(tmp_path), ssl.SSLContext.__new__

    def strict(*arguments, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl.SSLContext, "__new__", strict)
    monkeypatch.setenv("SSL_CERT_FILE", str(made.file))
    tls.context.cache_clear()
    yield made
    tls.context.cache_clear()


def crawl(site):
    return " ".join(Crawler(site).crawl().diagnosis)


def crawl_through_it(site):
    crawler = Crawler(site, start=f"http://127.0.0.1:{site.server_port}/")
    set_login(crawler.source, proxy=site.origin)
    return " ".join(crawler.crawl().diagnosis)


def call(site):
    caller = Caller("")
    try:
        return getattr(caller.call("GET", site.origin, None, {}, 10), "reason", "")
    finally:
        caller.close()


def alert(site):
    return apprise_messages.send(
        site.origin.replace("https", "jsons"), "Title", "Text", is_good=True
    )


@pytest.mark.parametrize("use", [crawl, crawl_through_it, call, alert])
def test_a_home_made_ca_in_the_systems_store_is_trusted_and_no_other(
    db, serve_site, authority, tmp_path, use
):
    site = serve_site({"*": html("home")}, tls=authority.serving)
    assert use(site) == ""
    assert site.asked()

    (tmp_path / "other").mkdir()
    stranger = serve_site({"*": html("home")}, tls=HomeMade(tmp_path / "other").serving)
    assert use(stranger) != ""
    assert stranger.requests == []


def test_a_client_certificate_is_shown_when_asked_for_after_the_handshake(
    db, serve_site, authority
):
    clients, context = trustme.CA(), authority.serving
    clients.configure_trust(context)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_mode, context.post_handshake_auth = ssl.CERT_REQUIRED, True

    def guarded(request):
        """As with Apache's SSLVerifyClient for a folder, the answer waits for it."""
        connection = request.connection
        if not connection.getpeercert():
            try:
                connection.verify_client_post_handshake()
            except ssl.SSLError:
                return error(403)
            connection.do_handshake()
            connection.settimeout(0.02)
            for _ in range(500):
                with contextlib.suppress(TimeoutError):
                    connection.recv(1)
                with contextlib.suppress(ValueError):
                    if connection.getpeercert():
                        break
            connection.settimeout(None)
        return html(f"for {connection.getpeercert()['subjectAltName'][0][1]}")

    crawler = Crawler(serve_site({"/": guarded}, tls=context))
    own = clients.issue_cert("ada@example.test").private_key_and_cert_chain_pem.bytes()
    set_login(crawler.source, {"certificate": own, "authority_file": authority.file.read_bytes()})
    assert crawler.crawl().added == 1
    assert crawler.text("/") == "This is for ada@example.test."


def test_a_server_s_demand_for_a_client_certificate_is_named(authority):
    serving = authority.serving
    serving.minimum_version, serving.verify_mode = ssl.TLSVersion.TLSv1_3, ssl.CERT_REQUIRED

    def refuse(listener):
        """It waits for the client to hang up, since a reset could overtake the TLS alert."""
        with listener.accept()[0] as plain:
            with contextlib.suppress(ssl.SSLError):
                serving.wrap_socket(plain.dup(), server_side=True)
            with contextlib.suppress(OSError):
                while plain.recv(4096):
                    pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        for _ in range(2):  # aiohttp tries a GET once more
            threading.Thread(target=refuse, args=[listener], daemon=True).start()
        address = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        with contextlib.closing(Caller(authority.file.read_text())) as caller:
            failure = caller.call("GET", address, None, {}, 30)
    assert "asks for a client certificate" in failure.reason
