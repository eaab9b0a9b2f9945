"""Later crawls of rendered pages: what is asked for, what is rendered, and what a failure keeps."""

import pytest
from django.utils import timezone

from jobs.engine.lifecycle import check_now
from tests.crawler import counts
from tests.rendering.apps import APP_SCRIPT, SHELL, application, data, script, served, shell
from tests.site import Answer, error, html, prose, robots

pytestmark = pytest.mark.slow

APP = application(leave="Thirty days a year", travel="Take the train")
PAGES = {"/home", "/leave", "/travel"}


def test_only_a_page_whose_loads_have_changed_is_rendered(crawled):
    crawler = crawled(APP, start="/home")
    assert (crawler.index(), crawler.first.rendered) == (PAGES, 3)
    asked = crawler.site.asked()
    assert len(asked) == len(set(asked)) == 7  # no body is fetched twice

    crawl = crawler.crawl()
    assert (counts(crawl), crawl.rendered) == ({"unchanged": 3}, 0)
    assert sorted(crawler.site.asked(304)) == sorted(crawler.site.asked()) == sorted(asked)

    crawl = crawler.crawl({"/data/leave.json": data("Forty days a year")})
    assert (counts(crawl), crawl.rendered) == ({"changed": 1, "unchanged": 2}, 1)
    assert crawler.text("/leave") == "Forty days a year"
    assert crawler.site.asked().count("/data/leave.json") == 1

    crawl = crawler.crawl({"/app.js": script(APP_SCRIPT.replace("<main>", "<main>New: "))})
    assert (counts(crawl), crawl.rendered) == ({"changed": 3}, 3)
    assert crawler.crawl(full=True).rendered == 3


def test_a_server_without_validators_causes_no_rendering(crawled):
    pages = {p: Answer(a.body, 200, a.headers | {"ETag": "\x7f"}) for p, a in APP.items()}
    crawler = crawled(pages, start="/home")
    crawl = crawler.crawl()
    assert (counts(crawl), crawl.rendered, crawler.site.asked(304)) == ({"unchanged": 3}, 0, [])


def test_a_page_whose_data_or_script_fails_keeps_its_text_and_links(crawled):
    crawler = crawled(APP, start="/home")
    cut_off = Answer('{"title": "Wel', headers={"Content-Type": "application/json"})
    fallback = Answer(f"<!doctype html>{SHELL.body}")
    with_200 = (cut_off, fallback, Answer("Back soon"), Answer('{"errors": ["No database"]}'))
    for answer in (error(500), error(404), error(403), Answer(status=0), *with_200):
        crawl = crawler.crawl({"/data/home.json": answer})
        assert counts(crawl) == {"unchanged": 2, "failed": 1}, answer
        assert "/data/home.json" in crawler.reason("/home")
        assert crawler.index() == PAGES
        assert crawler.text("/home").startswith("Welcome")
    crawl = crawler.crawl(APP)
    assert (counts(crawl), crawl.rendered) == ({"unchanged": 3}, 0)

    crawl = crawler.crawl({"/app.js": error(404)}, full=True)
    assert (counts(crawl), crawler.text("/travel")) == ({"failed": 3}, "Take the train")


def test_requests_to_one_address_are_told_apart(crawled):
    answers = {"page": Answer("First"), "menu": Answer("Menu"), "me": error(401)}
    queries = """const ask = q => fetch("/query", {method: "POST", body: "q=" + q});
        ask("page").then(r => r.text()).then(t => app.append(t))
          .then(() => ask("menu")).then(() => ask("me"))"""
    retries = """fetch("/text").then(() => fetch("/text", {headers: {Guest: 1}}))
        .then(r => r.text()).then(t => app.append(t, " for guests"))"""
    pages = {"/queries": shell(queries), "/retries": shell(retries)}
    servers = {
        "/query": lambda request: answers[request.form["q"]],
        "/text": lambda request: answers["page" if request.headers["Guest"] else "me"],
    }
    crawler = crawled({"/": html("home", *pages), **pages, **servers})
    for answer, outcome in ((Answer("Second"), "changed"), (Answer("Sorry", 404), "failed")):
        answers["page"] = answer
        assert counts(crawler.crawl()) == {"unchanged": 1, outcome: 2}
        assert [crawler.text(path) for path in pages] == ["Second", "Second for guests"]


def test_a_new_page_is_not_indexed_as_its_error_message(crawled):
    forbidding = robots("User-agent: *\nDisallow: /data/travel\nDisallow: /app.js")
    pages = APP | {"/data/leave.json": error(404), "/robots.txt": forbidding}
    crawler = crawled(pages, start="/home")
    assert crawler.index() == {"/home"}
    assert "404" in crawler.reason("/leave")
    assert "robots.txt" in crawler.reason("/travel")
    assert "/data/travel.json" not in crawler.site.asked()


def test_a_frame_that_its_scripts_fail_to_fill_is_not_indexed(crawled):
    frames = {
        "/finnish": '<p>Ladataan…</p><script src="/gone.js"></script>',
        "/menu": '<nav><a href="/">Home</a></nav><div id="x"></div><script src="/500.js"></script>',
        "/heading": '<h1>Acme</h1><div id="root"></div><script src="/library.js"></script>'
        '<script src="/gone.js"></script>',
    }
    pages = {path: Answer(markup) for path, markup in frames.items()}
    pages |= {"/": html("home", *frames), "/library.js": script(""), "/500.js": error(500)}
    assert counts(crawled(pages).first) == {"added": 1, "failed": 3}


def test_a_frame_that_changes_while_its_script_fails_keeps_its_text(crawled):
    frame = f'<p>{prose(1)}</p><div id="app"></div><script src="/app.js"></script>'
    crawler = crawled({"/": Answer(frame), "/app.js": script(f'app.append("{prose(2, 60)}")')})
    crawl = crawler.crawl({"/": Answer(f"<p>Release 2</p>{frame}"), "/app.js": error(404)})
    assert counts(crawl) == {"failed": 1}
    assert crawler.text("/").endswith(prose(2, 60))


def test_scripts_and_data_that_begin_to_add_content_are_noticed(crawled):
    adds = "document.querySelector('main').append"
    news = f"<script>fetch('/news.json').then(r => r.json()).then(d => {adds}(...d))</script>"
    pages = {f"/docs/{n}": served(n) for n in range(3)}
    pages |= {f"/news/{n}": served(n + 3, news) for n in range(2)}
    others = {"/": html("home", *pages), "/site.js": script(""), "/news.json": Answer("[]")}
    crawler = crawled(pages | others)
    with_tokens = {path: Answer(f"{page.body}<!-- 1234 -->") for path, page in pages.items()}
    del with_tokens["/docs/2"]
    assert crawler.crawl(with_tokens).rendered <= 1  # a page that was skipped may be the 4th

    release = script(f"{adds}('{prose(9)}')")
    crawler.crawl({"/news.json": Answer('["Fire drill"]'), "/site.js": release})
    assert all(crawler.text(f"/docs/{n}").endswith(prose(9)) for n in range(3))
    assert all(crawler.text(f"/news/{n}").endswith("Fire drill") for n in range(2))


def test_a_maintenance_page_in_place_of_a_shell_removes_no_route(crawled):
    texts = {f"#/{n}": prose(n, 9) for n in range(3)}
    router = shell(f'app.append({texts}[location.hash] ?? "Start")')
    crawler = crawled({"/": html("home", *(f"/app{route}" for route in texts)), "/app": router})
    indexed = crawler.index()
    assert len(indexed) == 5
    for script_of_it in ("", "", "<script>document.write('')</script>"):
        crawl = crawler.crawl({"/app": Answer(f"<h1>Back soon</h1>{script_of_it}")})
        assert (crawler.index() >= indexed, crawl.failed) == (True, 3)
    assert crawler.crawl({"/app": router}).failed == 0


def test_a_page_with_content_of_its_own_never_fails_for_its_scripts(crawled, limit):
    limit(render_seconds=5)
    adds = 'fetch("/extra.json").then(r => r.json()).then(d => extra.innerHTML = d.body)'
    pages = {
        "/hangs": served(1, "<script>extra.innerHTML = 1; </script><script>for (;;);</script>"),
        "/wipes": served(2, "<script>document.body.innerHTML = 'Error'</script>"),
        "/lacks": served(3),
        "/adds": served(4, f'<div id="extra"></div><script>{adds}</script>'),
    }
    others = {"/site.js": error(500), "/extra.json": error(503)}
    crawler = crawled({"/": html("home", *pages), **pages, **others})
    assert counts(crawler.first) == {"added": 5}
    assert [crawler.text(path) for path in pages] == [prose(n) for n in (1, 2, 3, 4)]

    mended = {"/extra.json": data("Open on Mondays", "/hours"), "/hours": html("hours")}
    crawler.crawl(mended | {"/hangs": served(1, "")})
    assert crawler.text("/adds").endswith("Open on Mondays more")
    with_a_token = Answer(f"{pages['/adds'].body}<!-- 1234 -->")
    crawl = crawler.crawl({"/extra.json": error(500), "/adds": with_a_token})
    assert counts(crawl) == {"unchanged": 6}
    assert crawler.text("/adds").endswith("Open on Mondays more")

    crawler.crawl({"/adds": Answer(with_a_token.body.replace("<p>", "<p>New. "))})
    assert crawler.text("/adds") == f"New. {prose(4)}"
    crawler.crawl()
    assert "/hours" in crawler.index()
    crawler.crawl({"/extra.json": data("Closed")})
    assert "/hours" not in crawler.index()


def test_a_request_to_elsewhere_that_fails_is_only_reported(crawled, serve_site):
    unnamed = serve_site({"*": html("private")})
    page = shell(f'fetch("{unnamed.origin}/widget").finally(() => app.append("Our own words"))')
    crawler = crawled({"/": page})
    assert (counts(crawler.first), crawler.text("/")) == ({"added": 1}, "Our own words")
    assert "/widget" in crawler.document("/").rendering
    assert (crawler.crawl().rendered, unnamed.requests) == (0, [])


def test_a_continuous_crawl_sees_data_change(continuous):
    crawler = continuous(APP, start="/home")
    assert crawler.index() == PAGES
    crawler.after({"/data/leave.json": data("Forty days a year")}, days=60)
    assert (crawler.text("/leave"), crawler.job.crawl.rendered) == ("Forty days a year", 4)

    crawler.site.pages["/app.js"] = script(APP_SCRIPT.replace("<main>", "<main>New: "))
    check_now.check_documents(crawler.job_id, [crawler.document("/travel").pk], timezone.now())
    crawler.after()
    assert crawler.text("/travel") == "New: Take the train"
