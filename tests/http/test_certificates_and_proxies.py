import hashlib
import ssl

import trustme

from jobs.engine.diagnostics.connection_test import try_connection
from tests.crawler import Crawler, counts, set_login
from tests.site import error, fan, html


def test_a_private_ca_and_a_client_certificate(nginx, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "own.pem"
    )
    crawler = nginx(
        f"ssl_certificate {tmp_path}/own.pem; ssl_certificate_key {tmp_path}/own.pem;"
        f"ssl_client_certificate {tmp_path}/ca.pem; ssl_verify_client on;"
    )
    assert "is not trusted" in crawler.crawl().diagnosis[0]
    set_login(crawler.source, {"authority_file": authority.cert_pem.bytes()})
    assert "400" in crawler.crawl().diagnosis[0]

    own = authority.issue_cert("ada@example.test")
    files = {"certificate": own.cert_chain_pems[0].bytes(), "key": own.private_key_pem.bytes()}
    set_login(crawler.source, files)

    assert counts(crawler.crawl()) == {"added": 6}
    assert try_connection(crawler.job, crawler.address("/")).works


def test_a_self_signed_certificate_is_trusted_by_its_fingerprint_alone(serve_site, visit):
    def serving(certificate):
        certificate.configure_cert(context)
        return certificate

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    own = serving(trustme.CA().issue_cert("another.name"))
    crawler = Crawler(serve_site(fan(1), tls=context))
    address = f"/sources/{crawler.source.pk}/login/"
    offer = visit(address, action="test", method="none").value("[name=certificate_of]")
    der = ssl.PEM_cert_to_DER_cert(own.cert_chain_pems[0].bytes().decode())
    assert offer == f"{crawler.site.origin} {hashlib.sha256(der).hexdigest()}"
    assert crawler.site.requests == []

    assert "It works" in visit(address, action="trust", certificate_of=offer).text("#test")
    assert crawler.crawl().added == 2

    serving(trustme.CA().issue_cert("127.0.0.1"))
    assert "not the one that you chose" in crawler.crawl(full=True).diagnosis[0]


def test_a_proxy_gets_the_requests_and_the_guard_still_holds(db, serve_site):
    site, private = serve_site(), serve_site()
    home = html("home", f"{private.origin}/")

    def relay(request):
        is_in = request.headers["Proxy-Authorization"] == "Basic YWRhOnBAc3M="
        return home if is_in else error(407)

    proxy = serve_site({"*": relay})
    crawler = Crawler(site, crawl_setting="custom", obey_robots_txt=False)
    set_login(crawler.source, proxy=proxy.origin[7:], proxy_user="ada", proxy_password="wrong")
    crawler.crawl()
    assert "The proxy answered 407" in crawler.job.paused_because

    set_login(crawler.source, proxy=proxy.origin, proxy_user="ada", proxy_password="p@ss")
    crawler.crawl(full=True)
    crawler.crawl()

    assert crawler.index() == {"/"}
    assert set(proxy.asked()) == {f"{site.origin}/"}
    assert (site.requests, private.requests) == ([], [])
    assert "address guard" in crawler.reason(f"{private.origin}/")
