import base64
import contextlib
import hashlib
from ipaddress import ip_network
from urllib.request import parse_http_list, parse_keqv_list

import pytest
import spnego
from spnego.exceptions import SpnegoError

from jobs.models import Login
from tests.crawler import counts, set_login
from tests.site import Answer, error, fan, html, moved
from tests.sources.protected import ADA, log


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


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_digest_with_a_nonce_that_goes_stale(crawler_of, algorithm):
    def hashed(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    def guarded(request):
        nonce = f"n{len(crawler.site.asked(200)) // 3}"
        given = parse_keqv_list(parse_http_list((request.headers["Authorization"] or "")[7:]))
        parts = [nonce, *(given.get(name, "") for name in ("nc", "cnonce", "qop"))]
        right = hashed(hashed("ada", "a, b", "sécret"), *parts, hashed("GET", request.path))
        if given.get("response") == right and given["opaque"] == "o":
            return fan(5)[request.path]
        offer = (
            f'Digest realm="a, b", nonce="{nonce}", qop="auth", opaque="o", algorithm={algorithm}'
        )
        return error(401, WWW_Authenticate=offer)

    crawler = crawler_of(dict.fromkeys(fan(5), guarded), connections=1)
    set_login(crawler.source, method="digest", **ADA)
    assert counts(crawler.crawl()) == {"added": 6}
    assert crawler.site.asked(401) == ["/", "/3"]


@pytest.mark.parametrize(("password", "added"), [("sécret", 6), ("wrong", 0)])
def test_a_windows_login_holds_for_its_connection(
    crawler_of, tmp_path, monkeypatch, password, added
):
    (tmp_path / "users").write_text("WORKS:ada:sécret\n")
    monkeypatch.setenv("NTLM_USER_FILE", str(tmp_path / "users"))
    attempts = []

    def guarded(connection):
        token, offer = (connection.headers["Authorization"] or "")[5:], "NTLM"
        if token and not hasattr(connection, "login"):
            connection.login = spnego.server(
                protocol="ntlm", options=spnego.NegotiateOptions.use_ntlm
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

    crawler = crawler_of(dict.fromkeys(fan(5), guarded), connections=2)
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
    assert crawler.site.requests[0].headers["X-Key"] == "hunter2"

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
    crawler, other = crawler_of(fan(1)), serve_site(fan(1))
    set_login(crawler.source, method="basic", **ADA)
    crawler.edit(starts=["/", f"{other.origin}/"])
    assert crawler.crawl().added == 4
    assert not any("Authorization" in request.headers for request in other.requests)
