import pytest
from django.utils import timezone

from jobs.engine.diagnostics.connection_test import try_connection
from jobs.engine.manage import quotas
from jobs.models import Quota
from tests import servers
from tests.crawler import Crawler, counts, set_login, set_quotas
from tests.http.protected import ADA, FORM, crawler_at, log
from tests.site import Answer, error, fan, html, moved


def test_a_django_login_is_renewed_in_mid_crawl_and_never_logged_out_of(db, tmp_path):
    with servers.django_site(tmp_path) as origin:
        crawler = crawler_at(origin)
        form = {"method": "form", "login_page": f"{origin}/accounts/login/"}
        set_quotas(f"{origin}#1000")
        set_login(crawler.source, **form, **ADA)
        assert counts(crawler.crawl()) == {"added": 6}
        assert [crawler.text(f"/{n}") for n in range(1, 6)] == [f"Secret {n}" for n in range(1, 6)]
        assert counts(crawler.crawl()) == {"unchanged": 6}
        test = try_connection(crawler.job, f"{origin}/1")

        set_login(crawler.source, **form, user="ada", secret="wrong")
        crawler.crawl()

    posts = [line[-3:] for line in log(tmp_path) if line.startswith("POST")]
    assert posts == ["302", "302", "302", "200"], (
        "at first, after the expiry, the test, the wrong one"
    )
    assert not [line for line in log(tmp_path) if "logout" in line or "bye" in line]
    assert quotas.usages([Quota.objects.get()], timezone.now())[0].used == len(log(tmp_path))
    assert "the user name or the password was refused" in crawler.job.paused_because
    assert [step.answer[:3] for step in test.steps] == ["200", "302", "200", "200", "302", "200"]
    assert test.works
    assert "sessionid" not in crawler.job.sealed_cookies


def test_a_form_on_another_origin_with_a_page_that_shows_it_in_place(db, serve_site):
    form = """<p>{}<form action="/in" method=post><input type=hidden name=state value=7>
        <input name=who><input type=password name=word></form>""".format("Welcome. " * 100)
    tickets = []

    def log_in(request):
        assert request.form == {"state": "7", "who": "ada", "word": "sécret"}
        ticket = f'<input type=hidden name=SAMLResponse value="t{len(tickets)}">'
        return Answer(f'<form method=post action="{site.origin}/back">{ticket}</form>')

    def back(request):
        tickets.append(request.form["SAMLResponse"])
        return moved("/nowhere", **{"Set-Cookie": f"ticket={tickets[-1]}"})

    def guarded(request):
        is_in = request.headers["Cookie"] == f"ticket={tickets[-1]}" and request.path != "/2"
        return fan(2)[request.path] if is_in else Answer(form)

    provider = serve_site({"/login": Answer(form), "/in": log_in})
    site = serve_site({"/back": back, **dict.fromkeys(fan(2), guarded)})
    crawler = Crawler(site)
    set_login(crawler.source, method="form", login_page=f"{provider.origin}/login", **ADA)

    assert counts(crawler.crawl()) == {"added": 2, "failed": 1}
    assert crawler.reason("/2") == "It leads to the login page even after a new login."


def test_the_password_is_not_posted_to_an_origin_that_nobody_named(crawler_of, serve_site):
    other = serve_site()
    form = f'<form action="{other.origin}/"><input name=u><input type=password name=p></form>'
    crawler = crawler_of({"/login": Answer(form)})
    set_login(crawler.source, method="form", login_page=crawler.address("/login"), **ADA)
    crawler.crawl()
    assert other.requests == []
    assert f"it leads to {other.origin}. Add that" in crawler.job.paused_because


@pytest.mark.parametrize("refusal", [html("Wrong. Go back."), moved("/?ticket=s3cret"), error(500)])
def test_a_password_that_is_refused_without_the_form_is_sent_once(crawler_of, refusal):
    pages = {
        "/login": Answer(FORM),
        "/in": refusal,
        "/?ticket=s3cret": error(403),
        "*": moved("/login"),
    }
    crawler = crawler_of(pages, starts=list(fan(5)))
    set_login(crawler.source, method="form", login_page=crawler.address("/login"), **ADA)
    crawler.crawl()
    assert (crawler.site.asked().count("/in"), crawler.job.state) == (1, "paused")
    assert "s3cret" not in crawler.job.paused_because


def test_documents_that_the_login_may_not_read_cost_one_more_login_in_all(crawler_of):
    pages = {
        "/login": Answer(FORM),
        "/in": html("in", Set_Cookie="session=1"),
        "/": lambda request: fan(6)["/"] if request.headers["Cookie"] else moved("/login"),
        "*": moved("/login?next=/"),
    }
    crawler = crawler_of(pages, connections=1)
    set_login(crawler.source, method="form", login_page=crawler.address("/login"), **ADA)
    assert counts(crawler.crawl()) == {"added": 1, "failed": 6}
    assert crawler.site.asked().count("/in") == 2


@pytest.mark.parametrize(
    ("typed", "body", "content_type", "works"),
    [
        ("You're in", b"<p>You&#39;re in", "text/html", True),
        ("You're in", b"<p>You&rsquo;re&nbsp;<b>in</b>", "text/html", True),
        ("Hello ada", b"<h1>Hello\n   <a>ada</a></h1>", "text/html", True),
        ("Schön", "Schön".encode("latin-1"), "text/html; charset=ISO-8859-1", True),
        ("Schön", "<p>Schön, dass Sie da sind".encode("latin-1"), "text/html", True),
        ("Schön", "Scho\u0308n".encode("utf-16"), "text/html", True),
        ("ようこそ", "<meta charset=shift_jis>ようこそ".encode("shift_jis"), "text/html", True),
        ("Log out", b"<input type=submit value='Log out'>", "text/html", True),
        ('href="/out"', b'<a href="/out">x</a>', "text/html", True),
        ("<ok> & in", b"<ok> & in", "text/plain", True),
        ("Welcome", b"<script>say('Welcome')</script><!-- Welcome -->No", "text/html", False),
        ("success", b"<p class=success>Wrong password", "text/html", False),
    ],
)
def test_the_text_that_shows_success_is_sought_in_the_pages_text(
    crawler_of, typed, body, content_type, works
):
    after = Answer(body, headers={"Content-Type": content_type})
    crawler = crawler_of({"/login": Answer(FORM), "/in": after, "/": html("home")})
    page = crawler.address("/login")
    set_login(crawler.source, method="form", login_page=page, success_text=typed, **ADA)
    test = try_connection(crawler.job, crawler.address("/"))
    assert (test.works, "does not hold" in test.verdict) == (works, not works)


@pytest.mark.parametrize(
    ("charset", "accepts", "sent"),
    [
        ("utf-8", "", b"go=Best%C3%A4tigen&u=%C5%81&p=sch%C3%B6n"),
        ("iso-8859-1", "", b"go=Best%E4tigen&u=%26%23321%3B&p=sch%F6n"),
        ("iso-8859-1", "nonsense UTF-8", b"go=Best%C3%A4tigen&u=%C5%81&p=sch%C3%B6n"),
        ("utf-8", "UTF-16", b"go=Best%C3%A4tigen&u=%C5%81&p=sch%C3%B6n"),
    ],
)
def test_the_form_is_sent_in_the_charset_that_a_browser_would_use(
    crawler_of, charset, accepts, sent
):
    form = (
        f"<form action=/in method=post accept-charset='{accepts}'><input name=u>"
        "<input type=password name=p><input type=submit name=go value=Bestätigen>"
    )
    login = Answer(form.encode(charset), headers={"Content-Type": f"text/html; charset={charset}"})
    bodies = []

    def take(request):
        bodies.append(request.body)
        return html("in")

    crawler = crawler_of({"/login": login, "/in": take})
    page = crawler.address("/login")
    set_login(crawler.source, method="form", login_page=page, user="Ł", secret="schön")
    try_connection(crawler.job, crawler.address("/"))
    assert bodies == [sent]


@pytest.mark.parametrize("shut", [Answer(FORM), moved("/gate")])
def test_a_long_login_page_takes_no_documents_place_when_a_cookie_expires(crawler_of, shut):
    crawler = crawler_of({**fan(3), "/gate": Answer(FORM)})
    set_login(crawler.source, cookies="session=1")
    crawler.crawl()
    assert crawler.crawl(dict.fromkeys(fan(3), shut)).failed == 4
    assert (crawler.index(), crawler.text("/1")) == (set(fan(3)), "This is leaf 1.")


def test_a_long_login_page_is_not_indexed_or_passed_by_the_test_without_a_login(crawler_of):
    crawler = crawler_of({"/": moved("/login"), "/login": Answer(FORM)})
    assert crawler.crawl().unreadable
    assert try_connection(crawler.job, crawler.address("/")).verdict == "It is a login page."
