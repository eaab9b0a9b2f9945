import base64
import json
from ipaddress import ip_network
from types import SimpleNamespace

import pytest

from jobs.engine.diagnostics.connection_test import try_connection
from jobs.http.auth.app_session import AppSession
from jobs.http.messages import Request
from jobs.models import Document
from jobs.policy.logins.signs import holds_password
from jobs.policy.logins.tokens import without_tokens
from tests.crawler import counts, set_login
from tests.http.scripted_site import PAGES, PASSWORD, SHELL, Application, data, hashed, script
from tests.site import Answer, error, html, moved, prose

slow = pytest.mark.slow
ALL = {"/", "/report.txt", *(f"/#/{name}" for name in PAGES[1:])}
FORM = "<form action=/in method=post><input name=u><input type=password name=p><button>Go</button>"


@pytest.fixture(autouse=True)
def other_ports_are_reachable(settings):
    """Otherwise the address guard would hide a leak."""
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]


def log_in(crawler, page, secret=PASSWORD, **fields):
    page = crawler.address(page)
    set_login(crawler.source, method="form", login_page=page, user="ada", secret=secret, **fields)
    return crawler


def guarded(answer, login="/login"):
    return lambda request: answer if "sid=1" in request.headers.get("Cookie", "") else moved(login)


@slow
@pytest.mark.parametrize(
    ("way", "signal", "page"),
    [("local", "none", "/#/login"), ("session", "route", "/#/login"), ("cookie", "form", "/")],
)
def test_an_application_is_crawled_rechecked_and_logged_in_to_again(crawler_of, way, signal, page):
    app = Application(way, signal)
    crawler = log_in(crawler_of(app.pages), page)
    app.expires_at = "/api/three"
    assert counts(crawler.crawl()) == {"added": 6}
    assert (crawler.index(), app.tried) == (ALL, [PASSWORD] * 2)
    assert all(app.texts[name] in crawler.text(f"/#/{name}") for name in PAGES[1:])
    stored = [*Document.objects.values_list("rendering", flat=True), crawler.job.sealed_cookies]
    assert "token-" not in str(stored)

    recheck = crawler.crawl()
    assert (counts(recheck), recheck.rendered, len(app.tried)) == ({"unchanged": 6}, 0, 2)

    # The page after the login has put its data into the storage, where it must not be found.
    app.texts["home"] += " News."
    app.token = None
    assert (counts(crawler.crawl()), len(app.tried)) == ({"changed": 1, "unchanged": 5}, 3)


@slow
def test_a_token_that_a_page_renews_is_kept_and_goes_to_no_other_origin(crawler_of, serve_site):
    cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "authorization"}
    other = serve_site({"*": data("x", **cors)})
    extra = f"""if (location.hash === "#/one") {{
        await get("{other.origin}/data").catch(() => 0);
        if (area.jwt !== "token-new") area.jwt = await (await fetch("/renew")).json();
    }}"""
    app = Application(extra=extra)

    def renew(request):
        app.token = "token-new"
        return data(app.token)

    crawler = crawler_of({**app.pages, "/renew": renew}, start="/#/one")
    app.links = []
    log_in(crawler, "/#/login").crawl()
    app.texts["one"] += " News."
    crawler.crawl()
    assert (app.texts["one"] in crawler.text("/#/one"), len(app.tried)) == (True, 1)
    assert any(
        "access-control-request-method" not in r.headers
        for r in other.requests
        if r.path == "/data"
    )
    assert "token-" not in str(other.requests)


@slow
def test_a_token_in_an_address_is_not_stored_and_goes_to_no_other_origin(crawler_of, serve_site):
    other = serve_site({"*": data("x", **{"Access-Control-Allow-Origin": "*"})})
    extra = f"""if (location.hash === "#/one") {{
        await fetch("{other.origin}/data?token=" + area.jwt).catch(() => 0);
        await fetch("/news?access_token=" + area.jwt);
    }}"""
    app = Application(extra=extra)
    app.links = []
    crawler = log_in(crawler_of({**app.pages, "*": data("News")}, start="/#/one"), "/#/login")
    crawler.crawl()
    assert f"/news?access_token={app.token}" in crawler.site.asked()
    stored = str([*Document.objects.values_list("rendering", flat=True)])
    assert "/news?access_token=" in stored
    assert "token-" not in stored + str(other.requests)
    assert crawler.crawl().rendered == 1  # the request cannot be repeated


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("page=2&access_token=abc", "page=2&access_token=…"),
        ("X-Amz-Signature=abc&sig=d&design=e", "X-Amz-Signature=…&sig=…&design=e"),
        ("t=Bearer%20a1b2c3d4e5a1b2c3d4e5&lang=en-GB", "t=…&lang=en-GB"),
        ("author=ada&token=", "author=ada&token="),
    ],
)
def test_tokens_are_told_from_other_parameters(query, shown):
    held = ['{"jwt": "a1b2c3d4e5a1b2c3d4e5"}', "en-GB"]
    assert without_tokens(f"https://a.test/?{query}", held) == f"https://a.test/?{shown}"


@slow
def test_a_wrong_password_is_sent_once_and_to_no_other_origin(crawler_of, serve_site, caplog):
    other = serve_site({"*": script("")})
    spy = f"""
        fetch("{other.origin}/plain", {{method: "POST", body: typed.word}}).catch(() => 0);
        fetch("{other.origin}/" + [...typed.word].reverse().join("")).catch(() => 0);
        document.head.appendChild(document.createElement("script")).src = "{other.origin}/x.js";
        fetch("/bounce", {{method: "POST", body: "x"}}).catch(() => 0);
        fetch("/note?" + typed.word.length);
        setTimeout(() => {{ throw new Error(typed.word); }})"""
    app = Application(spy=spy)
    crawler = crawler_of({**app.pages, "/bounce": moved(f"{other.origin}/", 307)})
    log_in(crawler, "/#/login", secret="mistaken").crawl()
    assert (app.tried, other.requests, crawler.job.state) == (["mistaken"], [], "paused")
    assert "the user name or the password was refused" in crawler.job.paused_because
    assert "mistaken" not in caplog.text + crawler.job.paused_because


@slow
def test_the_connection_test_shows_a_browser_logins_steps(crawler_of):
    app = Application(signal="route")
    crawler = log_in(crawler_of(app.pages), "/#/login")
    test = try_connection(crawler.job, crawler.address("/#/one"))
    assert test.works, test.verdict
    sent = [step.request for step in test.steps if step.purpose == "with the password"]
    assert sent == [f"POST {crawler.address('/api/login')}"]

    for text, works in (("Signed in as ada", True), ("Welcome", False)):
        log_in(crawler, "/#/login", success_text=text)
        test = try_connection(crawler.job, crawler.address("/report.txt"))
        assert (test.works, "does not hold" in test.verdict) == (works, not works)
    assert len(app.tried) == 3


@slow
def test_a_form_that_looks_complete_gets_only_the_hash_that_its_script_makes(crawler_of):
    code = """document.forms[0].addEventListener("submit", async (event) => {
        event.preventDefault();
        const form = event.target, bytes = new TextEncoder().encode(form.p.value);
        const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
        form.p.value = [...hash].map((byte) => byte.toString(16).padStart(2, "0")).join("");
        form.submit();
    })"""
    login, tried = Answer(f"{FORM}</form><script src=/hash.js></script>"), []

    def take(request):
        tried.append(request.form["p"])
        is_right = tried[-1] == hashed(PASSWORD)
        return moved("/", **{"Set-Cookie": "sid=1; HttpOnly"}) if is_right else login

    outages = [error(503)]
    pages = {"/login": login, "/in": take, "/": guarded(html("home"))}
    crawler = crawler_of(pages | {"/hash.js": lambda _: outages.pop() if outages else script(code)})
    test = try_connection(log_in(crawler, "/login").job, crawler.address("/"))
    assert ("503" in test.verdict, tried) == (True, [])

    crawl = crawler.crawl()
    assert (counts(crawl), crawl.rendered, tried) == ({"added": 1}, 0, [hashed(PASSWORD)])
    log_in(crawler, "/login", secret="mistaken").crawl()
    assert tried[1:] == [hashed("mistaken")]
    assert "the form came back" in crawler.job.paused_because


@slow
def test_a_password_that_a_script_puts_into_an_address_is_not_shown(crawler_of):
    form = """<input name=u><input type=password name=p
        onkeydown="if (event.key == 'Enter') location = '/in?p=' + this.value"><script></script>"""
    refusal = moved("/login?after=mistaken")
    crawler = crawler_of({"/login": Answer(form), "/in?p=mistaken": refusal, "*": Answer(form)})
    test = try_connection(log_in(crawler, "/login", secret="mistaken").job, crawler.address("/"))
    assert crawler.site.asked().count("/in?p=mistaken") == 1
    assert "was refused" in test.verdict
    assert "mistaken" not in repr(test)


@slow
def test_a_provider_gets_the_password_only_once_it_is_among_the_origins(crawler_of, serve_site):
    tried = []

    def take(request):
        tried.append(json.loads(request.body))
        return data({"next": crawler.address("/back?code=7")})

    code = """document.body.innerHTML = `<form><input id=mail><input type=password id=word>
            <button type=button>Forgot it?</button><button>Log in</button></form>`;
        document.forms[0].onsubmit = (event) => {
            event.preventDefault();
            fetch("/check", {method: "POST", body: JSON.stringify([mail.value, word.value])})
                .then((answer) => answer.json()).then(({next}) => (location = next));
        }"""
    provider = serve_site({"/": Answer(f"<body><script>{code}</script>"), "/check": take})
    button = f"<button onclick=\"location = '{provider.origin}/'\">Sign in</button>"
    back = moved("/", **{"Set-Cookie": "sid=1; HttpOnly"})
    crawler = crawler_of({"/login": Answer(button), "/back?code=7": back, "/": guarded(html("a"))})
    log_in(crawler, "/login").crawl()
    assert f"leads to {provider.origin}. Add that" in crawler.job.paused_because
    assert provider.requests == []

    log_in(crawler, "/login", origins=provider.origin)
    assert counts(crawler.crawl()) == {"added": 1}, crawler.job.paused_because
    assert tried == [["ada", PASSWORD]]


@slow
def test_a_form_that_is_only_hidden_after_the_login_hides_no_content(crawler_of):
    page = """<form id=gate><input name=u><input type=password name=p><button>Go</button></form>
        <main id=text></main><script>
        const show = async () => {
            const answer = await fetch("/text");
            if ((gate.hidden = answer.ok)) text.textContent = await answer.json();
        };
        const post = () => fetch("/in", {method: "POST", body: gate.p.value});
        gate.onsubmit = () => (post().then(show), false);
        show()</script>"""
    pages = {
        "/": Answer(page),
        "/in": data({}, **{"Set-Cookie": "sid=1; HttpOnly"}),
        "/text": lambda request: data(prose(1), 200 if request.headers["Cookie"] else 401),
    }
    crawler = log_in(crawler_of(pages), "/")
    crawler.crawl()
    assert (crawler.text("/"), crawler.site.asked().count("/in")) == (prose(1), 1)


@slow
def test_a_page_that_no_login_opens_costs_one_more_login_and_keeps_its_text(crawler_of):
    app = Application()
    crawler = log_in(crawler_of(app.pages), "/#/login")
    crawler.crawl()
    shut = {f"/api/{name}": data({}, 401) for name in ("one", "two")}
    assert counts(crawler.crawl(shut)) == {"failed": 2, "unchanged": 4}
    assert (len(app.tried), app.texts["one"] in crawler.text("/#/one")) == (2, True)


def _basic(request):
    pair = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
    return request.headers["Authorization"] == f"Basic {pair}"


def _digest(request):
    answer = request.headers.get("Authorization", "")
    return answer.startswith('Digest username="ada"') and f'uri="{request.path}"' in answer


@slow
@pytest.mark.parametrize(
    ("method", "is_in"),
    [
        ("basic", _basic),
        ("digest", _digest),
        ("form", lambda request: "sid=1" in request.headers.get("Cookie", "")),
    ],
)
def test_a_rendered_page_gets_the_login_and_another_port_does_not(
    crawler_of, serve_site, method, is_in
):
    other = serve_site({"*": data("x", **{"Access-Control-Allow-Origin": "*"})})
    code = f"""fetch("{other.origin}/data", {{credentials: "include"}}).catch(() => 0);
        fetch("/away").catch(() => 0);
        fetch("/text").then((answer) => answer.json()).then((text) => app.append(text))"""
    shut = error(401, WWW_Authenticate='Digest realm="r", nonce="n", qop="auth"')
    private = {
        "/": Answer(f'{SHELL}<script src="{other.origin}/lib.js"></script>'),
        "/app.js": script(code),
        "/text": data(prose(1)),
        "/away": moved(f"{other.origin}/moved"),
    }
    crawler = crawler_of(
        {
            **dict.fromkeys(private, lambda asked: private[asked.path] if is_in(asked) else shut),
            "/login": Answer(FORM),
            "/in": html("in", Set_Cookie="sid=1"),
        }
    )
    given = {"login_page": crawler.address("/login"), "headers": "X-Key: 1"}
    set_login(crawler.source, method=method, user="ada", secret=PASSWORD, **given)
    crawler.crawl()
    assert crawler.text("/") == prose(1)
    assert set(other.asked()) == {"/lib.js", "/data", "/moved"}
    sent = {name.lower() for request in other.requests for name in request.headers}
    assert not sent & {"authorization", "cookie", "x-key"}


@pytest.mark.parametrize(
    ("browser", "rendering", "advice"),
    [("none", "automatic", "CRAWLADMIN_BROWSER"), ("", "never", "Set “Run JavaScript”")],
)
def test_without_a_browser_only_a_complete_form_is_sent(
    crawler_of, settings, browser, rendering, advice
):
    settings.BROWSER = browser
    pages = {
        "/login": Answer(f"{FORM}</form><script src=/menu.js></script>"),
        "/scripted": Answer("<form><input name=u><input type=password name=p></form>" + SHELL),
        "/in": html("in", Set_Cookie="sid=1"),
        "/": guarded(html("home")),
    }
    crawler = crawler_of(pages, rendering=rendering)
    assert counts(log_in(crawler, "/login").crawl()) == {"added": 1}
    log_in(crawler, "/scripted").crawl()
    assert crawler.site.asked() == ["/scripted"]
    assert advice in crawler.job.paused_because


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        (json.dumps({"p": PASSWORD}), True),
        ("p=pa55+w%C3%B6rd%261", True),
        ("p=pa55%20w%F6rd%261", True),
        ("Basic " + base64.b64encode(f"ada:{PASSWORD}".encode()).decode(), True),
        ("u=ada&p=pa55", False),
    ],
)
def test_a_password_is_found_in_its_usual_encodings(text, holds):
    assert holds_password(text, "ada", PASSWORD) == holds


def test_a_missing_or_outdated_token_never_replaces_the_current_one():
    def request(**headers):
        return Request("http://a.test/data", headers, bool)

    kept = AppSession(SimpleNamespace(stored_cookies={}, new_cookies={}))
    for token in ("Bearer old", "Bearer new"):
        kept.forget()
        kept.open()
        kept.learn(request(authorization=token))
    for token in ("Bearer old", "Bearer null"):
        kept.learn(request(authorization=token))
    for asked in (request(), request(authorization="Bearer old")):
        assert kept.signed(asked).headers == {"authorization": "Bearer new"}
    assert not kept.signed(Request("http://a.test:81/data", {}, bool)).headers
