import base64
import contextlib
import hashlib
import ssl
from functools import partial
from ipaddress import ip_network
from urllib.request import parse_http_list, parse_keqv_list

import pytest
import spnego
import trustme
from cryptography.hazmat.primitives import hashes
from spnego.channel_bindings import GssChannelBindings
from spnego.exceptions import SpnegoError

from jobs.http.certificates import end_point_hash
from jobs.models import Login
from tests.crawler import Crawler, counts, set_login
from tests.http.authorities import HomeMade
from tests.http.protected import ADA, log
from tests.site import Answer, error, fan, html, moved

pytestmark = pytest.mark.slow


def test_basic_and_a_refused_password_which_pauses_the_job_after_one_try(nginx, tmp_path):
    crawler = nginx(f"auth_basic staff; auth_basic_user_file {tmp_path}/users;")
    set_login(crawler.source, method="basic", **ADA)
    assert counts(crawler.crawl()) == {"added": 6}

    (tmp_path / "users").write_text("ada:{PLAIN}changed\n")
    (tmp_path / "access.log").write_text("")
    crawler.crawl()
    assert log(tmp_path) == ["401 /"]
    assert (crawler.job.state, len(crawler.index())) == ("paused", 6)
    assert "refused the credentials with 401. It asks for: Basic." in crawler.job.paused_because

    set_login(crawler.source, method="basic", user="ada", secret="changed")
    crawl = crawler.crawl()
    assert (crawl.cause, counts(crawl)) == ("credentials changed", {"unchanged": 6})
    assert crawler.job.paused_because == ""


def test_one_document_that_the_login_may_not_read_does_not_pause_the_job(nginx, tmp_path):
    (tmp_path / "nobody").write_text("eve:{PLAIN}x\n")
    crawler = nginx(
        f"auth_basic staff; auth_basic_user_file {tmp_path}/users;"
        f"location /3 {{ auth_basic_user_file {tmp_path}/nobody; }}"
    )
    set_login(crawler.source, method="basic", **ADA)
    assert counts(crawler.crawl()) == {"added": 5, "failed": 1}
    assert "The login works, but may not read this" in crawler.reason("/3")


NO_VERDICT = pytest.mark.parametrize(
    "trouble", [Answer(status=0), error(500), error(429, Retry_After="0")]
)


def times_refused(crawler):
    return sum(r.status == 401 and "Authorization" in r.headers for r in crawler.site.requests)


@NO_VERDICT
def test_a_check_of_the_password_that_gets_no_verdict_does_not_clear_it(crawler_of, trouble):
    answers = iter([fan(6)["/"]])

    def start_page(request):
        return next(answers, trouble) if request.headers["Authorization"] else error(401)

    crawler = crawler_of({"/": start_page, "*": error(401)}, connections=1)
    set_login(crawler.source, method="basic", **ADA)
    crawler.crawl()
    assert (times_refused(crawler), crawler.job.state) == (1, "paused")


@NO_VERDICT
def test_the_password_is_tried_alone_until_an_answer_has_judged_it(crawler_of, trouble):
    answers = iter([trouble])
    crawler = crawler_of({"*": lambda _: next(answers, error(401))}, starts=list(fan(8)))
    set_login(crawler.source, method="basic", **ADA)
    crawler.crawl()
    assert crawler.job.state == "paused"
    assert times_refused(crawler) in (1, 2), "the document, and at most one more to be sure"


@pytest.mark.parametrize("method", ["basic", "bearer"])
def test_another_origin_gets_no_credentials(crawler_of, serve_site, settings, method):
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.0/8")]
    other = serve_site({"/": html("other")})
    pages = {"/": html("home", "/away", Set_Cookie="session=1"), "/away": moved(f"{other.origin}/")}
    crawler = crawler_of(pages, crawl_setting="custom")
    secrets = {"headers": "X-Key: k", "cookies": "Cookie: a=b", "user": "ada", "secret": "t0ken"}
    set_login(crawler.source, method=method, **secrets)

    for _ in range(2):
        crawler.crawl()

    sent = crawler.site.requests[-1].headers
    assert (
        sent["Authorization"] == {"basic": "Basic YWRhOnQwa2Vu", "bearer": "Bearer t0ken"}[method]
    )
    assert (sent["X-Key"], sorted(sent["Cookie"].split("; "))) == ("k", ["a=b", "session=1"])
    assert other.asked() == ["/", "/"]
    assert not {"Authorization", "X-Key", "Cookie"} & {n for r in other.requests for n in r.headers}


@pytest.mark.parametrize(
    ("algorithm", "sign", "header"),
    [
        ("MD5", "=", "Digest {}"),
        ("SHA-256", "=", "Digest qop=auth-int,auth, {}"),
        ("SHA-256", " = ", "Digest {}"),
        (
            "MD5",
            "\t =",
            'Basic realm = "x, Digest nonce=y", Digest {}, Bearer realm = "z", nonce = 1',
        ),
        ("SHA-256", "= ", 'Digest {}, Digest realm="other", nonce="x", algorithm=MD5'),
    ],
)
def test_digest_with_a_nonce_that_goes_stale(crawler_of, algorithm, sign, header):
    def hashed(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    def guarded(request):
        nonce = f"n{len(crawler.site.asked(200)) // 3}"
        given = parse_keqv_list(parse_http_list((request.headers["Authorization"] or "")[7:]))
        parts = [nonce, *(given.get(name, "") for name in ("nc", "cnonce", "qop"))]
        right = hashed(hashed("ada", "a, b", "sécret"), *parts, hashed("GET", request.path))
        if given.get("response") == right and given["opaque"] == "o":
            return fan(5)[request.path]
        offer = f'realm="a, b", nonce="{nonce}", qop="auth", opaque="o", algorithm={algorithm}'
        return error(401, WWW_Authenticate=header.format(offer.replace("=", sign)))

    crawler = crawler_of(dict.fromkeys(fan(5), guarded), connections=1)
    set_login(crawler.source, method="digest", **ADA)
    assert counts(crawler.crawl()) == {"added": 6}
    assert crawler.site.asked(401) == ["/", "/3"]


@pytest.fixture
def windows_site(tmp_path, monkeypatch):
    """Gives its pages, and the list of the passwords' proofs that it gets."""
    (tmp_path / "users").write_text("WORKS:ada:sécret\n")
    monkeypatch.setenv("NTLM_USER_FILE", str(tmp_path / "users"))
    attempts = []

    def guarded(bindings, connection):
        token, offer = (connection.headers["Authorization"] or "")[5:], "NTLM"
        if token and not hasattr(connection, "login"):
            connection.login = spnego.server(
                protocol="ntlm", options=spnego.NegotiateOptions.use_ntlm, channel_bindings=bindings
            )
            offer += " " + base64.b64encode(connection.login.step(base64.b64decode(token))).decode()
        elif token:
            attempts.append(token)
            with contextlib.suppress(SpnegoError):
                connection.login.step(base64.b64decode(token))
                connection.is_in = True
        if hasattr(connection, "is_in"):
            return fan(5)[connection.path]
        return error(401, WWW_Authenticate=offer)

    return lambda bindings=None: (dict.fromkeys(fan(5), partial(guarded, bindings)), attempts)


@pytest.mark.parametrize(
    ("signature", "hashed"),
    [(hashes.SHA256, "sha256"), (hashes.SHA384, "sha384"), (hashes.SHA512, "sha512")],
)
def test_a_windows_login_is_bound_to_the_certificate_by_the_hash_of_its_signature(
    db, serve_site, windows_site, tmp_path, signature, hashed
):
    authority = HomeMade(tmp_path, signature)
    end_point = b"tls-server-end-point:" + hashlib.new(hashed, authority.certificate).digest()
    pages, _ = windows_site(GssChannelBindings(application_data=end_point))
    crawler = Crawler(serve_site(pages, tls=authority.serving))
    files = {"authority_file": authority.file.read_bytes()}
    set_login(crawler.source, files, method="ntlm", user="WORKS\\ada", secret="sécret")
    assert crawler.crawl().added == 6


@pytest.mark.parametrize("last_arc", [4, 5, 99], ids=["MD5", "SHA-1", "unknown"])
def test_a_weak_or_unknown_signature_is_bound_by_sha_256(last_arc):
    pem = trustme.CA(key_type=trustme.KeyType.RSA).cert_pem.bytes().decode()
    with_rsa = bytes.fromhex("06092a864886f70d0101")  # 1.2.840.113549.1.1
    der = ssl.PEM_cert_to_DER_cert(pem).replace(with_rsa + b"\x0b", with_rsa + bytes([last_arc]))
    assert der != ssl.PEM_cert_to_DER_cert(pem)
    assert end_point_hash(der) == hashlib.sha256(der).digest()


@pytest.mark.parametrize(("password", "added"), [("sécret", 6), ("wrong", 0)])
def test_a_windows_login_holds_for_its_connection(crawler_of, windows_site, password, added):
    pages, attempts = windows_site()
    crawler = crawler_of(pages, connections=2)
    set_login(crawler.source, method="ntlm", user="WORKS\\ada", secret=password)

    assert crawler.crawl().added == added
    assert (crawler.job.state, len(attempts)) == (("idle", 2) if added else ("paused", 1))


def test_secrets_are_encrypted_never_shown_and_kept_when_left_empty(visit, crawler_of, settings):
    crawler = crawler_of(fan(1))
    address = f"/sources/{crawler.source.pk}/login/"
    typed = {"action": "save", "method": "basic", "secret": "hunter2", "headers": "X-Key: hunter2"}
    pages = [visit(address, **typed), visit(address, user="ada", **typed)]
    pages.append(visit(address, action="test", method="basic", user="ada"))

    assert pages[0].text("#id_user_errors") == "This login needs it."
    assert not [page for page in pages if "hunter2" in page.tree.html]
    assert "hunter2" not in str(Login.objects.values().get())
    assert crawler.site.requests[1].headers["X-Key"] == "hunter2"  # after robots.txt

    settings.SECRET_KEY = "another"
    crawler.edit(contact="a@b.test")
    crawler.crawl()
    assert "encrypted with another secret key" in crawler.job.paused_because


def test_a_start_address_that_now_answers_403_pauses_the_job(crawler_of):
    crawler = crawler_of(fan(3))
    set_login(crawler.source, method="basic", **ADA)
    crawler.crawl()
    crawler.crawl(dict.fromkeys(fan(3), error(403)))
    assert (crawler.site.asked(), crawler.job.state) == (["/"], "paused")


def test_robots_txt_behind_the_login_is_obeyed(nginx, tmp_path):
    (tmp_path / "site/robots.txt").write_text("User-agent: *\nDisallow: /2")
    crawler = nginx(f"auth_basic staff; auth_basic_user_file {tmp_path}/users;")
    set_login(crawler.source, method="basic", **ADA)
    assert crawler.crawl().added == 5


def test_a_start_address_that_is_added_later_gets_no_credentials_unasked(crawler_of, serve_site):
    crawler, other = crawler_of(fan(1)), serve_site({"/": html("other", "/2"), "/2": html("two")})
    set_login(crawler.source, method="basic", **ADA)
    crawler.edit(starts=["/", f"{other.origin}/"])
    assert crawler.crawl().added == 4
    assert not any("Authorization" in request.headers for request in other.requests)
