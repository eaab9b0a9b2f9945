"""What applications do, all in one crawl."""

import asyncio
import time

import pytest

from jobs.browser.interception import Interception
from tests.crawler import counts
from tests.rendering.apps import data, script, shell
from tests.site import Answer, error, html, moved, prose

pytestmark = pytest.mark.slow

TALL = '<div style="height: 9000px"></div>'
SAYS = {
    "/timer": (shell('setTimeout(() => app.append("Late news"), 3000)'), "Late news"),
    "/with-a-dialog": (
        shell(
            f'app.append("{prose(7, 90)}")',
            "<form hidden><input name=user><input type=password></form>",
        ),
        prose(7, 90),
    ),
    "/debounced": (
        shell("""const due = Date.now() + 800;
            const look = () => Date.now() < due ? setTimeout(look, 400) : app.append("Calm now");
            app.append("Heading. "); look();"""),
        "Heading. Calm now",
    ),
    "/ticking": (
        shell('app.append("Never still"); setInterval(() => document.title = Date.now(), 5)'),
        "Never still",
    ),
    "/polling": (
        shell("""app.append("Polls for ever");
            const poll = () => fetch("/ping?_=" + Date.now()).then(() => setTimeout(poll, 500));
            poll();"""),
        "Polls for ever",
    ),
    "/shadow": (
        shell("""app.attachShadow({mode: "closed"}).innerHTML = "<p>In the shade <slot></slot>";
            app.append("and the light");"""),
        "In the shade and the light",
    ),
    "/observed": (
        shell(
            """app.append("Top. "); new IntersectionObserver(([entry]) => entry.isIntersecting &&
                 fetch("/more.json").then(r => r.json()).then(d => end.textContent = d.body)
               ).observe(end)""",
            f'{TALL}<p id="end" style="height: 9px"></p>{TALL}',
        ),
        "Top.\nMore below",
    ),
    "/scrolled": (
        shell(
            """let n = 0; app.append("Start"); addEventListener("scroll", () => {
                 if (n < 3 && scrollY + innerHeight > document.body.scrollHeight - 50)
                   document.body.insertAdjacentHTML("beforeend",
                     `<p style="height: 3000px">Part ${++n}`);
               })""",
            TALL,
        ),
        "Start\nPart 1\nPart 2\nPart 3",
    ),
    "/module": (shell('import("/chunk.js").then(m => app.append(m.default))'), "From a chunk"),
    "/posted": (
        shell("""fetch("/query", {method: "POST", body: "q=crème"})
            .then(r => r.text()).then(t => app.append(t))"""),
        "You asked for crème",
    ),
    "/optional": (
        shell('fetch("/me").finally(() => app.append("For visitors"))'),
        "For visitors",
    ),
    "/spinner": (
        shell(
            'app.append("All here"); wait.className = "off"',
            '<style>.off {display: none}</style><p id="wait">Loading…</p>',
        ),
        "All here",
    ),
    "/notices": (
        shell(
            'app.append("All is well")',
            """<style>.off {display: none}</style><p class="off alert">It went wrong</p>
            <p class="off" id="downloads">A tab</p>""",
        ),
        "All is well\nA tab",
    ),
    "/impatient": (
        shell("""const request = new XMLHttpRequest(), signal = AbortSignal.timeout(20);
            request.open("GET", "/slow.json"), request.timeout = 20, request.send();
            request.onload = () => fetch("/slow.json?again", {signal}).then(r => r.json())
              .then(d => app.append(d.body))"""),
        "Worth the wait",
    ),
    "/stored": (
        shell("""app.append("Heading. "); caches.open("data").then(async cache => {
              for (let n = 0; n < 9; n++) await cache.put("/kept", new Response("From a cache"));
              app.append(await (await cache.match("/kept")).text());
            })"""),
        "Heading. From a cache",
    ),
    "/rows": (
        shell("""app.style.height = "6000px"; (onscroll = () => {
              const first = Math.floor(scrollY / 400);
              app.innerHTML = [0, 1, 2, 3, 4].map(n => `<p>Row ${first + n}`).join("");
            })()"""),
        "\n".join(f"Row {n}" for n in range(15)),
    ),
    "/session": (
        shell("""app.append("Signed in"); setInterval(() => document.title = Date.now(), 1000);
            setTimeout(() => app.textContent = "Timed out", 15000)"""),
        "Signed in",
    ),
    "/leaving": (
        shell(f'app.append("{prose(1)}"); setTimeout(() => location = "/new", 3000)'),
        prose(1),
    ),
    "/challenge": (
        lambda request: (
            Answer("<p>Let in")
            if "seen=1" in request.headers.get("Cookie", "")
            else shell('document.cookie = "seen=1"; location.reload()')
        ),
        "Let in",
    ),
    "/latin": (
        Answer(
            '<div id="app"></div><script>app.append("Grüße aus Köln")</script>'.encode("cp1252"),
            headers={"Content-Type": "text/html; charset=windows-1252"},
        ),
        "Grüße aus Köln",
    ),
}
LINKS = shell("""app.innerHTML = `Links <a href="/made">.</a>
    <button onclick="location.href='/clicked'">.</button>`""")
ROUTER = shell("""
    const route = location.hash.replace(/^#!?/, "") || "/";
    fetch(`/routes${route.replace(/\\/$/, "/start")}.json`).then(r => r.json())
      .then(d => app.innerHTML = d.body)""")


def slowly(request):
    time.sleep(0.2)
    return data("Worth the wait")


def test_each_kind_of_application_is_read(crawler_of):
    pages = {path: answer for path, (answer, _) in SAYS.items()}
    pages |= {
        "/links": LINKS,
        "/old": shell('location.replace("/new")'),
        "/router": ROUTER,
        "/broken": shell("null.x"),
    }
    pages["/"] = html("home", *pages, "/to-route", "/made#/none")
    pages |= {path: html(path) for path in ("/made", "/clicked", "/new")}
    pages |= {
        "/to-route": moved("/router#/third"),
        "/routes/start.json": data("First route", "#/second", "#!/bang", "#top"),
        "/routes/second.json": data("Second route", "#/"),
        "/routes/bang.json": data("Hashbang route"),
        "/routes/third.json": data("Third route"),
        "/more.json": data("More below"),
        "/chunk.js": script('export default "From a chunk"'),
        "/query": lambda request: Answer(f"You asked for {request.form['q']}"),
        "/me": error(401),
        "/slow.json": slowly,
        "/slow.json?again": slowly,
        "*": lambda request: Answer("pong") if "/ping" in request.path else error(404),
    }
    crawler = crawler_of(pages)
    first = crawler.crawl()

    routes = {"/router", "/router#/second", "/router#!/bang", "/router#/third"}
    assert crawler.index() == {"/", "/links", "/made", "/clicked", "/new", *routes, *SAYS}
    assert {path: crawler.text(path) for path in SAYS} == {p: t for p, (_, t) in SAYS.items()}
    assert crawler.text("/router#/second").startswith("Second route")
    assert crawler.document("/old").state == "redirect"
    assert crawler.document("/made#/none").state == "redirect"
    assert counts(first)["failed"] == 1
    assert "reading 'x'" in crawler.reason("/broken")
    assert crawler.site.asked().count("/router") <= 2
    assert sum("/ping" in path for path in crawler.site.asked()) == 1

    again = crawler.crawl({"/broken": error(404), "/challenge": html("open")})
    assert (again.rendered, again.changed) == (0, 1)
    assert crawler.document("/old").state == "redirect"


def test_timers_wait_for_a_request_that_begins_just_as_the_page_seems_idle(crawler_of, monkeypatch):
    async def idle_on_a_busy_machine(self, idle=Interception.idle):
        await idle(self)
        await asyncio.sleep(0.1)

    monkeypatch.setattr(Interception, "idle", idle_on_a_busy_machine)
    page = shell("""const signal = AbortSignal.timeout(20);
        const pause = () => new Promise(resolve => setTimeout(resolve, 9));
        const more = n => fetch("/slow.json?" + n, {signal}).then(r => r.json());
        more(1).then(pause).then(pause).then(pause).then(() => more(2))
          .then(d => app.append(d.body))""")
    crawler = crawler_of({"/": page, "/slow.json?1": slowly, "/slow.json?2": slowly})
    assert counts(crawler.crawl()) == {"added": 1}
    assert crawler.text("/") == "Worth the wait"


def test_the_selector_that_a_source_waits_for(crawler_of, limit):
    limit(render_seconds=6)
    late = 'app.append("Menu "); setTimeout(() => app.innerHTML += "<b>Article</b>", 12000)'
    pages = {"/": html("home", "/late", "/never"), "/late": shell(late)}
    crawler = crawler_of(pages | {"/never": shell('app.append("Menu")')}, wait_for="#app b")
    crawler.crawl()
    assert crawler.text("/late") == "Menu Article"
    assert "“#app b”" in crawler.reason("/never")
    assert crawler.index() == {"/", "/late"}
