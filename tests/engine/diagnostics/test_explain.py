"""Explain names every reason for which an address can be left out."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.diagnostics.explain import explain
from jobs.engine.lifecycle import reindex
from jobs.engine.manage import hosts
from jobs.models import Host, Output
from jobs.policy.content.results import Answer as Found
from tests.commands.test_crawl import run
from tests.crawler import set_login, set_quotas
from tests.outputs.places import save_output
from tests.site import Answer, error, fan, html, moved, robots, sitemap

pytestmark = pytest.mark.slow

LOGIN = Answer("<title>Sign in</title><form><input type=password></form>")
SHELL = Answer("<div id=app></div><script src=app.js></script>")

# The address, its pages, the source's settings; the step, its words and the setting linked to.
CASES = [
    ("/x", {}, {"rules": [("exclude", "/x")]}, "Scope", "Crawl rule 1 (/x) excludes", "rules"),
    ("/x", {}, {"rules": [("follow", "/x")]}, "Scope", "without indexing", "rules"),
    ("http://other.test/", {}, {}, "Scope", "another server", "crawl_setting"),
    ("/x.png", {}, {}, "Scope", ".png is not among", ""),
    ("/x.pdf", {}, {"file_types": ["html"]}, "Scope", "not among", "file_types"),
    ("/a/a/a/a", {}, {}, "Scope", "Suspected trap", "/sources/"),
    ("/x", {}, {"max_depth": 0}, "Hop count", "depth is 1, and the limit is 0", "max_depth"),
    ("/x", {}, {"crawl_setting": "page"}, "Hop count", "limit is 0", "crawl_setting"),
    (
        "http://other.test/",
        {},
        {"crawl_setting": "custom", "max_server_hops": 0},
        "Hop count",
        "server hops are 1",
        "max_server_hops",
    ),
    (
        "/x",
        {"/": html("home", "/y"), "/y": moved("/x")},
        {"max_redirects": 0},
        "Hop count",
        "redirect hops are 1",
        "max_redirects",
    ),
    ("/x", {"/": html("home")}, {}, "Hop count", "No crawled page", "addresses"),
    (
        "/x",
        {"/robots.txt": robots("User-agent: *\nDisallow: /y\nDisallow: /x")},
        {},
        "robots.txt",
        "Line 3 of robots.txt, “Disallow: /x”, forbids",
        "obey_robots_txt",
    ),
    ("/x", {"/x": error(404)}, {}, "Last answer", "404", ""),
    ("/x", {"/x": error(500)}, {}, "Last answer", "500", ""),
    ("/x", {"/x": moved("/x")}, {}, "Last answer", "loop", ""),
    (
        "/x",
        {"/x": error(500)},
        {"failure_crawls": 1, "failure_days": 0},
        "Last answer",
        "failed 1 crawls in a row",
        "failure_crawls",
    ),
    ("/x", {"/x": moved("/y")}, {}, "Redirect or canonical", "It redirects", ""),
    (
        "/x",
        {"/x": html("y", head="<link rel=canonical href=/y>"), "/y": html("y")},
        {},
        "Redirect or canonical",
        "Its canonical page",
        "",
    ),
    ("/x", {"/x": html("x", X_Robots_Tag="noindex")}, {}, "Extraction", "noindex", "robots_tags"),
    ("/x", {"/x": html("x", Content_Type="image/png")}, {}, "Extraction", "type", "file_types"),
    ("/x", {"/x": LOGIN}, {}, "Extraction", "login page", "login"),
    ("/x", {"/x": SHELL}, {"rendering": "never"}, "Extraction", "JavaScript", "rendering"),
    ("/x", {"/x": sitemap("/y")}, {}, "Extraction", "is a sitemap", ""),
]


@pytest.mark.parametrize(
    ("before", "after", "needs_login"),
    [
        (html("x"), error(401), True),
        (html("x"), LOGIN, True),
        (html("x"), moved("/form"), True),
        (html("x"), SHELL, False),
        (html("x"), moved("/login-statistics"), False),
    ],
)
def test_a_failure_links_to_the_login_by_its_cause(crawled, before, after, needs_login):
    pages = {"/": html("home", "/x"), "/x": before, "/form": LOGIN, "/login-statistics": error(400)}
    crawler = crawled(pages)
    crawler.crawl({"/x": after})
    step = why(crawler, "/x").obstacle
    assert step.name == "Last answer"
    assert step.link_text == ("Change the setting" if needs_login else "Open")
    crawler.crawl({"/x": before})
    assert not why(crawler, "/x").document.error_cause


def why(crawler, path):
    (found,) = explain(crawler.address(path), crawler.source.pk, timezone.now())
    return found


@pytest.mark.parametrize(
    ("path", "pages", "fields", "step", "words", "setting"), CASES, ids=[c[4] for c in CASES]
)
def test_a_refusal_is_named_with_its_setting(
    crawled, visit, path, pages, fields, step, words, setting
):
    found = why(crawled({"/": html("home", path), "*": html("page"), **pages}, **fields), path)
    assert (found.is_indexed, found.obstacle.name) == (False, step)
    assert words in found.summary
    assert setting in found.obstacle.setting
    screen, _, field = found.obstacle.setting.partition("#")
    assert not screen or visit(screen).tree.css(f"#{field or 'content'}")


def test_every_answer_has_been_thought_of():
    """Whoever adds one adds its case here."""
    named = "none page noindex sitemap feed folder redirect gone disallowed other_type obstacle"
    assert set(Found) == {*named.split(), "given_up", "expired"}


def test_an_indexed_page_passes_every_step_and_shows_its_path(crawled):
    crawler = crawled(fan(1))
    found = why(crawler, "/1?utm_source=mail")
    assert (found.summary, [hop.document.address[-1] for hop in found.path]) == (
        "It is indexed.",
        ["/", "1"],
    )
    assert [step.name for step in found.steps] == [
        *("Address", "Scope", "Hop count", "robots.txt", "Quota", "Last answer"),
        *("Rendering", "Redirect or canonical", "Extraction", "Output “search”", "Next check"),
    ]
    assert "It is indexed." in run("explain", crawler.address("/1"))
    assert "No content source" in run("explain", "elsewhere.test")


def test_outside_the_start_folder(crawled):
    crawler = crawled({"*": html("page", "/x")}, start="/docs/", crawl_setting="folder")
    assert "not under a start address’s folder" in why(crawler, "/x").summary


def test_a_link_that_would_log_out(crawler_of):
    crawler = crawler_of({"/": html("home", "/logout")})
    set_login(crawler.source, method="basic", user="ada", secret="pw")
    crawler.crawl()
    assert "would log the crawl out" in why(crawler, "/logout").summary


def test_what_waits_says_for_what(crawler_of):
    crawler = crawler_of(fan(3))
    assert "No crawl has run yet" in why(crawler, "/1").summary
    set_quotas(f"{crawler.site.origin}#1", f"{crawler.address('/3')}")
    crawler.start()
    crawler.work()
    assert why(crawler, "/1").summary.endswith("has 1 of 1 fetches used.")
    assert why(crawler, "/3").obstacle[:2] == ("Quota", "refused")
    set_quotas()
    hosts.set_paused(Host.objects.get(), True, timezone.now())
    assert "is paused" in why(crawler, "/1").summary


def test_limits_are_named(crawler_of, limit):
    limit(documents=2)
    crawler = crawler_of({**fan(2), "/1": html("x" * 3000)})
    limit(body_mb=0.002)
    crawler.crawl()
    assert "CRAWLADMIN_MAX_BODY_MB" in why(crawler, "/1").summary
    assert "CRAWLADMIN_MAX_DOCUMENTS" in why(crawler, "/2").summary


def test_a_private_address_that_nobody_named(crawled, serve_site):
    other = f"{serve_site().origin}/"
    crawler = crawled({"/": html("home", other)}, crawl_setting="custom")
    assert "CRAWLADMIN_ALLOWED_NETWORKS" in why(crawler, other).summary


def test_expiry(continuous):
    crawler = continuous(fan(1), min_interval=None, expiry=timedelta(days=1))
    crawler.after(days=2)
    assert "It expired" in why(crawler, "/1").summary


def test_what_happens_to_it_at_the_outputs(crawled):
    crawler = crawled(
        {**fan(1), "/hook": lambda r: Answer("Too dull", 400 if r.body[40:] else 200)}
    )
    hook = save_output(Output(kind="webhook"), name="h", url=crawler.address("/hook"), secret="s")
    assert "waits to be sent to “h”" in why(crawler, "/1").summary
    crawler.settle()
    assert "Too dull" in why(crawler, "/1").summary
    crawler.job.outputs.remove(hook)
    reindex.reset(crawler.job_id, timezone.now(), crawler.job.outputs.get().pk)
    crawler.settle()
    assert "was reset" in why(crawler, "/1").summary
    crawler.job.outputs.clear()
    assert "has no output" in why(crawler, "/1").summary


def test_fetch_now_shows_the_page_and_saves_nothing(crawled, visit):
    crawler = crawled(fan(1))
    crawler.site.pages["/1"] = html("edited", "/new", "http://other.test/", X_Note="hello")
    screen = visit(f"/explain/?address={crawler.address('/1')}", fetch=crawler.source.pk)
    for words in ("X-Note", "This is edited.", "2, of which the scope admits 1"):
        assert words in screen.text("#fetched")
    assert (crawler.text("/1"), crawler.job.known) == ("This is leaf 1.", 2)


@pytest.mark.parametrize(
    ("typed", "told"),
    [("/hr/1", "reads as a file’s path"), ("a.test/hr/1", "starts on its server")],
)
def test_what_concerns_no_source_is_told_how_it_was_read(visit, typed, told):
    assert told in visit(f"/explain/?address={typed}").text()
